package kube_test

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/xihan-app/xihan-app/runtime/internal/kube"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestRedialsAfterATimeout(t *testing.T) {
	var (
		first sync.Once
		dead  string
	)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if first.Do(func() { dead = r.RemoteAddr }); r.RemoteAddr == dead {
			<-r.Context().Done()
			return
		}
		_, _ = io.WriteString(w, `"`+r.Proto+`"`)
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	object, err := kube.NewObject[string](&rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}, "/things", "one", time.Second)
	require.NoError(t, err)
	defer object.Close()

	_, err = object.Get(t.Context())
	require.Error(t, err)
	got, err := object.Get(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "HTTP/2.0", *got)
}

// authority returns a new self-signed certificate for loopback, and writes it to file.
func authority(t *testing.T, file string) *tls.Config {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file, certificate, 0o600))
	pair, err := tls.X509KeyPair(certificate, key)
	require.NoError(t, err)
	return &tls.Config{Certificates: []tls.Certificate{pair}}
}

func TestRotatedAuthorityIsPickedUp(t *testing.T) {
	file := filepath.Join(t.TempDir(), "ca.crt")
	var current atomic.Pointer[tls.Config]
	current.Store(authority(t, file))
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close")
		_, _ = io.WriteString(w, `{}`)
	}))
	server.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return current.Load(), nil }}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	object, err := kube.NewObject[thing](&rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{CAFile: file}}, "/things", "one", time.Minute)
	require.NoError(t, err)
	defer object.Close()
	_, err = object.Get(t.Context())
	require.NoError(t, err)

	current.Store(authority(t, file))
	_, err = object.Get(t.Context())
	require.ErrorContains(t, err, "unknown authority")
	_, err = object.Get(t.Context())
	assert.NoError(t, err)
}

func TestWriteRightAfterACloseGetsANewConnection(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{}`) }))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	object, err := kube.NewObject[thing](&rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}, "/things", "one", time.Minute)
	require.NoError(t, err)
	for range 100 {
		_, err = object.Update(t.Context(), &thing{})
		object.Close()
		require.NoError(t, err)
	}
}

func TestClusterIsReadAsClientGoReadsIt(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, `"`+r.URL.Path+`"`)
	}))
	defer server.Close()
	address := server.Listener.Addr().String()
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	for name, c := range map[string]struct {
		cluster *rest.Config
		path    string
	}{
		"a host with no scheme": {&rest.Config{Host: address}, "/things/one"},
		"a host with a path":    {&rest.Config{Host: server.URL + "/proxy/"}, "/proxy/things/one"},
		"a dialer":              {&rest.Config{Host: "http://127.0.0.1:1", Dial: dial}, "/things/one"},
	} {
		t.Run(name, func(t *testing.T) {
			object, err := kube.NewObject[string](c.cluster, "/things", "one", time.Minute)
			require.NoError(t, err)
			defer object.Close()
			got, err := object.Get(t.Context())
			require.NoError(t, err)
			assert.Equal(t, c.path, *got)
		})
	}
}
