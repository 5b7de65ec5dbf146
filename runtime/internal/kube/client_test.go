package kube_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"k8s.io/client-go/rest"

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
