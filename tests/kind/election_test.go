//go:build cluster

package kind_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// latency allows for the requests of a follower that polls, which may just have missed a change.
const latency = 2 * time.Second

type leaderAnswer struct {
	Holder, Election string
	IsLeader         bool
	Ticks            int
}

func TestOnlyTheHolderRunsTheHeartbeat(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, sample).install("probes: {startupPeriodSeconds: 1}")
	leader, followers := d.awaitLeader(2)
	ask := func(pod string) leaderAnswer { return cluster.GetJSON[leaderAnswer](d.Namespace, pod, "/leader") }

	before := ask(leader).Ticks
	cluster.Await(t, func() error {
		if ticks := ask(leader).Ticks; ticks < before+2 {
			return fmt.Errorf("ticks went from %d to %d", before, ticks)
		}
		return nil
	})

	assert.Equal(t, leader, *d.lease().Spec.HolderIdentity)
	assert.True(t, ask(leader).IsLeader)
	assert.Equal(t, leaderAnswer{Holder: leader, Election: "KubernetesLeaderElection"}, ask(followers[0]))
}

func TestHandover(t *testing.T) {
	t.Parallel()
	for name, role := range map[string]struct {
		values string
		verbs  []string
		slack  time.Duration
	}{
		"watching": {"", []string{"get", "update", "patch", "watch", "create"}, 0},
		"polling":  {"leader: {watch: false}", []string{"get", "update", "patch", "create"}, latency},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDeployment(t, fixture).install(role.values)
			first, _ := d.awaitLeader(2)
			require.ElementsMatch(t, role.verbs, d.roleVerbs())
			transitions := *d.lease().Spec.LeaseTransitions

			deleted := time.Now()
			d.Delete(first)
			second := d.log.Await("", "leading", deleted)
			d.log.Await(first, "stopped", deleted)
			signalled := d.log.Await(first, "state changed", deleted)
			requireWithin(t, "handover after a deletion", signalled.Time, second.Time, poll+role.slack)
			assert.Equal(t, transitions+1, *d.lease().Spec.LeaseTransitions)

			d.AwaitReady(fixture, 2)
			d.Destroy(second.Pod)
			killed := time.Now()
			third := d.log.Await("", "leading", second.Time)
			requireWithin(t, "handover after a kill", killed, third.Time, ttl+poll+role.slack)
			assert.EqualValues(t, 137, d.log.AwaitExit(second.Pod).ExitCode)
			assert.Equal(t, third.Pod, *d.lease().Spec.HolderIdentity)
			assert.Equal(t, transitions+2, *d.lease().Spec.LeaseTransitions)
			d.log.Await(third.Pod, "run started", third.Time)
			d.requireHealth(third.Pod, "Ready", http.StatusOK)
		})
	}
}

func (d *deployment) roleVerbs() (verbs []string) {
	d.t.Helper()
	role, err := d.Client.RbacV1().Roles(d.Name).Get(d.t.Context(), d.app+"-leader", metav1.GetOptions{})
	require.NoError(d.t, err)
	for _, rule := range role.Rules {
		verbs = append(verbs, rule.Verbs...)
	}
	return verbs
}

func TestCutLeaderEndsItsRunBeforeAnotherLeads(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, fixture).install(`environment: {Fixture__RunMilliseconds: "600000"}`)
	leader, followers := d.awaitLeader(2)
	d.log.Await(leader, "run started", time.Time{})

	heal := d.Cut(leader)
	cut := time.Now()
	successor := d.log.Await(followers[0], "leading", time.Time{})
	requireWithin(t, "takeover after a cut", cut, successor.Time, ttl+poll)
	requireWithin(t, "from the run's end to the takeover", d.log.Await(leader, "run cancelled", cut).Time, successor.Time, ttl)
	assert.False(t, cluster.GetJSON[bool](d.Namespace, leader, "/leading"))

	// The same process stands again once it can reach the API server.
	heal()
	d.Run(cluster.Kubectl, "create", "quota", "no-more-pods", "--hard", "pods=0")
	d.Destroy(successor.Pod)
	d.log.Await(leader, "run started", successor.Time)
	assert.Zero(t, d.Pod(leader).Status.ContainerStatuses[0].RestartCount)
}

func TestShortOutagesCostNoTerm(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, fixture).install(`environment: {XiHan__Scheduling__LeaseTimeToLiveSeconds: "15", Fixture__RunMilliseconds: "0"}`)
	leader, _ := d.awaitLeader(2)
	for range 3 {
		// Each begins when a renewal is nearly due, and the commands that make and end it add to its length.
		renewed := d.lease().Spec.RenewTime.Time
		time.Sleep(time.Until(renewed.Add(1500 * time.Millisecond)))
		began := time.Now()
		heal := d.Cut(leader)
		time.Sleep(time.Until(began.Add(6 * time.Second)))
		heal()
		t.Logf("an outage of up to %v", time.Since(began).Round(time.Millisecond))
		time.Sleep(6 * time.Second)
	}
	assert.Empty(t, d.log.Lines("", "stopped leading"))
	d.awaitAnswer(leader, "/health/ready", http.StatusOK, "Ready")
}

