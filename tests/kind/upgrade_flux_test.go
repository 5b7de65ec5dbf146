//go:build cluster

package kind_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/storage"
	"helm.sh/helm/v3/pkg/storage/driver"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// Flux's helm-controller 1.4 to 1.6.3 fills in Helm's configuration by hand, and leaves HookOutputFunc nil.
func TestRefusalDoesNotCrashACallerLikeFlux(t *testing.T) {
	t.Parallel()
	r := newHelmRelease(t, cluster.Helm3)
	const parked = "replicas: 0\n"
	r.apply("install", fixtureWithBanner("good")+parked)

	// Flux's real CRD would change what the chart renders for every other test.
	capabilities := chartutil.DefaultCapabilities.Copy()
	capabilities.KubeVersion = chartutil.KubeVersion{Version: "v1.34.0", Major: "1", Minor: "34"}
	capabilities.APIVersions = chartutil.VersionSet{"v1", "helm.toolkit.fluxcd.io/v2", "helm.toolkit.fluxcd.io/v2/HelmRelease"}
	access := &genericclioptions.ConfigFlags{KubeConfig: &r.Kubeconfig, Namespace: &r.Name, CacheDir: new(t.TempDir())}
	upgrade := action.NewUpgrade(&action.Configuration{
		RESTClientGetter: access,
		KubeClient:       kube.New(access),
		Releases:         storage.Init(driver.NewSecrets(r.Client.CoreV1().Secrets(r.Name))),
		Capabilities:     capabilities,
		Log:              func(string, ...any) {},
	})
	upgrade.Namespace = r.Name
	upgrade.Timeout = cluster.Patience
	upgrade.ReuseValues = true

	chart, err := loader.Load(r.chart)
	require.NoError(t, err)
	values, err := chartutil.ReadValues([]byte(fixtureWith("{Fixture: {Count: nineteen}}")))
	require.NoError(t, err)
	// Helm runs hooks in a goroutine of its own, so a crash ends the whole test run.
	_, err = upgrade.RunWithContext(t.Context(), sample, chart, values)
	require.ErrorContains(t, err, "pre-upgrade hooks failed")
	require.NotContains(t, r.liveConfig().Data["appsettings.Production.json"], "nineteen")
	require.Contains(t, r.checkLog(), "problem: Fixture:Count")
}
