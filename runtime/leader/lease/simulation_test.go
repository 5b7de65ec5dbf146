package lease_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
	"github.com/xihan-app/xihan-app/runtime/jobs"
	"github.com/xihan-app/xihan-app/runtime/leader"
	"github.com/xihan-app/xihan-app/runtime/leader/lease"
)

var histories = flag.Int("histories", 60, "how many seeded histories TestSimulation runs")

// The phases of a history. After the storm the faults are mild, and stay: the server may be slow, up to 4 s in 15 of
// the shortest TTL, and one replica may be far too slow to lead.
const (
	storm    = time.Minute
	settling = 20 * time.Second
	watched  = 30 * time.Second // for liveness

	shortestTTL, longestTTL = 3 * time.Second, 6 * time.Second
	slowestServer           = shortestTTL * 4 / 15
)

// simulatedJobs each run for up to half of their interval. A stop lets them go on for up to stopGrace.
var simulatedJobs = []jobs.Job{
	{Name: "tick", When: jobs.Every(3 * time.Second)},
	{Name: "long", When: jobs.Every(20 * time.Second)},
	{Name: "once", When: jobs.Every(10 * time.Second), AtMostOnce: true},
}

const (
	stopGrace = 3 * time.Second
	maxUnwind = 2 * longestTTL
)

// A sabotage breaks the protocol on purpose, to show that the checks can fail.
type sabotage struct {
	admit      func(stored, written *testkit.Object)
	exitsLater time.Duration // than its last renewal allows
}

// An outage takes the API server from every replica at once.
type outage struct {
	from, to time.Time
	fate     testkit.Fate
}

// A history runs the real election and scheduler on three replicas.
// The seed fixes each replica's faults; the order of events at one instant is the Go scheduler's.
type history struct {
	api                *testkit.API
	calm, settled, end time.Time
	latency            time.Duration // of every request
	handicap           testkit.Fate  // of the first replica's writes
	outages            []outage
	broken             sabotage

	mu          sync.Mutex
	leaders     int
	token       int64
	vacant      time.Time // since when nobody leads
	terms, late int       // late counts the runs once the history has settled
	covered     int       // lost terms whose work was slow to return, and did not cost the process
	exits       int
	ledgers     []*ledger
	violations  []string
}

func upTo(random *rand.Rand, d time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(d)))
}

func simulate(t *testing.T, seed uint64, broken sabotage) (h *history) {
	synctest.Test(t, func(t *testing.T) {
		h = &history{calm: time.Now().Add(storm), broken: broken}
		for _, job := range simulatedJobs {
			h.ledgers = append(h.ledgers, &ledger{name: job.Name, atMostOnce: job.AtMostOnce, slots: map[time.Time]*slotFate{}})
		}
		h.api = &testkit.API{Admit: func(stored, written *testkit.Object) {
			h.see(stored)
			if broken.admit != nil {
				broken.admit(stored, written)
			}
		}}
		h.settled, h.end = h.calm.Add(settling), h.calm.Add(settling+watched)
		random := rand.New(rand.NewPCG(seed, 3))
		h.latency = []time.Duration{0, 0, upTo(random, slowestServer), slowestServer}[random.IntN(4)]
		slow := upTo(random, 2*longestTTL)
		h.handicap = []testkit.Fate{{}, {}, {Delay: slow}, {ReplyDelay: slow}}[random.IntN(4)]
		for range random.IntN(4) {
			length := upTo(random, 2*longestTTL)
			from := time.Now().Add(upTo(random, storm-length))
			fate := []testkit.Fate{{Lost: true}, {ReplyLost: true}, {Status: 503}, {Status: 429, RetryAfter: 2}}[random.IntN(4)]
			h.outages = append(h.outages, outage{from, from.Add(length), fate})
		}

		ctx, cancel := context.WithDeadline(t.Context(), h.end)
		defer cancel()
		var replicas sync.WaitGroup
		for i := range uint64(3) {
			replicas.Go(func() {
				random := rand.New(rand.NewPCG(seed, i))
				for ctx.Err() == nil {
					h.live(ctx, t, i, random)
				}
			})
		}
		replicas.Wait()
		time.Sleep(time.Minute) // for delayed writes
		h.see(h.api.Get())
		h.checkEnd()
	})
	return h
}

