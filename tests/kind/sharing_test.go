//go:build cluster

package kind_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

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
