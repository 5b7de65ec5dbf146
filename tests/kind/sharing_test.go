//go:build cluster

package kind_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/xihan-app/xihan-app/runtime/jobs"
	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

func TestOthersEditTheLease(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, fixture).install("")
	leader, _ := d.awaitLeader(2)

	d.Run(cluster.Kubectl, "label", "lease", fixtureLease, "team=blue")
	d.Run(cluster.Kubectl, "annotate", "lease", fixtureLease, "note=kept")
	d.log.Await(leader, "run started", time.Now().Add(ttl))
	require.Empty(t, d.log.Lines("", "stopped leading"), "metadata does not end a term")

	editing := time.Now()
	d.Run(cluster.Kubectl, "patch", "lease", fixtureLease, "--patch", `{"spec": {"holderIdentity": "other", "leaseDurationSeconds": 600}}`)
	edited := time.Now()
	stopped := d.log.Await(leader, "stopped leading", editing)
	assert.Less(t, stopped.Time.Sub(edited), poll)

	// Neither the old leader's stop nor our own TTL ends the other's term.
	d.Delete(leader)
	d.log.AwaitExit(leader)
	time.Sleep(ttl + poll)
	lease := d.lease()
	assert.Equal(t, "other", *lease.Spec.HolderIdentity)
	assert.Equal(t, "blue", lease.Labels["team"])
	assert.Equal(t, "kept", lease.Annotations["note"])
	assert.Empty(t, lease.ManagedFields, "tracking them would slow each write")
	assert.Len(t, d.log.Lines("", "leading"), 1)
}

func TestFollowerWaitsOutADeletedLease(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, fixture).install(`environment: {XiHan__Scheduling__LeaseTimeToLiveSeconds: "15"}`)
	leader, followers := d.awaitLeader(2)
	d.log.Await(leader, "run started", time.Now().Add(poll))

	// Cut off, the leader cannot learn of the deletion, and works on until its time is up.
	d.Cut(leader)
	d.Run(cluster.Kubectl, "delete", "lease", fixtureLease)
	deleted := time.Now()

	successor := d.log.Await(followers[0], "leading", time.Time{})
	stopped := d.log.Await(leader, "stopped leading", deleted)
	requireWithin(t, "from the old term's end to the new one", stopped.Time, successor.Time, 15*time.Second)
}

func TestLeaseIsSharedWithClientGo(t *testing.T) {
	t.Parallel()
	for name, release := range map[string]bool{"released": true, "expired": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDeployment(t, fixture)
			peer := d.startPeer(release)
			peer.awaitLeading()

			pod := d.install("replicas: 1").AwaitReady(fixture, 1)[0]
			time.Sleep(peerLease + poll)
			require.Empty(t, d.log.Lines("", "leading"), "took a Lease that client-go renews")
			stopping := time.Now()
			peer.stop()
			renewed := d.lease().Spec.RenewTime.Time
			took := d.log.Await(pod, "leading", stopping).Time
			if release {
				assert.Less(t, took.Sub(stopping), ttl)
			} else {
				assert.GreaterOrEqual(t, took.Sub(renewed), peerLease, "the record's duration counts, not our own TTL")
			}
			transitions := *d.lease().Spec.LeaseTransitions

			peer = d.startPeer(true)
			d.log.Await(pod, "run started", time.Now().Add(peerLease+poll))
			require.Empty(t, peer.leading, "client-go took a Lease that we renew")
			if release {
				d.Run(cluster.Kubectl, "scale", "deployment", fixture, "--replicas", "0")
			} else {
				d.Cut(pod)
			}
			took = peer.awaitLeading()
			d.log.Await(pod, "stopped leading", time.Time{})
			runs := d.log.Lines(pod, "run started", "run finished", "run cancelled")
			requireWithin(t, "from our last run to client-go's term", runs[len(runs)-1].Time, took, 3*ttl)
			assert.Equal(t, transitions+1, *d.lease().Spec.LeaseTransitions)
		})
	}
}

