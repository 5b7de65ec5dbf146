package main

import (
	"fmt"

	"github.com/xihan-app/xihan-app/tests/internal/load"
)

// rollout runs the sides in turn, since the load takes all the CPU there is. Each gets as many rollouts as ours needed.
func rollout(s *scope) []row {
	requests := s.size(1_000_000, 1)
	sides := deploy(s, ours, peer, peerWithPreStop)
	us := sides[0].rollUnderLoad(s.size(5, 1), requests)
	compare := func(measure string, d deployment) row {
		them := d.rollUnderLoad(us.rollouts, 1)
		return row{
			measure: fmt.Sprintf(measure, us.rollouts),
			ours:    us.String(), peer: them.String(), ratio: them.share() / us.share(),
			target: "0 in " + figure(float64(requests)), met: us.Failed == 0,
		}
	}
	return []row{
		compare("Requests lost in %d rollouts", sides[1]),
		compare("Requests lost in %d rollouts, the peer with a 5 s preStop", sides[2]),
	}
}

type losses struct {
	load.Count
	rollouts int
}

func (l losses) share() float64 { return float64(l.Failed) / float64(l.Sent) }
func (l losses) String() string { return figure(float64(l.Failed)) + " in " + figure(float64(l.Sent)) }

// rollUnderLoad replaces every Pod until it has reached both counts. Requests before the first rollout are left out.
func (d deployment) rollUnderLoad(rollouts, requests int) (total losses) {
	traffic := d.StartLoad(app, load.Plan{Path: "/config", Fresh: 4, KeepAlive: 8})
	sent := func(r load.Report) int { return r.Fresh.Sent + r.KeepAlive.Sent }
	before := traffic.Report()
	for total.rollouts < rollouts || sent(traffic.Report())-sent(before) < requests {
		d.Rollout(app)
		total.rollouts++
	}
	after := traffic.Stop()
	if len(before.Errors) > 0 {
		d.s.Fatalf("requests failed before any rollout: %q", before.Errors)
	}
	d.s.Logf("rollout: new connections %+v, keep-alive %+v %q", after.Fresh, after.KeepAlive, after.Errors[:min(3, len(after.Errors))])
	total.Sent, total.Failed = sent(after)-sent(before), after.Fresh.Failed+after.KeepAlive.Failed
	return total
}