// live runs one process until it is stopped or stuck, or the history ends.
func (h *history) live(ctx context.Context, t *testing.T, replica uint64, random *rand.Rand) {
	time.Sleep(upTo(random, time.Second))
	if life := upTo(random, 40*time.Second); time.Until(h.calm) > life {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, life)
		defer cancel()
	}
	skew := upTo(random, 8*time.Second) - 4*time.Second
	ttl := (shortestTTL + upTo(random, longestTTL-shortestTTL+time.Second)).Truncate(time.Second)
	// Of the processes, some return from a lost term at once, some take long, and some never do.
	lingering := []time.Duration{0, 0, upTo(random, maxUnwind), time.Hour}[random.IntN(4)]
	unwinding := upTo(random, ttl/5)
	exiting := upTo(random, ttl*2/15) + h.broken.exitsLater
	exited := make(chan struct{})
	defer close(exited)
	now, quiet := func() time.Time { return time.Now().Add(skew) }, slog.New(slog.DiscardHandler)
	election, err := lease.New(lease.Options{
		Cluster: h.api.Cluster(h.network(replica, random.Uint64())), Namespace: "ns", Name: "jobs", TTL: ttl, Log: quiet, Now: now,
		App: fmt.Sprint("app-", replica), MaxUnwind: maxUnwind,
		Identity: fmt.Sprint("pod-", replica%2), // two share a name, as two processes in one Pod do
	})
	assert.NoError(t, err)
	linger := func() {
		if !election.Status().Leading && time.Now().Before(h.calm) {
			select {
			case <-time.After(lingering):
			case <-exited:
			}
		}
	}
	list := slices.Clone(simulatedJobs)
	for i, job := range list {
		interval := job.When.Next(time.Unix(0, 0)).Sub(time.Unix(0, 0))
		list[i].Run = h.job(h.ledgers[i], upTo(random, interval/2), func() {
			time.Sleep(unwinding)
			linger()
		})
	}
	scheduler, err := jobs.New(jobs.Options{Log: quiet, Now: now, Election: election}, list...)
	assert.NoError(t, err)
	err = election.Run(ctx, func(ctx context.Context, term leader.Term) {
		h.beginTerm(leader.Token(ctx))
		defer h.endTerm()
		runs, cut := context.WithCancel(term.Context())
		defer cut()
		defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, cut) })()
		var worker sync.WaitGroup
		worker.Go(func() {
			<-ctx.Done()
			cancelled := time.Now()
			linger()
			if time.Since(cancelled) > ttl/5 && !closed(exited) {
				h.count(&h.covered)
			}
		})
		scheduler.Lead(ctx, runs, term)
		worker.Wait()
	})
	if err != nil {
		assert.Positive(t, lingering, "work that returned in time was held to be stuck: %v", err)
		h.count(&h.exits)
		time.Sleep(exiting)
	}
}

func (h *history) count(events *int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	*events++
}

// outageNow returns the fate of every request, if the API server is away.
func (h *history) outageNow() (fate testkit.Fate, away bool) {
	for _, o := range h.outages {
		if time.Now().After(o.from) && time.Now().Before(o.to) {
			return o.fate, true
		}
	}
	return fate, false
}

// network gives one process its faults. Its watches drop events at random, or are forbidden.
func (h *history) network(replica, seed uint64) func(*http.Request) testkit.Fate {
	var (
		mu       sync.Mutex
		random   = rand.New(rand.NewPCG(seed, 0))
		mayWatch = random.IntN(4) > 0
		cutUntil time.Time
	)
	return func(r *http.Request) (fate testkit.Fate) {
		mu.Lock()
		defer mu.Unlock()
		if fate, away := h.outageNow(); away {
			fate.Delay = time.Millisecond
			return fate
		}
		if replica == 0 && r.Method != http.MethodGet {
			fate = h.handicap
		}
		fate.Delay += h.latency + 1 + upTo(random, 20*time.Millisecond)
		silentFrom := time.Now().Add(upTo(random, 30*time.Second))
		fate.Silent = func() bool {
			_, away := h.outageNow()
			return away || time.Now().After(silentFrom) && time.Now().Before(h.calm)
		}
		switch roll := random.IntN(100); {
		case testkit.Verb(r) == "watch" && !mayWatch:
			fate.Status = http.StatusForbidden
		case time.Now().After(h.calm):
		case time.Now().Before(cutUntil) || roll < 4:
			fate.Lost = true
		case roll < 10:
			fate.ReplyLost = true
		case roll < 14:
			fate.Delay = upTo(random, 8*time.Second)
		case roll < 18:
			fate.Status, fate.RetryAfter = []int{403, 409, 410, 429, 500, 503}[random.IntN(6)], random.IntN(3)
		case roll < 21:
			cutUntil = time.Now().Add(upTo(random, 10*time.Second))
		}
		return fate
	}
}

func (h *history) violate(what ...any) { h.violations = append(h.violations, fmt.Sprint(what...)) }

func (h *history) beginTerm(token int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.checkVacancy(time.Now())
	if h.leaders++; h.leaders > 1 {
		h.violate("two leaders at ", time.Now())
	}
	if token <= h.token {
		h.violate("token ", token, " after ", h.token)
	}
	h.terms, h.token = h.terms+1, token
}

func (h *history) endTerm() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.leaders, h.vacant = h.leaders-1, time.Now()
}

func (h *history) checkVacancy(until time.Time) {
	if h.leaders == 0 && min(until.Sub(h.vacant), until.Sub(h.settled)) > 2*longestTTL {
		h.violate("no leader from ", h.vacant, " to ", until)
	}
}

