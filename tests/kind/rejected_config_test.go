//go:build cluster

package kind_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

func TestHelmTestFailsWhileAnyPodRejectsItsConfig(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, sample).install(`
tests: {image: ` + cluster.BusyBoxImage + `}
probes: {startupPeriodSeconds: 1}
shutdown: {drainDelaySeconds: 0}
config: {restartOnChange: true}
`)
	pods := d.AwaitReady(sample, 2)
	helmTest := func() (string, error) { return cluster.Output(d.Command(cluster.Helm3, "test", sample, "--logs")) }

	// With restartOnChange each Pod has its own copy of the file, so one alone can be spoiled.
	spoiled := d.Pod(pods[1])
	require.Len(t, spoiled.Annotations, 1)
	for key, good := range spoiled.Annotations {
		d.Run(cluster.Kubectl, "annotate", "pod", spoiled.Name, "--overwrite", key+"={")
		d.awaitAnswer(spoiled.Name, "/health/config", http.StatusServiceUnavailable, "")
		_, err := helmTest()
		require.ErrorContains(t, err, "/health/config: a Pod rejects its config")

		d.Run(cluster.Kubectl, "annotate", "pod", spoiled.Name, "--overwrite", key+"="+good)
		d.awaitAnswer(spoiled.Name, "/health/config", http.StatusOK, "")
	}
	logs, err := helmTest()
	require.NoError(t, err)
	require.Contains(t, logs, "/health/config passed")
}
