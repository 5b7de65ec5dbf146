package main

import (
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/xihan-app/xihan-app/runtime/leader/lease"
	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

func handover(s *scope) []row {
	sides := deploy(s, ours, peer)
	deletion := func(d deployment) func() float64 {
		return func() float64 {
			defer d.awaitLeader(replicas)
			return d.succession(func(leader string, _ func() write) { d.Delete(leader) })
		}
	}
	gaps := interleave(s.size(25, 2), deletion(sides[0]), deletion(sides[1]), bareWrite(s))
	floor := compareTimes("The same, against one bare write of a Lease", gaps[0], gaps[2])
	return []row{
		compareTimes("Lease without a holder after the leader's Pod is deleted", gaps[0], gaps[1]),
		floor.wanting(1.0/3, "at most three writes"),
	}
}

// bareWrite returns a function that times one update of a Lease which nobody watches. No handover can be quicker.
func bareWrite(s *scope) func() float64 {
	ns := s.newNamespace()
	leases := ns.Client.CoordinationV1().Leases(ns.Name)
	current, err := leases.Create(s.Context(), &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "bare"}}, metav1.CreateOptions{})
	s.must(err)
	return func() float64 {
		current.Spec.RenewTime = new(metav1.NowMicro())
		return timed(func() {
			current, err = leases.Update(s.Context(), current, metav1.UpdateOptions{})
			s.must(err)
		})
	}
}

func takeover(s *scope) []row {
	gaps := atOnce(s, deploy(s, ours.onSurvivor(), peer.onSurvivor()), func(d deployment) (gaps samples) {
		for range s.size(7, 1) {
			var heal func()
			gaps = append(gaps, d.succession(func(leader string, next func() write) {
				next() // the clock starts at a renewal, and the watch's first event is not one
				heal = d.Cut(leader)
			}))
			heal()
			d.awaitLeader(replicas)
		}
		return gaps
	})
	limit := lease.DefaultTTL.Seconds() + 0.1
	r := compareTimes("Takeover from a leader that is cut off, TTL 15 s", gaps[0], gaps[1])
	r.target = "never above TTL + 0.1 s"
	r.met = slices.Max(gaps[0]) <= limit
	return []row{r}
}

// A write is a version of the Lease, and when the API server's watch delivered it.
type write struct {
	holder string
	seen   time.Time
}

// succession applies a fault to the leader, and returns the seconds from its last write to its successor's first.
// The fault may call next to wait for a write.
func (d deployment) succession(fault func(leader string, next func() write)) float64 {
	watch, err := d.Client.CoordinationV1().Leases(d.Name).Watch(d.s.Context(), metav1.ListOptions{
		FieldSelector:  "metadata.name=" + leaseName,
		TimeoutSeconds: new(int64(cluster.Patience.Seconds())),
	})
	d.s.must(err)
	defer watch.Stop()
	// Events get their time as they arrive, even while the fault is still being applied.
	writes := make(chan write, 1000)
	go func() {
		defer close(writes)
		for event := range watch.ResultChan() {
			if found, ok := event.Object.(*coordinationv1.Lease); ok && found.Spec.HolderIdentity != nil {
				writes <- write{*found.Spec.HolderIdentity, time.Now()}
			}
		}
	}()
	var last write
	next := func() write {
		var open bool
		if last, open = <-writes; !open {
			d.s.Fatalf("the watch of the Lease in %s ended before it showed a successor", d.Name)
		}
		return last
	}

	leader := next().holder
	fault(leader, next)
	for {
		previous := last
		if current := next(); current.holder != leader && current.holder != "" {
			return current.seen.Sub(previous.seen).Seconds()
		}
	}
}
