package kube

import (
	"cmp"
	"net/http"
	"net/url"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
)

// transportConfig is client-go's, with the defaults that suit a long-lived Pod.
func transportConfig(cluster *rest.Config) (*transport.Config, error) {
	config, err := cluster.TransportConfig()
	if err != nil {
		return nil, err
	}
	if file := config.BearerTokenFile; file != "" {
		// Unlike the default, this rereads a rotated token as soon as the old one is refused.
		config.Wrap(transport.ResettableTokenSourceWrapTransport(transport.NewCachedFileTokenSource(file)))
		config.BearerToken, config.BearerTokenFile = "", ""
	}
	if config.Proxy == nil { // HTTPS_PROXY is for the app's own calls
		config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	}
	config.UserAgent = cmp.Or(config.UserAgent, "xihan-app")
	return config, nil
}
