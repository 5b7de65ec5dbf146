//go:build cluster

package kind_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
	"github.com/xihan-app/xihan-app/tests/internal/load"
)

func TestDeletedPodStopsInOrder(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, sample).install("")
	pod := d.AwaitReady(sample, 2)[0]
	require.EqualValues(t, 30, *d.Pod(pod).Spec.TerminationGracePeriodSeconds)

	// The call outlasts the drain delay, and is served even if it arrives just after the signal.
	var slow cluster.Response
	called := make(chan error, 1)
	go func() {
		var err error
		slow, err = d.Get(pod, "/slow?seconds=12")
		called <- err
	}()
	deleted := time.Now()
	d.Run(cluster.Kubectl, "delete", "pod", pod, "--wait=false")

	require.NoError(t, <-called)
	assert.Equal(t, http.StatusOK, slow.Status, slow.Body)
	exit := d.log.AwaitExit(pod)
	assert.Zero(t, exit.ExitCode)
	requireWithin(t, "from the deletion to the exit", deleted, exit.FinishedAt.Time, 25*time.Second)

	d.log.Await(pod, "stopped", deleted)
	assert.Equal(t, []string{"Ready", "Draining"}, attrs(d.log.Lines(pod, "state changed"), "state"))
	assert.Equal(t, []string{"store", "cache", "notifier"}, attrs(d.log.Lines(pod, "feature started"), "feature"))
	stops := d.log.Lines(pod, "feature stopped")
	require.Equal(t, []string{"notifier", "cache", "store"}, attrs(stops, "feature"))
	assert.Greater(t, stops[0].Time.Sub(deleted), 11*time.Second, "no feature stops under a call in flight")
}

func TestRolloutsLoseNoRequest(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, sample).install("probes: {startupPeriodSeconds: 1}")
	d.AwaitReady(sample, 2)

	traffic := d.StartLoad(sample, load.Plan{Path: "/config", Fresh: 4, KeepAlive: 8, Pause: 10 * time.Millisecond})
	for range 3 {
		d.Rollout(sample)
	}
	report := traffic.Stop()

	t.Logf("new connections: %+v, keep-alive: %+v", report.Fresh, report.KeepAlive)
	assert.Empty(t, report.Errors)
	assert.Greater(t, report.Fresh.Sent, 1000)
	assert.Greater(t, report.KeepAlive.Sent, 1000)
}
