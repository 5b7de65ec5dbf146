//go:build cluster

package kind_test

import (
	"cmp"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// Each case has a Pod of its own, since the kubelet waits longer before each further restart.
func TestRestartedContainerStartsOnThePresentFilesUnlessItRejectedThem(t *testing.T) {
	t.Parallel()
	eachDelivery(t, func(t *testing.T, r *helmRelease, watch string) {
		r.apply("install", fixtureWith("{Shop: {Price: 1}}")+"replicas: 3", watch)
		pods := r.AwaitReady(sample, 3)
		unlucky, absent, rejecting := pods[0], pods[1], pods[2]
		setPrice := func(price int, pods ...string) {
			r.editConfig(fmt.Sprintf(`{"Shop": {"Price": %d}}`, price))
			for _, pod := range pods {
				r.awaitMount(pod, fmt.Sprint(price))
			}
		}
		starts := func(pod string) []string { return attrs(r.log.Lines(pod, "shop set up"), "total") }

		t.Log("a start fails because the database is away")
		setPrice(2, unlucky)
		r.awaitAnswer(unlucky, "/total", http.StatusOK, "200")
		away := fmt.Sprintf("/var/lib/kubelet/pods/%s/volumes/kubernetes.io~empty-dir/tmp/database-away", r.Pod(unlucky).UID)
		r.NodeOf(unlucky).Run(t, "touch", away)
		r.Kill(unlucky)
		r.awaitExitCode(unlucky, 1)
		r.NodeOf(unlucky).Run(t, "rm", away)
		r.awaitRestarts(unlucky, 2)
		r.awaitAnswer(unlucky, "/total", http.StatusOK, "200")
		assert.NotContains(t, starts(unlucky)[1:], "100", "older files came back")

		t.Log("the files change while the container is down")
		r.Signal(absent, "SIGSTOP")
		setPrice(3, absent, rejecting)
		killed := time.Now()
		r.Kill(absent)
		assert.Equal(t, "300", r.log.Await(absent, "shop set up", killed).Attr("total"))

		t.Log("the Pod has rejected the present files")
		r.awaitAnswer(rejecting, "/total", http.StatusOK, "300")
		setPrice(-4, rejecting)
		r.awaitAnswer(rejecting, "/health/config", http.StatusServiceUnavailable, "")
		r.Kill(rejecting)
		r.awaitRestarts(rejecting, 1)
		r.awaitAnswer(rejecting, "/health/ready", http.StatusOK, "Degraded")
		r.awaitAnswer(rejecting, "/health/config", http.StatusServiceUnavailable, "")
		assert.Equal(t, 300, cluster.GetJSON[int](r.Namespace, rejecting, "/total"))

		setPrice(5, rejecting)
		r.awaitAnswer(rejecting, "/total", http.StatusOK, "500")
		r.awaitAnswer(rejecting, "/health/config", http.StatusOK, "")
		assert.EqualValues(t, 1, r.Pod(rejecting).Status.ContainerStatuses[0].RestartCount)
	})
}

// awaitRestarts waits until a Pod's container runs, and has been restarted at least count times.
func (d *deployment) awaitRestarts(pod string, count int32) {
	d.t.Helper()
	cluster.Await(d.t, func() error {
		if status := d.Pod(pod).Status.ContainerStatuses[0]; status.RestartCount < count || status.State.Running == nil {
			return fmt.Errorf("the container has not come back: %+v", status)
		}
		return nil
	})
}

// awaitExitCode waits until a Pod's container, or the one before it, has ended with a code.
func (d *deployment) awaitExitCode(pod string, code int32) {
	d.t.Helper()
	cluster.Await(d.t, func() error {
		status := d.Pod(pod).Status.ContainerStatuses[0]
		if ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); ended == nil || ended.ExitCode != code {
			return fmt.Errorf("the container has not ended with %d: %+v", code, status)
		}
		return nil
	})
}
