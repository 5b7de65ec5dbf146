package lease_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
	"github.com/xihan-app/xihan-app/runtime/leader/lease"
)

type network = func(*http.Request) testkit.Fate

func over(n network) func(*candidate, *lease.Options) {
	return func(c *candidate, _ *lease.Options) { c.link.Set(n) }
}

func always(fate testkit.Fate) network { return func(*http.Request) testkit.Fate { return fate } }

func onWrites(fate testkit.Fate) network {
	return func(r *http.Request) testkit.Fate {
		if r.Method == http.MethodGet {
			return testkit.Fate{}
		}
		return fate
	}
}

func crowd(t *testing.T, api *testkit.API, size int, n network) (all []*candidate) {
	for i := range size {
		all = append(all, stand(t, api, fmt.Sprint("pod-", i), over(n)))
	}
	return all
}

func requests(all []*candidate) (sum int) {
	for _, c := range all {
		sum += c.link.Count("get") + c.link.Count("watch") + c.link.Count("create") + c.link.Count("update")
	}
	return sum
}

func leads(c *candidate) bool { return c.working.Load() }

func TestTermLastsOnASlowServer(t *testing.T) {
	for name, fate := range map[string]testkit.Fate{
		"requests take 2.6 s": {Delay: 2600 * time.Millisecond},
		"requests take 4 s":   {Delay: 4 * time.Second},
		"replies take 4 s":    {ReplyDelay: 4 * time.Second},
	} {
		t.Run(name+" from the start", func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a := stand(t, &testkit.API{}, "a", over(always(fate)))
				pass(10 * time.Minute)
				assert.True(t, leads(a))
				assert.EqualValues(t, 1, a.terms.Load())
			})
		})
		t.Run(name+" all of a sudden", func(t *testing.T) {
			pair(t, func(t *testing.T, _ *testkit.API, a, b *candidate) {
				a.link.Always(fate)
				b.link.Always(fate)
				for i := range 60 {
					pass(time.Duration(i) * 100 * time.Millisecond)
					require.NoError(t, a.note(t, "xihan.count", fmt.Sprint(i)))
				}
				assert.EqualValues(t, 1, a.terms.Load())
				assert.Empty(t, a.log.Lines("WARN"))
			})
		})
	}
}

func TestTermOutlastsOneRenewalThatHangs(t *testing.T) {
	pair(t, func(t *testing.T, _ *testkit.API, a, _ *candidate) {
		a.link.Always(testkit.Fate{Lost: true})
		pass(renewal)
		a.link.Set(nil)
		pass(ttl)
		assert.True(t, leads(a))
		assert.EqualValues(t, 1, a.terms.Load())
	})
}

func TestSlowReplicaDoesNotKeepOthersFromLeading(t *testing.T) {
	fates := map[string]testkit.Fate{"its replies are lost": {ReplyLost: true}}
	for _, seconds := range []time.Duration{3, 5, 9, 14, 16, 60} {
		fates[fmt.Sprint("its writes take ", seconds*time.Second)] = testkit.Fate{Delay: seconds * time.Second}
		fates[fmt.Sprint("its replies take ", seconds*time.Second)] = testkit.Fate{ReplyDelay: seconds * time.Second}
	}
	for name, fate := range fates {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				api := &testkit.API{}
				slow := stand(t, api, "slow", over(onWrites(fate)))
				pass(fate.Delay)
				require.Equal(t, "slow", *spec(t, api).HolderIdentity)
				all := append(crowd(t, api, 19, always(testkit.Fate{Delay: 20 * instant})), slow)
				pass(ttl + time.Second)
				for range 60 {
					require.True(t, slices.ContainsFunc(all, leads))
					pass(time.Second)
				}
				pass(time.Minute) // for late writes
			})
		})
	}
}

func TestLoneReplicaLeadsSoonAfterItsWinningReplyIsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := stand(t, &testkit.API{}, "a", over(onWrites(testkit.Fate{ReplyLost: true})))
		a.link.Set(nil)
		pass(ttl * 2 / 3)
		assert.True(t, leads(a))
	})
}