// peerLease is longer than the fixture's TTL, to show whose duration counts.
const peerLease = 10 * time.Second

// A peer is client-go's leaderelection, standing for the fixture's Lease.
type peer struct {
	t       *testing.T
	leading chan time.Time
	stop    func()
}

func (d *deployment) startPeer(release bool) *peer {
	d.t.Helper()
	p := &peer{t: d.t, leading: make(chan time.Time, 1)}
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: d.Name, Name: fixtureLease},
			Client:     d.Client.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: "client-go"},
		},
		LeaseDuration:   peerLease,
		RenewDeadline:   peerLease * 2 / 3,
		RetryPeriod:     500 * time.Millisecond,
		ReleaseOnCancel: release,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { p.leading <- time.Now() },
			OnStoppedLeading: func() {},
		},
	})
	require.NoError(d.t, err)
	ctx, cancel := context.WithCancel(d.t.Context())
	var running sync.WaitGroup
	running.Go(func() { elector.Run(ctx) })
	d.t.Cleanup(running.Wait)
	p.stop = func() {
		cancel()
		running.Wait()
	}
	return p
}

func (p *peer) awaitLeading() time.Time {
	p.t.Helper()
	select {
	case at := <-p.leading:
		return at
	case <-time.After(cluster.Patience):
		p.t.Fatal("client-go never led")
		return time.Time{}
	}
}

// terms returns a line for each term that has begun, once there are count of them.
func (d *deployment) terms(count int) (lines []cluster.Line) {
	d.t.Helper()
	cluster.Await(d.t, func() error {
		if lines = d.log.Lines("", "leading"); len(lines) < count {
			return fmt.Errorf("%d terms have begun, want %d", len(lines), count)
		}
		return nil
	})
	return lines
}

func TestTokenRisesAfterTheLeaseIsDeleted(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, fixture).install("replicas: 1")
	first, _ := d.awaitLeader(1)

	d.Run(cluster.Kubectl, "delete", "lease", fixtureLease)
	d.terms(2)

	// This time no process is left that remembers the Lease.
	d.Run(cluster.Kubectl, "scale", "deployment", fixture, "--replicas", "0")
	d.log.AwaitExit(first)
	d.Run(cluster.Kubectl, "delete", "lease", fixtureLease)
	scaled := time.Now()
	d.Run(cluster.Kubectl, "scale", "deployment", fixture, "--replicas", "1")
	d.log.Await("", "leading", scaled)

	tokens := []int64{0}
	for _, line := range d.terms(3) {
		var term struct{ Token int64 }
		require.NoError(t, json.Unmarshal([]byte(line.Text), &term))
		tokens = append(tokens, term.Token)
	}
	assert.IsIncreasing(t, tokens)
}

func TestPolicyThatRefusesTheJobRecordDoesNotEndTheTerm(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, fixture)
	const writes = `{apiGroups: [coordination.k8s.io], apiVersions: [v1], resources: [leases], operations: [CREATE, UPDATE]}`
	policy := func(args ...string) {
		command := d.Command(cluster.Kubectl, append(args, "--filename", "-")...)
		command.Stdin = strings.NewReader(admissionPolicy(d.Name, writes, "!has(object.metadata.annotations)", "annotations are not allowed here"))
		cluster.Run(t, command)
	}
	policy("apply")
	t.Cleanup(func() { policy("delete", "--ignore-not-found") })
	cluster.Await(t, func() error {
		probe := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "probe", Annotations: map[string]string{"a": "b"}}}
		_, err := d.Client.CoordinationV1().Leases(d.Name).Create(t.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if !apierrors.IsForbidden(err) {
			return errors.Join(errors.New("the policy is not in force"), err)
		}
		return nil
	})

	pod, _ := d.install("replicas: 1").awaitLeader(1)
	d.awaitAnswer(pod, "/health/ready", http.StatusOK, "Degraded")
	time.Sleep(2 * ttl)
	assert.Empty(t, d.log.Lines(pod, "stopped leading", "run started"))
	complaints := strings.Join(attrs(d.log.Lines(pod, "unhealthy"), "error"), "\n")
	assert.Contains(t, complaints, "annotations are not allowed here")
	assert.NotContains(t, complaints, "Role")

	policy("delete")
	d.log.Await(pod, "run started", time.Time{})
	d.awaitAnswer(pod, "/health/ready", http.StatusOK, "Ready")
}

