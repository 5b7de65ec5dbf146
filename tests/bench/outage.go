package main

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/xihan-app/xihan-app/runtime/leader/lease"
	"github.com/xihan-app/xihan-app/tests/internal/cluster"
	"github.com/xihan-app/xihan-app/tests/internal/load"
)

func shortOutage(s *scope) []row {
	seconds := []float64{2, 4, 5, 6, 6.75, 7, 7.25, 7.75, 8.25, 9, 10, 12}
	us, them := limits(s, seconds, (*trial).outlasts)
	return []row{{
		measure: "Longest outage of the API server that costs no term, TTL 15 s",
		ours:    duration(us), peer: duration(them), ratio: us / them,
		target: "at least 7 s", met: us >= 7,
	}}
}

// outlasts breaks every request for a while, and reports whether the term lasts.
// The outage begins at the worst moment, which is when a renewal is due. Both sides renew 2 s after a write.
func (t *trial) outlasts(s *scope, length time.Duration) bool {
	var (
		mu               sync.Mutex
		lastWrite, until time.Time
		began            = make(chan struct{})
	)
	stop := t.start(s, func(r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if r.Method == http.MethodPut && until.IsZero() {
			if t.lastRun.Load() != nil && time.Since(lastWrite) > 1900*time.Millisecond {
				until = time.Now().Add(length)
				close(began)
			}
			lastWrite = time.Now()
		}
		if time.Now().Before(until) {
			panic(http.ErrAbortHandler) // which closes the connection
		}
	})
	defer stop()
	select {
	case <-began:
	case <-time.After(cluster.Patience):
		s.Fatalf("no renewal of Lease %s came after a pause", t.lease)
	}
	time.Sleep(length + lease.DefaultTTL)
	return t.inFirstTerm()
}

const longOutageLength = 30 * time.Second

// An aftermath is what outages cost one side.
type aftermath struct {
	untilLeader, untilJob samples
	restarts              int
	requests              losses
}

func longOutage(s *scope) (rows []row) {
	peerThatExits := side{peer: true, values: `environment: {PEER_EXITS_WITH_ITS_TERM: "true"}`}
	outages := s.size(5, 1)
	sides := deploy(s, ours.onSurvivor(), peer.onSurvivor(), peerThatExits.onSurvivor())
	after := atOnce(s, sides, func(d deployment) aftermath { return d.suffer(outages) })
	us, them, exiting := after[0], after[1], after[2]
	rows = []row{
		compareTimes("From the end of a 30 s outage until a job runs", us.untilJob, them.untilJob).wanting(2, "2× shorter"),
		compareTimes("The same until someone leads", us.untilLeader, them.untilLeader),
	}
	compareCosts := func(which string, them aftermath) {
		rows = append(rows, row{
			measure: fmt.Sprintf("Restarts in %d such outages%s", outages, which),
			ours:    fmt.Sprint(us.restarts), peer: fmt.Sprint(them.restarts), ratio: float64(them.restarts) / float64(us.restarts),
		}.wanting(2, "half or less"), row{
			measure: fmt.Sprintf("Requests lost in %d such outages%s", outages, which),
			ours:    us.requests.String(), peer: them.requests.String(), ratio: them.requests.share() / us.requests.share(),
		}.wanting(2, "half or less"))
	}
	compareCosts("", them)
	compareCosts(", the peer exiting with its term", exiting)
	return rows
}

// suffer cuts all the Pods off from the API server that many times, under a light load.
func (d deployment) suffer(outages int) (total aftermath) {
	log := d.Record()
	traffic := d.StartLoad(app, load.Plan{Path: "/config", Fresh: 2, KeepAlive: 2, Pause: 20 * time.Millisecond})
	defer traffic.Stop()
	for range outages {
		before := traffic.Report()
		var heals []func()
		for _, pod := range d.Pods(app) {
			heals = append(heals, d.Cut(pod.Name))
		}
		time.Sleep(longOutageLength)
		ended := time.Now()
		for _, heal := range heals {
			heal()
		}
		total.untilLeader = append(total.untilLeader, log.Await("", "leading", ended).Time.Sub(ended).Seconds())
		total.untilJob = append(total.untilJob, log.Await("", "heartbeat", ended).Time.Sub(ended).Seconds())

		d.awaitLeader(replicas)
		after := traffic.Report()
		total.requests.Sent += after.Fresh.Sent + after.KeepAlive.Sent - before.Fresh.Sent - before.KeepAlive.Sent
		total.requests.Failed += after.Fresh.Failed + after.KeepAlive.Failed - before.Fresh.Failed - before.KeepAlive.Failed
		if restarts := d.restarts(); restarts > 0 {
			total.restarts += restarts
			d.Rollout(app) // or the kubelet's backoff would add to the next outage
			d.awaitLeader(replicas)
		}
	}
	return total
}

func (d deployment) restarts() (count int) {
	for _, pod := range d.Pods(app) {
		count += int(pod.Status.ContainerStatuses[0].RestartCount)
	}
	return count
}