func TestSlowWorkOfALostTermDoesNotCostThePod(t *testing.T) {
	t.Parallel()
	// This TTL leaves 6 s in which to heal the cut, and the worker outlasts what is left of it.
	d := newDeployment(t, fixture).install(`environment: {XiHan__Scheduling__LeaseTimeToLiveSeconds: "30", Fixture__LingerSeconds: "15"}`)
	leader, _ := d.awaitLeader(2)

	heal := d.Cut(leader)
	stopped := d.log.Await(leader, "stopped leading", time.Time{})
	heal()

	returned := d.log.Await(leader, "slow worker returned", stopped.Time)
	successor := d.log.Await("", "leading", stopped.Time)
	requireWithin(t, "from the work's return to the next term", returned.Time, successor.Time, ttl)
	assert.Zero(t, d.Pod(leader).Status.ContainerStatuses[0].RestartCount)
}

func TestStoppingLeaderKeepsTheLeaseUntilItsRunEnds(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, fixture).install(`environment: {Fixture__RunMilliseconds: "15000"}`)
	leader, _ := d.awaitLeader(2)
	started := d.log.Await(leader, "run started", time.Now())

	d.Delete(leader)
	successor := d.log.Await("", "leading", started.Time)
	finished := d.log.Await(leader, "run finished", started.Time)
	signalled := d.log.Await(leader, "state changed", started.Time)

	require.Greater(t, finished.Time.Sub(signalled.Time), ttl, "the run must outlast the TTL for this test to mean anything")
	requireWithin(t, "from the run's end to the handover", finished.Time, successor.Time, poll)
	assert.Zero(t, d.log.AwaitExit(leader).ExitCode)
}

func TestResumedLeaderDoesNotLead(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, fixture).install("")
	leader, followers := d.awaitLeader(2)
	d.log.Await(leader, "run finished", time.Time{})

	resume := d.Freeze(leader)
	// The cut keeps the news of its successor from it, so its own clock must tell it.
	d.Cut(leader)
	successor := d.log.Await(followers[0], "run started", time.Time{})
	// This call waits in the socket, and is among the first things that the process sees.
	answer := make(chan string, 1)
	go func() {
		response, err := d.Get(leader, "/leading")
		answer <- fmt.Sprint(strings.TrimSpace(response.Body), " ", err)
	}()
	time.Sleep(time.Second)
	resume()

	assert.Equal(t, "false <nil>", <-answer)
	stopped := d.log.Await(leader, "stopped leading", successor.Time)
	d.log.Await(successor.Pod, "run started", stopped.Time.Add(2*time.Second))
	for _, run := range d.log.Lines(leader, "run started") {
		assert.True(t, run.Time.Before(successor.Time), "started after the freeze: %s", run.Text)
	}
}

func TestRestartedContainerTakesItsLeaseBack(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, fixture).install(`environment: {XiHan__Scheduling__LeaseTimeToLiveSeconds: "90"}`)
	leader, _ := d.awaitLeader(2)

	killed := time.Now()
	d.Kill(leader)
	again := d.log.Await("", "leading", killed)

	assert.Equal(t, leader, again.Pod)
	requireWithin(t, "from the new process's start to leading", d.log.Await(leader, "listening", killed).Time, again.Time, ttl)
}

func TestSecondProcessInTheLeadersPodDoesNotLead(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, fixture).install("")
	leader, _ := d.awaitLeader(2)

	var output strings.Builder
	second := d.Command(cluster.Kubectl, "exec", leader, "--", "/bin/fixture", "--XiHan:Server:HttpPort=8090")
	second.Stdout, second.Stderr = &output, &output
	require.NoError(t, second.Start())
	cluster.Await(t, func() error {
		_, err := cluster.Output(d.Command(cluster.Kubectl, "get", "--raw", fmt.Sprintf("/api/v1/namespaces/%s/pods/%s:8090/proxy/health/ready", d.Name, leader)))
		return err
	})
	d.log.Await(leader, "run started", time.Now().Add(ttl+poll))
	require.NoError(t, second.Process.Kill())
	require.ErrorContains(t, second.Wait(), "killed")

	assert.Contains(t, output.String(), `"state":"Ready"`)
	assert.NotContains(t, output.String(), `"msg":"leading"`)
	assert.Empty(t, d.log.Lines("", "stopped leading"))
}

func TestMissingRoleIsNamedOnceAndDegrades(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, fixture).install("replicas: 1")
	d.AwaitReady(fixture, 1)
	d.Run(cluster.Kubectl, "delete", "role", "fixture-leader")
	d.Rollout(fixture)
	pod := d.AwaitReady(fixture, 1)[0]

	d.awaitAnswer(pod, "/health/ready", http.StatusOK, "Degraded")
	time.Sleep(3 * poll)
	complaints := slices.DeleteFunc(d.log.Lines(pod), func(line cluster.Line) bool { return !strings.Contains(line.Text, "leases") })
	require.Len(t, complaints, 1)
	assert.Regexp(t, `\bget\b`, complaints[0].Text)
	assert.Contains(t, complaints[0].Text, fixtureLease)

	d.install("replicas: 1")
	d.log.Await(pod, "leading", time.Time{})
	d.awaitAnswer(pod, "/health/ready", http.StatusOK, "Ready")
}