func TestLeaseIsSharedWithEachRelease(t *testing.T) {
	t.Parallel()
	for _, release := range cluster.Releases {
		t.Run(release.Version, func(t *testing.T) {
			t.Parallel()
			release.Load(t)
			d := newDeployment(t, fixture).install("replicas: 1")
			ours, _ := d.awaitLeader(1)
			// A second install, so that both versions stand for as long as the test needs.
			values := fmt.Sprintf("{name: old, replicas: 1, image: {tag: %q}, config: {check: false}}", release.Version)
			d.Install("old", values, "--values", "tests/kind/fixture/values.yaml")
			old := d.AwaitReady("old", 1)[0]
			outlastTheTTL := func(pod string) { d.log.Await(pod, "run started", time.Now().Add(ttl+poll)) }

			outlastTheTTL(ours)
			require.Empty(t, d.log.Lines(old, "leading"), "it took a Lease that we renew")
			require.Contains(t, d.lease().Annotations[jobs.RecordNote], `"since"`)
			heal := d.Cut(ours)
			took := d.log.Await(old, "leading", time.Time{})
			requireWithin(t, "from our term's end to theirs", d.log.Await(ours, "stopped leading", time.Time{}).Time, took.Time, ttl)

			heal()
			outlastTheTTL(old)
			require.Len(t, d.log.Lines(ours, "leading"), 1, "we took a Lease that it renews")
			d.awaitAnswer(ours, "/health/ready", http.StatusOK, "Ready")
			d.Run(cluster.Kubectl, "scale", "deployment", "old", "--replicas", "0")
			stopped := d.log.Await(old, "stopped leading", took.Time)
			next := d.log.Await(ours, "run started", stopped.Time)

			finished := attrs(d.log.Lines("", "run finished"), "slot")
			assert.IsIncreasing(t, finished, "a finished slot ran again")
			if release != cluster.Release010 { // whose record has no results
				theirs := attrs(d.log.Lines(old, "run finished"), "slot")
				assert.Equal(t, theirs[len(theirs)-1], next.Attr("since"))
			}
		})
	}
}

func TestTwoAppsOnOneLease(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, fixture).install(`{replicas: 1, environment: {XiHan__Scheduling__LeaseTimeToLiveSeconds: "15"}}`)
	first, _ := d.awaitLeader(1)
	installOther := func(leader string) string {
		d.Install("other", "{name: other, replicas: 1, config: {check: false}, leader: "+leader+"}", "--values", "tests/kind/fixture/values.yaml")
		d.Run(cluster.Kubectl, "rollout", "status", "deployment/other", fmt.Sprint("--timeout=", cluster.Patience))
		return d.AwaitReady("other", 1)[0]
	}

	other := installOther("{}")
	d.awaitAnswer(other, "/health/ready", http.StatusOK, "Degraded")
	assert.Contains(t, d.log.Await(other, "unhealthy", time.Time{}).Attr("error"), "held by "+first+" of the app fixture")
	assert.Empty(t, d.lease().Labels)

	other = installOther("{enabled: true, lease: null}")
	d.log.Await(other, "run started", time.Time{})
	d.awaitAnswer(other, "/health/ready", http.StatusOK, "Ready")
	assert.Empty(t, d.log.Lines(first, "stopped leading"))
}
