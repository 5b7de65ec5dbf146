//go:build cluster

package kind_test

import (
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
	"github.com/xihan-app/xihan-app/tests/internal/load"
)

func steadyLoadOn(path string) load.Plan {
	return load.Plan{Path: path, Fresh: 1, KeepAlive: 1, Pause: 20 * time.Millisecond}
}

func requireNoneLost(t *testing.T, traffic *cluster.Load) {
	t.Helper()
	report := traffic.Stop()
	t.Logf("%+v", report)
	require.Positive(t, min(report.Fresh.Sent, report.KeepAlive.Sent))
	require.Zero(t, report.Fresh.Failed+report.KeepAlive.Failed, report.Errors)
}

func TestHelmUpgradesAndRollsBackTheReleasedChart(t *testing.T) {
	t.Parallel()
	cluster.Release010.Load(t)
	released := cluster.Release010.Checkout(t)
	const newBanner = `config.contents.appsettings\.Production\.json.Sample.Banner=new`
	eachHelm(t, func(t *testing.T, r *helmRelease) {
		values := []string{"--values", filepath.Join(released, "sample/values.yaml"), "--set", "probes.startupPeriodSeconds=1,image.tag=0.1.0"}
		requireBanner := func(want string) {
			t.Helper()
			for _, pod := range r.awaitRollout() {
				r.refreshMounts(pod)
				r.awaitAnswer(pod, "/banner", http.StatusOK, want)
			}
		}
		r.Run(r.helm, append([]string{"install", sample, filepath.Join(released, "charts/xihan-app")}, values...)...)
		requireBanner("Hello from the ConfigMap")
		traffic := r.StartLoad(sample, steadyLoadOn("/config"))

		t.Log("the new chart alone, on the stored values")
		r.Run(r.helm, "upgrade", sample, r.chart, "--reuse-values")
		requireBanner("Hello from the ConfigMap")

		t.Log("new files, which the released image cannot check")
		upgrade := append([]string{"upgrade", sample, r.chart, "--set", newBanner}, values...)
		_, err := cluster.Output(r.Command(r.helm, upgrade...))
		require.ErrorContains(t, err, "this image has no check mode: rebuild it with the current runtime, or set config.check=false")
		require.NotContains(t, r.Run(cluster.Kubectl, "logs", helmCheck), "listening", "the check started the app")

		t.Log("new files and the new image")
		r.Run(r.helm, append(upgrade, "--set", "image.tag=dev")...)
		requireBanner("new")

		r.Run(r.helm, "rollback", sample, "1")
		requireBanner("Hello from the ConfigMap")
		require.Equal(t, "xihan-app-0.1.0", r.workload().Labels["helm.sh/chart"])
		require.Equal(t, "localhost/xihan-sample:0.1.0", r.workload().Spec.Template.Spec.Containers[0].Image)
		r.log.Await("", "heartbeat", time.Now())
		requireNoneLost(t, traffic)
	})
}