func TestLastingFailureBacksOffAndIsReported(t *testing.T) {
	for name, test := range map[string]struct {
		network   network
		perSecond float64 // from 20 replicas
	}{
		"429 with Retry-After": {always(testkit.Fate{Status: 429, RetryAfter: 10}), 2},
		"503":                  {always(testkit.Fate{Status: 503}), 4},
		"500 on writes":        {onWrites(testkit.Fate{Status: 500}), 4},
		"409 on writes":        {onWrites(testkit.Fate{Status: 409}), 11},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				all := crowd(t, &testkit.API{}, 20, nil)
				fate := func(r *http.Request) testkit.Fate {
					fate := test.network(r)
					fate.Delay = 50 * instant
					return fate
				}
				for _, c := range all {
					c.link.Set(fate)
				}
				pass(time.Minute)
				began, busy := requests(all), 0
				for range 200 {
					before := requests(all)
					if pass(time.Second); requests(all) > before {
						busy++
					}
				}
				assert.LessOrEqual(t, float64(requests(all)-began)/200, test.perSecond)
				assert.Greater(t, busy, 100, "jitter spreads the requests over most seconds")
				for _, c := range all {
					assert.Error(t, *c.problem.Load())
					c.link.Set(nil)
				}
				pass(ttl)
				assert.True(t, slices.ContainsFunc(all, leads))
				pass(ttl)
				for _, c := range all {
					assert.NoError(t, *c.problem.Load())
				}
			})
		})
	}
}

func TestLeaderObeysRetryAfter(t *testing.T) {
	pair(t, func(t *testing.T, _ *testkit.API, a, _ *candidate) {
		a.link.Always(testkit.Fate{Status: 429, RetryAfter: 3})
		pass(renewal)
		a.link.Set(nil)
		pass(3*time.Second - 10*instant)
		assert.Equal(t, 1, a.link.Count("update"))
		pass(ttl)
		assert.True(t, leads(a))
		assert.EqualValues(t, 1, a.terms.Load())
	})
}

func TestStuckLeaderGivesUpWellBeforeItsSuccessorStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &testkit.API{}
		a, b := stand(t, api, "a"), stand(t, api, "b")
		a.linger.Store(int64(time.Hour))
		a.link.Always(testkit.Fate{Lost: true})
		a.stop()
		assert.ErrorIs(t, a.result, lease.ErrStuck)
		pass(2*time.Second - instant)
		assert.False(t, leads(b), "the process has two seconds in which to exit")
		pass(time.Hour)
	})
}

func TestLockFileSpeaksOnlyForItsOwnPod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, here, there := &testkit.API{}, filepath.Join(t.TempDir(), "lock"), filepath.Join(t.TempDir(), "lock")
		a := stand(t, api, "a", func(_ *candidate, o *lease.Options) { o.LockFile = here })
		// Another node sees the file's text, and not its lock.
		text, err := os.ReadFile(here)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(there, text, 0o600))
		b := stand(t, api, "b", func(_ *candidate, o *lease.Options) { o.LockFile = there })
		pass(2 * ttl)
		assert.True(t, leads(a))
		assert.Zero(t, b.terms.Load())
	})
}

// denying refuses every write that has an annotation.
func denying(status int) *testkit.API {
	return &testkit.API{Deny: func(written *testkit.Object) int {
		if len(written.Annotations) == 0 {
			return 0
		}
		return status
	}}
}

func TestRefusedNoteDoesNotEndTheTerm(t *testing.T) {
	for _, status := range []int{400, 403, 413, 422} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a := stand(t, denying(status), "a")
				for range 24 {
					err := a.note(t, "xihan.jobs", "{}")
					require.ErrorContains(t, err, "the policy denied")
					require.NotContains(t, err.Error(), "Role")
					pass(5 * time.Second)
				}
				assert.True(t, leads(a))
				assert.EqualValues(t, 1, a.terms.Load())
				assert.Empty(t, a.log.Lines("Role"))
			})
		})
	}
}

func TestNoteThatKeepsFailingDoesNotEndTheTerm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := stand(t, denying(500), "a")
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		go func() { _ = (*a.term.Load()).Swap(ctx, nil, map[string]string{"xihan.jobs": "{}"}) }()
		for range 100 {
			pass(time.Second)
			require.ErrorContains(t, *a.problem.Load(), "the policy denied")
		}
		pass(time.Minute)
		assert.NoError(t, *a.problem.Load(), "its caller has given up")
		assert.EqualValues(t, 1, a.terms.Load())
	})
}

func TestPolicyThatRefusesTheLeaseIsNotTakenForAMissingRole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := stand(t, &testkit.API{Deny: func(*testkit.Object) int { return 403 }}, "a")
		assert.EqualError(t, *a.problem.Load(), "API server answered 403: the policy denied the request")
	})
}
