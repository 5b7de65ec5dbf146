package lease_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"sync"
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

// A history runs the real election and scheduler on three replicas: a minute of faults, then a calm.
// The seed fixes each replica's faults; the order of events at one instant is the Go scheduler's.
type history struct {
	api  *testkit.API
	calm time.Time

	mu          sync.Mutex
	leaders     int
	terms, late int // late counts the runs in the calm
	slots       map[time.Time]bool
	violations  []string
}

func simulate(t *testing.T, seed uint64, sabotage func(stored, written *testkit.Object)) (h *history) {
	synctest.Test(t, func(t *testing.T) {
		h = &history{api: &testkit.API{Admit: sabotage}, calm: time.Now().Add(time.Minute), slots: map[time.Time]bool{}}
		ctx, cancel := context.WithDeadline(t.Context(), h.calm.Add(35*time.Second))
		defer cancel()
		var replicas sync.WaitGroup
		for i := range uint64(3) {
			replicas.Go(func() {
				random := rand.New(rand.NewPCG(seed, i))
				for ctx.Err() == nil {
					// Two replicas share a name, as two processes in one Pod do.
					h.live(ctx, t, fmt.Sprint("pod-", i%2), random)
				}
			})
		}
		replicas.Wait()
		time.Sleep(time.Minute) // for delayed writes
	})
	return h
}

// live runs one process until it is stopped or the history ends.
func (h *history) live(ctx context.Context, t *testing.T, name string, random *rand.Rand) {
	upTo := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))) }
	time.Sleep(upTo(time.Second))
	if life := upTo(40 * time.Second); time.Until(h.calm) > life {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, life)
		defer cancel()
	}
	skew, ttl := upTo(8*time.Second)-4*time.Second, time.Duration(3+random.IntN(4))*time.Second
	jobTime, unwinding := upTo(1500*time.Millisecond), upTo(ttl/3)
	now, quiet := func() time.Time { return time.Now().Add(skew) }, slog.New(slog.DiscardHandler)
	election, err := lease.New(lease.Options{
		Cluster: h.api.Cluster(h.network(random.Uint64())), Namespace: "ns", Name: "jobs", Identity: name, TTL: ttl, Log: quiet, Now: now,
	})
	assert.NoError(t, err)
	scheduler, err := jobs.New(jobs.Options{Log: quiet, Now: now}, jobs.Job{
		Name: "tick", When: jobs.Every(time.Second),
		Run: func(ctx context.Context, slot time.Time) error {
			h.started(slot)
			select {
			case <-time.After(jobTime):
			case <-ctx.Done():
				time.Sleep(unwinding)
			}
			return nil
		},
	})
	assert.NoError(t, err)
	assert.NoError(t, election.Run(ctx, func(ctx context.Context, term leader.Term) {
		h.leading(+1)
		defer h.leading(-1)
		scheduler.Lead(ctx, term.Context(), term)
	}))
}

// network gives one process its faults. Its watches drop events at random, or are forbidden.
func (h *history) network(seed uint64) func(*http.Request) testkit.Fate {
	var (
		mu       sync.Mutex
		random   = rand.New(rand.NewPCG(seed, 0))
		mayWatch = random.IntN(4) > 0
		cutUntil time.Time
	)
	return func(r *http.Request) (fate testkit.Fate) {
		mu.Lock()
		defer mu.Unlock()
		fate.Delay = time.Duration(1 + random.Int64N(int64(20*time.Millisecond)))
		silentFrom := time.Now().Add(time.Duration(random.Int64N(int64(30 * time.Second))))
		fate.Silent = func() bool { return time.Now().After(silentFrom) && time.Now().Before(h.calm) }
		switch roll := random.IntN(100); {
		case testkit.Verb(r) == "watch" && !mayWatch:
			fate.Status = http.StatusForbidden
		case time.Now().After(h.calm):
		case time.Now().Before(cutUntil) || roll < 4:
			fate.Lost = true
		case roll < 10:
			fate.ReplyLost = true
		case roll < 14:
			fate.Delay = time.Duration(random.Int64N(int64(8 * time.Second)))
		case roll < 18:
			fate.Status = []int{429, 500, 503, 410}[random.IntN(4)]
		case roll < 21:
			cutUntil = time.Now().Add(time.Duration(random.Int64N(int64(10 * time.Second))))
		}
		return fate
	}
}

func (h *history) leading(change int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.terms += max(change, 0)
	if h.leaders += change; h.leaders > 1 {
		h.violations = append(h.violations, fmt.Sprint("two leaders at ", time.Now()))
	}
}

func (h *history) started(slot time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.slots[slot] {
		h.violations = append(h.violations, fmt.Sprint("repeated slot ", slot))
	}
	h.slots[slot] = true
	if time.Now().After(h.calm) {
		h.late++
	}
}

func TestSimulation(t *testing.T) {
	terms, runs := 0, 0
	for seed := range uint64(*histories) {
		h := simulate(t, seed, nil)
		require.Empty(t, h.violations, "seed %d", seed)
		require.GreaterOrEqual(t, h.late, 5, "seed %d: jobs run again once the faults end", seed)
		terms, runs = terms+h.terms, runs+len(h.slots)
	}
	require.Greater(t, terms, 3**histories, "the faults force changes of leader")
	t.Logf("%d histories, %d terms, %d runs: no two leaders, no repeated slot", *histories, terms, runs)
}

func TestSimulationFindsABrokenProtocol(t *testing.T) {
	duration := regexp.MustCompile(`"leaseDurationSeconds":\d+`)
	for name, broken := range map[string]struct {
		sabotage func(stored, written *testkit.Object)
		want     string
	}{
		"writes are unconditional": {func(stored, written *testkit.Object) {
			if stored != nil {
				written.ResourceVersion = stored.ResourceVersion
			}
		}, "two leaders"},
		"followers wait too little": {func(_, written *testkit.Object) {
			written.Spec = duration.ReplaceAll(written.Spec, []byte(`"leaseDurationSeconds":1`))
		}, "two leaders"},
		"claims are forgotten": {func(stored, written *testkit.Object) {
			if stored != nil && stored.Annotations != nil {
				written.Annotations = stored.Annotations
			}
		}, "repeated slot"},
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
