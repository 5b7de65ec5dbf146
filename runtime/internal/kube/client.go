// Package kube reads, writes and follows single objects on the API server.
//
// It takes credentials and TLS from client-go's rest package, and none of the clientset, which would more
// than double a program's size. Each call is one request: callers own the retries, since they know the deadline.
package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/connrotation"
)

// Object is the address of one namespaced object of type T, with its own connection.
type Object[T any] struct {
	client     *http.Client
	dialer     *connrotation.Dialer
	collection string
	name       string
	timeout    time.Duration
}

// NewObject addresses name in a collection such as /api/v1/namespaces/default/configmaps.
// The timeout bounds each request but a watch.
func NewObject[T any](cluster *rest.Config, collection, name string, timeout time.Duration) (*Object[T], error) {
	config := rest.CopyConfig(cluster)
	if file := config.BearerTokenFile; file != "" {
		// Unlike the default, this rereads a rotated token as soon as the old one is refused.
		config.Wrap(transport.ResettableTokenSourceWrapTransport(transport.NewCachedFileTokenSource(file)))
		config.BearerToken, config.BearerTokenFile = "", ""
	}
	config.UserAgent = cmp.Or(config.UserAgent, "xihan-app")
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	dialer := connrotation.NewDialer((&net.Dialer{Timeout: timeout}).DialContext)
	roundTripper, err := rest.HTTPWrappersForConfig(config, &http.Transport{
		Proxy:             config.Proxy,
		DialContext:       dialer.DialContext,
		TLSClientConfig:   tlsConfig,
		ForceAttemptHTTP2: true,
		HTTP2:             &http.HTTP2Config{SendPingTimeout: 15 * time.Second, PingTimeout: 10 * time.Second},
	})
	if err != nil {
		return nil, err
	}
	return &Object[T]{&http.Client{Transport: roundTripper}, dialer, strings.TrimSuffix(config.Host, "/") + collection, name, timeout}, nil
}

// Close drops the connection. A later request opens a new one.
func (o *Object[T]) Close() { o.dialer.CloseAll() }

// Get returns the object, or nil if there is none.
func (o *Object[T]) Get(ctx context.Context) (*T, error) {
	object, err := o.call(ctx, http.MethodGet, o.collection+"/"+o.name, nil)
	if Code(err) == http.StatusNotFound {
		return nil, nil
	}
	return object, err
}

// Create returns the object as stored.
func (o *Object[T]) Create(ctx context.Context, object *T) (*T, error) {
	return o.call(ctx, http.MethodPost, o.collection, object)
}

// Update returns the object as stored. It fails with 409 unless the resourceVersion is the current one.
func (o *Object[T]) Update(ctx context.Context, object *T) (*T, error) {
	return o.call(ctx, http.MethodPut, o.collection+"/"+o.name, object)
}

func (o *Object[T]) call(ctx context.Context, method, url string, object *T) (*T, error) {
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	var body bytes.Buffer
	if object != nil {
		if err := json.NewEncoder(&body).Encode(object); err != nil {
			return nil, err
		}
	}
	stored := new(T)
	err := o.request(ctx, method, url, &body, func(reply *json.Decoder) error { return reply.Decode(stored) })
	if err != nil {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			o.Close() // HTTP/2 would keep using a dead connection until its pings time out
		}
		return nil, err
	}
	return stored, nil
}

func (o *Object[T]) request(ctx context.Context, method, url string, body io.Reader, read func(*json.Decoder) error) error {
	request, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	response, err := o.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		return read(json.NewDecoder(response.Body))
	}
	refusal := &statusError{code: response.StatusCode, Message: response.Status}
	_ = json.NewDecoder(response.Body).Decode(refusal) // a proxy's error page leaves the status line
	return refusal
}

// A statusError is the API server's refusal. Under RBAC, its message names the missing permission.
type statusError struct {
	code    int
	Message string `json:"message"`
}

func (e *statusError) Error() string {
	return fmt.Sprintf("API server answered %d: %s", e.code, e.Message)
}

// Code returns the HTTP status behind err, or 0.
func Code(err error) int {
	if refusal, ok := errors.AsType[*statusError](err); ok {
		return refusal.code
	}
	return 0
}