func (h *history) checkEnd() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.checkVacancy(h.end)
	if h.late < 3 {
		h.violate("only ", h.late, " runs once the faults were mild")
	}
	for _, l := range h.ledgers {
		l.close(h.settled)
		h.violations = append(h.violations, l.violations...)
	}
}

func (h *history) job(l *ledger, takes time.Duration, unwind func()) func(context.Context, time.Time) error {
	return func(ctx context.Context, slot time.Time) error {
		h.mu.Lock()
		if l.start(slot); time.Now().After(h.settled) {
			h.late++
		}
		h.mu.Unlock()
		completed := false
		select {
		case <-time.After(takes):
			completed = true
		case <-ctx.Done():
			unwind()
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		l.end(slot, completed)
		return nil
	}
}

func (h *history) see(stored *testkit.Object) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, l := range h.ledgers {
		if stored != nil {
			l.see(stored.Annotations[jobs.RecordNote])
		}
	}
}

func TestSimulation(t *testing.T) {
	var seeds, terms, slots, resumed, covered, exits atomic.Int64
	t.Run("on every core", func(t *testing.T) {
		for core := range runtime.GOMAXPROCS(0) {
			t.Run(fmt.Sprint(core), func(t *testing.T) {
				t.Parallel()
				for seed := seeds.Add(1); seed <= int64(*histories); seed = seeds.Add(1) {
					h := simulate(t, uint64(seed), sabotage{})
					require.Empty(t, h.violations, "seed %d", seed)
					terms.Add(int64(h.terms))
					covered.Add(int64(h.covered))
					exits.Add(int64(h.exits))
					for _, l := range h.ledgers {
						slots.Add(int64(len(l.slots)))
						resumed.Add(int64(l.resumed))
					}
				}
			})
		}
	})
	require.Greater(t, int(terms.Load()), 3**histories, "the faults force changes of leader")
	require.Greater(t, int(resumed.Load()), *histories/4, "the faults interrupt runs")
	require.Positive(t, covered.Load(), "renewals cover slow work")
	require.Positive(t, exits.Load(), "stuck work ends processes")
	t.Logf("%d histories, %d terms, %d slots, %d resumed runs; %d lost terms whose slow work was waited for, %d exits",
		*histories, terms.Load(), slots.Load(), resumed.Load(), covered.Load(), exits.Load())
}

// onTakeover rewrites the job record in the write that begins a term.
func onTakeover(pattern, replacement string) sabotage {
	acquired, text := regexp.MustCompile(`"acquireTime":"[^"]*"`), regexp.MustCompile(pattern)
	return sabotage{admit: func(stored, written *testkit.Object) {
		if record := written.Annotations[jobs.RecordNote]; stored != nil && record != "" && string(acquired.Find(stored.Spec)) != string(acquired.Find(written.Spec)) {
			written.Annotations[jobs.RecordNote] = text.ReplaceAllString(record, replacement)
		}
	}}
}

func TestSimulationFindsABrokenProtocol(t *testing.T) {
	duration := regexp.MustCompile(`"leaseDurationSeconds":\d+`)
	withDuration := func(seconds string) sabotage {
		return sabotage{admit: func(_, written *testkit.Object) {
			written.Spec = duration.ReplaceAll(written.Spec, []byte(`"leaseDurationSeconds":`+seconds))
		}}
	}
	unconditional := sabotage{admit: func(stored, written *testkit.Object) {
		if stored != nil {
			written.ResourceVersion = stored.ResourceVersion
		}
	}}
	for name, broken := range map[string]struct {
		sabotage sabotage
		want     string
	}{
		"writes are unconditional":            {unconditional, "two leaders"},
		"followers wait too little":           {withDuration("1"), "two leaders"},
		"followers wait too long":             {withDuration("600"), "no leader"},
		"followers do not wait for a run":     {withDuration("1"), "runs overlap"},
		"a process outlives its last renewal": {sabotage{exitsLater: time.Second}, "two leaders"},
		"a run outlives its last renewal":     {sabotage{exitsLater: 2 * longestTTL}, "runs overlap"},
		"a cut run counts as done":            {onTakeover(`"state":"(running|interrupted)"`, `"state":"succeeded"`), "never finished"},
		"a finished run counts as cut":        {onTakeover(`"state":"succeeded"`, `"state":"interrupted"`), "started after it was recorded as finished"},
		"a successor forgets the slots":       {onTakeover(`"slot":"[^"]*"`, `"slot":"2000-01-01T00:00:00Z"`), "AtMostOnce repeated"},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(100) {
				if strings.Contains(strings.Join(simulate(t, seed, broken.sabotage).violations, "\n"), broken.want) {
					return
				}
			}
			t.Fatalf("100 histories never showed %s", broken.want)
		})
	}
}
