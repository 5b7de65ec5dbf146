package chart_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"

	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/xihan"
)

func TestTheRuntimeRunsOnWhatTheChartRenders(t *testing.T) {
	for name, tc := range map[string]struct {
		watch  bool
		banner string
	}{"mounted": {false, "from the mount"}, "watched": {true, "from the API server"}} {
		t.Run(name, func(t *testing.T) {
			httpPort, grpcPort := freePorts(t)
			out := render(t, file(fmt.Sprintf(`
ports: {http: %d, grpc: %d}
shutdown: {graceSeconds: 17, drainDelaySeconds: 0}
leader: {lease: jobs}
bindings: {db: {type: queue}}
environment: {Sample__Price: "$$5 $(HOME)"}
config: {watch: %t, contents: {appsettings.Production.json: {Sample: {Banner: from the mount, Price: overridden}}}}
`, httpPort, grpcPort, tc.watch)))
			options := xihan.Options{
				Env: podEnvironment(t, out), Args: []string{}, Files: fstest.MapFS{},
				Logger: slog.New(slog.DiscardHandler), Cluster: &rest.Config{Host: apiServer(t, out)},
			}
			app, err := xihan.New(options)
			require.NoError(t, err)
			type sample struct{ Banner, Price string }
			section, err := config.Bind(app.Config, "Sample", sample{})
			require.NoError(t, err)
			app.ServeGRPC(grpc.NewServer())
			runUntilLeading(t, app)

			require.Equal(t, sample{tc.banner, "$$5 $(HOME)"}, section.Current())
			require.InDelta(t, 17, app.StopTimeout().Seconds(), 0)
			require.Equal(t, "KubernetesLeaderElection", app.Leadership().Election)
			require.Equal(t, "demo-0", app.Leadership().Holder)
			db, err := app.Bindings.Get("db")
			require.NoError(t, err)
			require.Equal(t, "secret://demo-db", db.URI())

			container := out.container(t)
			for _, probe := range []*corev1.Probe{container.StartupProbe, container.ReadinessProbe, container.LivenessProbe} {
				response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d%s", httpPort, probe.HTTPGet.Path))
				require.NoError(t, err)
				require.NoError(t, response.Body.Close())
				require.Equal(t, http.StatusOK, response.StatusCode)
			}
			connection, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", grpcPort))
			require.NoError(t, err)
			require.NoError(t, connection.Close())

			// The drain delay shows only in timing. That the runtime objects to a bad one proves that it reads this variable.
			at := slices.IndexFunc(options.Env, func(pair string) bool { return strings.HasSuffix(pair, "Seconds=0") })
			options.Env = slices.Clone(options.Env)
			options.Env[at] += "9"
			_, err = xihan.New(options)
			require.ErrorContains(t, err, "half of StopTimeoutSeconds")
		})
	}
}

func runUntilLeading(t *testing.T, app *xihan.App) {
	t.Helper()
	leading, stopped := make(chan struct{}, 1), make(chan error, 1)
	app.Lead("test", func(ctx context.Context) error {
		leading <- struct{}{}
		<-ctx.Done()
		return nil
	})
	go func() { stopped <- app.Run(t.Context()) }()
	select {
	case <-leading:
		t.Cleanup(func() { require.NoError(t, <-stopped) })
	case err := <-stopped:
		t.Fatalf("the app stopped before it led: %v", err)
	}
}

func freePorts(t *testing.T) (first, second int) {
	t.Helper()
	for _, port := range []*int{&first, &second} {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		require.NoError(t, err)
		defer listener.Close()
		*port = int(netip.MustParseAddrPort(listener.Addr().String()).Port())
	}
	return first, second
}

// podEnvironment does the kubelet's part: it writes the volumes under a temporary root, and resolves the variables.
func podEnvironment(t *testing.T, out rendered) []string {
	t.Helper()
	root, pod := t.TempDir(), out.pod(t)
	for _, mount := range pod.Containers[0].VolumeMounts {
		volume := pod.Volumes[slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		files := map[string]string{}
		if volume.Secret != nil {
			files["uri"] = "secret://" + volume.Secret.SecretName
		} else if configMap := one[*corev1.ConfigMap](t, out); volume.ConfigMap != nil && volume.ConfigMap.Name == configMap.Name {
			files = configMap.Data
		}
		dir := filepath.Join(root, mount.MountPath)
		require.NoError(t, os.MkdirAll(dir, 0o700))
		for name, contents := range files {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(contents), 0o600))
		}
	}
	env := []string{"KUBERNETES_SERVICE_HOST=127.0.0.1", "TMPDIR=" + filepath.Join(root, "tmp")}
	fields := strings.NewReplacer("metadata.namespace", namespace, "metadata.name", "demo-0")
	for name, value := range environment(pod.Containers[0]) {
		if filepath.IsAbs(value) {
			value = filepath.Join(root, value)
		}
		env = append(env, name+"="+fields.Replace(value))
	}
	return env
}

// apiServer serves the rendered ConfigMap, edited, and a free Lease. It fails the test on a request that the rendered Roles forbid.
func apiServer(t *testing.T, out rendered) (url string) {
	t.Helper()
	configMap := one[*corev1.ConfigMap](t, out).DeepCopy()
	configMap.ResourceVersion = "1"
	for name, text := range configMap.Data {
		configMap.Data[name] = strings.ReplaceAll(text, "the mount", "the API server")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, target, _ := strings.Cut(r.URL.Path, "/namespaces/"+namespace+"/")
		resource, name, _ := strings.Cut(target, "/")
		verb := map[string]string{http.MethodGet: "get", http.MethodPost: "create", http.MethodPut: "update"}[r.Method]
		if r.URL.Query().Has("watch") {
			verb, name = "watch", strings.TrimPrefix(r.URL.Query().Get("fieldSelector"), "metadata.name=")
		}
		assert.True(t, allowed(out, verb, resource, name), "no Role allows %s %s", r.Method, r.URL)
		switch {
		case verb == "watch":
			<-r.Context().Done()
		case resource == "configmaps":
			assert.NoError(t, json.NewEncoder(w).Encode(configMap))
		case verb == "get":
			http.NotFound(w, r)
		default:
			written, _ := io.ReadAll(r.Body)
			_, _ = w.Write(written)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func allowed(out rendered, verb, resource, name string) bool {
	return slices.ContainsFunc(all[*rbacv1.Role](out), func(role *rbacv1.Role) bool {
		return slices.ContainsFunc(role.Rules, func(rule rbacv1.PolicyRule) bool {
			return slices.Contains(rule.Verbs, verb) && slices.Contains(rule.Resources, resource) &&
				(len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, name))
		})
	})
}
