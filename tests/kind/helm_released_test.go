//go:build cluster

package kind_test

import (
	"os/exec"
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

func TestHelmUpgradesAndRollsBackEachRelease(t *testing.T) {
	t.Parallel()
	for _, release := range cluster.Releases {
		t.Run(release.Version, func(t *testing.T) {
			t.Parallel()
			release.Load(t)
			eachHelm(t, func(t *testing.T, r *helmRelease) { upgradeAndRollBack(t, r, release) })
		})
	}
}

func upgradeAndRollBack(t *testing.T, r *helmRelease, release *cluster.Release) {
	const settings = `--set=config.contents.appsettings\.Production\.json.`
	checkout := release.Checkout(t)
	oldChart := filepath.Join(checkout, "charts/xihan-app")
	upgrade := func(chart string, args ...string) *exec.Cmd {
		return r.Command(r.helm, append([]string{
			"upgrade", "--install", sample, chart, "--values", filepath.Join(checkout, "sample/values.yaml"),
			"--set", "probes.startupPeriodSeconds=1,image.tag=" + release.Version,
		}, args...)...)
	}
	requireBanner := func(want string) {
		t.Helper()
		for _, pod := range r.awaitRollout() {
			r.awaitBanner(pod, want)
		}
	}
	cluster.Run(t, upgrade(oldChart))
	r.awaitRollout()
	// Chart 0.2.0 stores its own check with revision 2, and a rollback runs that.
	cluster.Run(t, upgrade(oldChart, settings+"Sample.Banner=old"))
	traffic := r.StartLoad(sample, steadyLoadOn("/config"))

	t.Log("the new chart alone, on the stored values")
	r.Run(r.helm, "upgrade", sample, r.chart, "--reuse-values")
	requireBanner("old")

	t.Log("new files under the released image")
	if release == cluster.Release010 {
		_, err := cluster.Output(upgrade(r.chart, settings+"Sample.Banner=unchecked"))
		require.ErrorContains(t, err, "this image has no check mode")
		require.NotContains(t, r.checkLog(), "listening", "the check started the app")
	} else {
		_, err := cluster.Output(upgrade(r.chart, settings+"Logging.LogLevel.Default=Verbose"))
		require.ErrorContains(t, err, "problem: Logging:LogLevel:Default")
		cluster.Run(t, upgrade(r.chart, settings+"Sample.Banner=checked"))
		requireBanner("checked")
	}

	t.Log("new files and the new image")
	cluster.Run(t, upgrade(r.chart, settings+"Sample.Banner=new", "--set", "image.tag=dev"))
	requireBanner("new")

	r.Run(r.helm, "rollback", sample, "2")
	requireBanner("old")
	require.Equal(t, "xihan-app-"+release.Version, r.workload().Labels["helm.sh/chart"])
	require.Equal(t, "localhost/xihan-sample:"+release.Version, r.workload().Spec.Template.Spec.Containers[0].Image)
	r.log.Await("", "heartbeat", time.Now())
	requireNoneLost(t, traffic)
}
