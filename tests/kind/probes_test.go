//go:build cluster

package kind_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
	"github.com/xihan-app/xihan-app/tests/internal/load"
)

func TestSampleHasThreeProbes(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, sample).install("")
	for _, pod := range d.AwaitReady(sample, 2) {
		container := d.Pod(pod).Spec.Containers[0]
		assert.Equal(t, "/health/startup", container.StartupProbe.HTTPGet.Path)
		assert.Equal(t, "/health/ready", container.ReadinessProbe.HTTPGet.Path)
		assert.Equal(t, "/health/live", container.LivenessProbe.HTTPGet.Path)
		assert.EqualValues(t, 6, container.StartupProbe.FailureThreshold)
		d.requireHealth(pod, "Ready", http.StatusOK)
	}
}

func TestProbesFailUntilTheAppHasStarted(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, fixture).install(`environment: {Fixture__HoldStart: "true"}`)
	pod := d.log.Await("", "listening", time.Time{}).Pod
	d.awaitAnswer(pod, "/health/live", http.StatusOK, "Starting")
	cluster.Await(t, func() error {
		if d.Run(cluster.Kubectl, "get", "events", "--output", "name", "--field-selector", "reason=Unhealthy,involvedObject.name="+pod) == "" {
			return fmt.Errorf("the kubelet has not seen a probe of %s fail", pod)
		}
		return nil
	})

	d.requireHealth(pod, "Starting", http.StatusServiceUnavailable)
	d.awaitAnswer(pod, "/banner", http.StatusServiceUnavailable, "")
	require.False(t, cluster.IsReady(d.Pod(pod)))
	require.Empty(t, d.log.Lines("", "leading"), "only a started app stands for election")

	for _, held := range d.Pods(fixture) {
		d.awaitAnswer(held.Name, "/health/live", http.StatusOK, "Starting")
		d.Signal(held.Name, "SIGUSR1")
	}
	d.awaitLeader(2)
	d.requireHealth(pod, "Ready", http.StatusOK)
}

func TestFailingCheckLeavesThePodInTheService(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, fixture).install(`{probes: {periodSeconds: 1}, environment: {Fixture__FailCheck: "true"}}`)
	pods := d.AwaitReady(fixture, 2)
	for _, pod := range pods {
		d.awaitAnswer(pod, "/health/ready", http.StatusOK, "Degraded")
	}

	traffic := d.StartLoad(fixture, load.Plan{Path: "/banner", Fresh: 1, Pause: 50 * time.Millisecond})
	time.Sleep(5 * time.Second) // Three failed probes would have removed the Pods by now.
	report := traffic.Stop()

	assert.Positive(t, report.Fresh.Sent)
	assert.Empty(t, report.Errors)
	for _, pod := range pods {
		d.requireHealth(pod, "Degraded", http.StatusOK)
		assert.True(t, cluster.IsReady(d.Pod(pod)))
	}
}

// requireHealth checks the three endpoints. Liveness always passes; status is that of the other two.
func (d *deployment) requireHealth(pod, state string, status int) {
	d.t.Helper()
	verdicts := map[int]string{http.StatusOK: "pass", http.StatusServiceUnavailable: "fail"}
	for path, want := range map[string]int{"/health/startup": status, "/health/ready": status, "/health/live": http.StatusOK} {
		response, err := d.Get(pod, path)
		require.NoError(d.t, err)
		require.Equal(d.t, want, response.Status, path)
		require.JSONEq(d.t, fmt.Sprintf(`{"status": %q, "state": %q}`, verdicts[want], state), response.Body, path)
	}
}
