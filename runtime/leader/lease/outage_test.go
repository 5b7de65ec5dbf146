package lease_test

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
	"github.com/xihan-app/xihan-app/runtime/leader/lease"
)

// healthy is a link with the latency of a real one.
var healthy = testkit.Fate{Delay: 20 * time.Millisecond}

// outages are the ways in which an API server can be away. Each lasts from start for as long as it is in force.
var outages = map[string]func(start time.Time) testkit.Fate{
	"no answer":      func(time.Time) testkit.Fate { return testkit.Fate{Lost: true} },
	"lost replies":   func(time.Time) testkit.Fate { return testkit.Fate{ReplyLost: true} },
	"errors":         func(time.Time) testkit.Fate { return testkit.Fate{Status: 503} },
	"Retry-After: 1": func(time.Time) testkit.Fate { return testkit.Fate{Status: 429, RetryAfter: 1} },
	"Retry-After: 5": func(time.Time) testkit.Fate { return testkit.Fate{Status: 429, RetryAfter: 5} },
	"a restart": func(start time.Time) testkit.Fate {
		switch elapsed := time.Since(start); {
		case elapsed < time.Second:
			return testkit.Fate{Status: 429, RetryAfter: 5}
		case elapsed < 4*time.Second:
			return testkit.Fate{Status: 502}
		default:
			return testkit.Fate{Lost: true}
		}
	},
}

// away takes the API server from the candidates for a while.
func away(length time.Duration, outage func(time.Time) testkit.Fate, all ...*candidate) {
	start := time.Now()
	for _, c := range all {
		c.link.Set(func(*http.Request) testkit.Fate { return outage(start) })
	}
	pass(length)
	for _, c := range all {
		c.link.Always(healthy)
	}
}

func TestOutageOfUpToSevenSecondsCostsNoTerm(t *testing.T) {
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			for _, length := range []time.Duration{5 * time.Second, 7 * time.Second} {
				for moment := time.Duration(0); moment < 5*time.Second; moment += 333 * time.Millisecond {
					pair(t, func(t *testing.T, _ *testkit.API, a, b *candidate) {
						pass(moment)
						away(length, outage, a, b)
						pass(ttl)
						require.True(t, leads(a) && a.terms.Load() == 1, "an outage of %s, %s into the term, ended it", length, moment)
						require.NoError(t, *a.problem.Load())
					})
				}
			}
		})
	}
}

func TestLongTTLBearsASlowServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := stand(t, &testkit.API{}, "a", func(_ *candidate, o *lease.Options) { o.TTL = 75 * time.Second })
		a.link.Always(testkit.Fate{Delay: 20 * time.Second})
		for _, value := range []string{"running", "succeeded"} {
			pass(10 * time.Minute)
			require.NoError(t, a.note(t, "xihan.jobs", value))
		}
		assert.True(t, leads(a))
		assert.EqualValues(t, 1, a.terms.Load())
	})
}

func TestLeaseIsRenewedWhileTheWorkOfALostTermReturns(t *testing.T) {
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			pair(t, func(t *testing.T, _ *testkit.API, a, b *candidate) {
				a.linger.Store(int64(2 * ttl))
				a.link.Always(testkit.Fate{Lost: true})
				pass(9 * time.Second)
				away(2*time.Second, outage, a)
				require.False(t, a.Status().Leading)
				for leads(a) {
					require.Zero(t, b.terms.Load(), "a successor started beside the work")
					require.False(t, a.Status().Leading, "a lost term stays lost")
					pass(100 * time.Millisecond)
				}
				pass(time.Second)
				assert.True(t, leads(b))
				a.stop()
				assert.NoError(t, a.result)
			})
		})
	}
}

func TestWorkOfALostTermIsStuck(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(*testkit.API, *candidate)
		after     time.Duration // the end of the term
	}{
		"once it has had MaxUnwind": {func(*testkit.API, *candidate) {}, time.Minute},
		"once the Lease is deleted": {func(api *testkit.API, _ *candidate) { api.Set(nil) }, 20 * time.Second},
		"once the renewals fail again": {func(_ *testkit.API, a *candidate) {
			require.NoError(t, *a.problem.Load())
			a.link.Always(testkit.Fate{Lost: true})
		}, 32 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			pair(t, func(t *testing.T, api *testkit.API, a, b *candidate) {
				a.linger.Store(int64(time.Hour))
				a.link.Always(testkit.Fate{Status: 503})
				<-(*a.term.Load()).Context().Done()
				ended := time.Now()
				pass(750 * time.Millisecond)
				a.link.Set(nil)
				pass(20*time.Second - time.Since(ended))
				c.meanwhile(api, a)
				a.stop()
				assert.ErrorIs(t, a.result, lease.ErrStuck)
				assert.Equal(t, c.after, time.Since(ended))
				pass(2*time.Second - instant)
				assert.False(t, leads(b), "the process has two seconds in which to exit")
				pass(time.Hour)
			})
		})
	}
}
