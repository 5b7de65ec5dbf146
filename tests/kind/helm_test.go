//go:build cluster

package kind_test

import (
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// helmBase makes the sample quick to start and to stop.
const helmBase = `
image: {repository: localhost/xihan-sample, tag: dev, pullPolicy: Never}
tests: {image: ` + cluster.BusyBoxImage + `}
probes: {startupPeriodSeconds: 1}
shutdown: {drainDelaySeconds: 0}
leader: {lease: sample-scheduler}
`

// A helmRelease is the release "sample", in a namespace of its own and under one version of Helm.
type helmRelease struct {
	*deployment
	helm  cluster.Tool
	chart string
}

func newHelmRelease(t *testing.T, helm cluster.Tool) *helmRelease {
	t.Helper()
	return &helmRelease{deployment: newDeployment(t, sample), helm: helm, chart: cluster.Path("charts/xihan-app")}
}

func eachHelm(t *testing.T, test func(*testing.T, *helmRelease)) {
	t.Helper()
	for _, helm := range []cluster.Tool{cluster.Helm3, cluster.Helm4} {
		t.Run(string(helm), func(t *testing.T) {
			t.Parallel()
			test(t, newHelmRelease(t, helm))
		})
	}
}

// command prepares `helm install` or `helm upgrade`, to run outside the checkout. The values override helmBase.
func (r *helmRelease) command(verb, values string, args ...string) *exec.Cmd {
	cmd := r.Command(r.helm, verb, sample, r.chart, "--values", r.file(helmBase), "--values", r.file(values))
	cmd.Args, cmd.Dir = append(cmd.Args, args...), r.t.TempDir()
	return cmd
}

func (r *helmRelease) apply(verb, values string, args ...string) {
	r.t.Helper()
	cluster.Run(r.t, r.command(verb, values, args...))
}

func (r *helmRelease) file(contents string) string {
	r.t.Helper()
	path := filepath.Join(r.t.TempDir(), "file")
	require.NoError(r.t, os.WriteFile(path, []byte(contents), 0o600))
	return path
}

func (r *helmRelease) workload() *appsv1.Deployment {
	r.t.Helper()
	found, err := r.Client.AppsV1().Deployments(r.Name).Get(r.t.Context(), sample, metav1.GetOptions{})
	require.NoError(r.t, err)
	return found
}

// awaitRollout returns the two Pods that are left once the Deployment has rolled out.
func (r *helmRelease) awaitRollout() []string {
	r.t.Helper()
	r.Run(cluster.Kubectl, "rollout", "status", "deployment/"+sample, "--timeout", cluster.Patience.String())
	return r.AwaitReady(sample, 2)
}

func TestHelmLifecycle(t *testing.T) {
	t.Parallel()
	const values = `{replicas: 2, service: {port: 80}, environment: {Sample__Banner: %s}}`
	eachHelm(t, func(t *testing.T, r *helmRelease) {
		requireBanner := func(want string) {
			t.Helper()
			for _, pod := range r.awaitRollout() {
				response, err := r.Get(pod, "/banner")
				require.NoError(t, err)
				require.Equal(t, want, strings.TrimSpace(response.Body))
			}
		}
		r.apply("install", fmt.Sprintf(values, "first"), "--wait")
		requireBanner("first")
		r.apply("upgrade", fmt.Sprintf(values, "second"), "--wait")
		requireBanner("second")
		r.Run(r.helm, "rollback", sample, "--wait")
		requireBanner("first")

		// The second run has to replace the first one's Pod.
		for range 2 {
			logs := r.Run(r.helm, "test", sample, "--logs")
			for _, probe := range []string{"startup", "ready", "live"} {
				require.Contains(t, logs, "http://sample:80/health/"+probe+` {"status":"pass"`)
			}
		}
		selector := labels.SelectorFromSet(r.workload().Spec.Selector.MatchLabels)
		require.False(t, selector.Matches(labels.Set(r.Pod("sample-test").Labels)))

		r.Run(r.helm, "uninstall", sample, "--wait")
		r.AwaitReady(sample, 0)
		require.Empty(t, r.Run(cluster.Kubectl, "get", "deployments,services,serviceaccounts,roles,rolebindings,poddisruptionbudgets",
			"--selector", "app.kubernetes.io/instance="+sample, "--output", "name"))
		// docs/upgrades.md says that these two stay.
		r.Run(cluster.Kubectl, "get", "pod/sample-test", "lease/"+sampleLease)
	})
}

func TestHelmTestFailsWhenNoPodServes(t *testing.T) {
	t.Parallel()
	r := newHelmRelease(t, cluster.Helm3)
	r.apply("install", helmUnschedulable)
	_, err := cluster.Output(r.Command(r.helm, "test", sample, "--logs"))
	require.ErrorContains(t, err, "Connection refused")
	require.ErrorContains(t, err, "http://sample:8080/health/startup failed")
}

func TestHelmShowsWhyAnAppCannotStart(t *testing.T) {
	t.Parallel()
	r := newHelmRelease(t, cluster.Helm3)
	r.apply("install", "shutdown: {drainDelaySeconds: 16}")
	r.awaitDescribed("half of StopTimeoutSeconds")
}

func TestHelmDeliversTextExactly(t *testing.T) {
	t.Parallel()
	const (
		variable = "pa$$word $(XiHan__Server__HttpPort) {{ .Name }} <no value>\n---\n\"曦寒\""
		config   = "\ufeff  {\r\n\t// 曦寒 <no value>\r\n}"
		binary   = "\x89PNG\x00\xff"
		// This one is block YAML, and the last line of its object.
		script = "  echo 曦寒\n\n---\ndone\n"
	)
	eachHelm(t, func(t *testing.T, r *helmRelease) {
		r.apply("install", `{image: {repository: localhost/xihan-busybox}, command: [sh, -c, "trap exit TERM; sleep 600 & wait"]}`,
			"--set", "probes.startupSeconds=600",
			"--set-file", "environment.TEXT="+r.file(variable),
			"--set-file", `config.contents.a\.json=`+r.file(config),
			"--set-file", `config.contents.z\.sh=`+r.file(script),
			"--set-file", `config.contents.logo\.png=`+r.file(binary))
		var seen string
		cluster.Await(t, func() (err error) {
			seen, err = cluster.Output(r.Command(cluster.Kubectl, "exec", "deployment/"+sample, "--",
				"sh", "-c", `printf %s "$TEXT" && cd "$XIHAN_CONFIG_PATH" && cat a.json logo.png z.sh`))
			return err
		})
		require.Equal(t, variable+config+binary+script, seen)
	})
}

func TestHelmInstallsThePackage(t *testing.T) {
	t.Parallel()
	for source, locate := range map[string]func(t *testing.T, r *helmRelease, archive string) (chart string, args []string){
		"archive": func(_ *testing.T, _ *helmRelease, archive string) (string, []string) { return archive, nil },
		"registry": func(t *testing.T, r *helmRelease, archive string) (string, []string) {
			server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
			t.Cleanup(server.Close)
			repository := "oci://" + server.Listener.Addr().String() + "/charts"
			r.Run(r.helm, "push", archive, repository, "--plain-http")
			return repository + "/xihan-app", []string{"--plain-http", "--version", "1.2.3+build.4"}
		},
	} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			eachHelm(t, func(t *testing.T, r *helmRelease) {
				dir := t.TempDir()
				r.Run(r.helm, "package", r.chart, "--destination", dir, "--version", "1.2.3+build.4")
				var args []string
				r.chart, args = locate(t, r, filepath.Join(dir, "xihan-app-1.2.3+build.4.tgz"))

				// This check needs the schema, which is not a template, to be in the package.
				_, err := cluster.Output(r.command("install", `tolerations: [{kye: spot}]`, args...))
				require.ErrorContains(t, err, "kye")
				r.apply("install", "", args...)
				r.AwaitReady(sample, 1)
				require.Equal(t, "xihan-app-1.2.3_build.4", r.workload().Labels["helm.sh/chart"])
			})
		})
	}
}
