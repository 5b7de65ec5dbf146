package lease_test

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
	"github.com/xihan-app/xihan-app/runtime/leader"
	"github.com/xihan-app/xihan-app/runtime/leader/lease"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	ttl     = lease.DefaultTTL
	renewal = 2 * time.Second
	instant = time.Millisecond
)

var pass = testkit.Pass

type candidate struct {
	*lease.Election
	link    testkit.Link
	log     testkit.Journal
	stop    func()
	result  error
	problem atomic.Pointer[error] // the last report
	working atomic.Bool
	terms   atomic.Int32
	term    atomic.Pointer[leader.Term]
	linger  atomic.Int64 // how long its work takes to return once cancelled
}

func stand(t *testing.T, api *testkit.API, name string, change ...func(*candidate, *lease.Options)) *candidate {
	c := &candidate{}
	options := lease.Options{Cluster: api.Cluster(c.link.Network), Namespace: "ns", Name: "jobs", Identity: name, Log: c.log.Logger()}
	options.Report = func(err error) {
		if c.problem.Store(&err); err != nil {
			options.Log.Warn("election failing", "error", err)
		}
	}
	for _, apply := range change {
		apply(c, &options)
	}
	var err error
	c.Election, err = lease.New(options)
	require.NoError(t, err)
	c.stop = testkit.Background(t, func(ctx context.Context) {
		c.result = c.Run(ctx, func(ctx context.Context, term leader.Term) {
			c.terms.Add(1)
			c.term.Store(&term)
			c.working.Store(true)
			<-ctx.Done()
			time.Sleep(time.Duration(c.linger.Load()))
			c.working.Store(false)
		})
	})
	pass(instant)
	return c
}

func spec(t *testing.T, api *testkit.API) (spec coordinationv1.LeaseSpec) {
	require.NoError(t, json.Unmarshal(api.Get().Spec, &spec))
	return spec
}

func onVerb(verb string, fate testkit.Fate) func(*http.Request) testkit.Fate {
	return func(r *http.Request) testkit.Fate {
		if testkit.Verb(r) == verb {
			return fate
		}
		return testkit.Fate{}
	}
}

// pair starts a leader and a follower.
func pair(t *testing.T, test func(t *testing.T, api *testkit.API, a, b *candidate)) {
	synctest.Test(t, func(t *testing.T) {
		api := &testkit.API{}
		a, b := stand(t, api, "a"), stand(t, api, "b")
		require.True(t, a.Status().Leading)
		require.Equal(t, leader.Status{Election: "KubernetesLeaderElection", Holder: "a"}, b.Status())
		test(t, api, a, b)
	})
}

func TestReleaseHandsOverAtOnce(t *testing.T) {
	pair(t, func(t *testing.T, api *testkit.API, a, b *candidate) {
		a.stop()
		synctest.Wait()
		assert.True(t, b.Status().Leading)
		assert.EqualValues(t, 1, *spec(t, api).LeaseTransitions)
		b.stop()
		assert.Empty(t, *spec(t, api).HolderIdentity)
	})
}

func TestIdleLoadIsOneRenewalEveryTwoSeconds(t *testing.T) {
	pair(t, func(t *testing.T, _ *testkit.API, a, b *candidate) {
		pass(4 * time.Minute)
		assert.Equal(t, []int{120, 2, 1}, []int{a.link.Count("update"), a.link.Count("get"), a.link.Count("watch")})
		assert.Equal(t, []int{0, 1, 1}, []int{b.link.Count("update"), b.link.Count("get"), b.link.Count("watch")})
	})
}

func TestPollsWhereWatchIsForbidden(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &testkit.API{}
		forbid := func(c *candidate, _ *lease.Options) { c.link.Set(onVerb("watch", testkit.Fate{Status: 403})) }
		a, b := stand(t, api, "a", forbid), stand(t, api, "b", forbid)
		pass(time.Minute + time.Second/2)
		a.stop()
		pass(lease.DefaultPoll)
		assert.True(t, b.Status().Leading)
		assert.Equal(t, 1, b.link.Count("watch"))
		assert.Empty(t, b.log.Lines("WARN"))
	})
}

func TestCutOffLeaderStopsBeforeItsSuccessorStarts(t *testing.T) {
	pair(t, func(t *testing.T, _ *testkit.API, a, b *candidate) {
		a.link.Always(testkit.Fate{Lost: true})
		pass(ttl*2/3 - 10*instant)
		assert.True(t, a.working.Load())
		pass(10 * instant)
		assert.False(t, a.working.Load())
		assert.False(t, a.Status().Leading)
		pass(ttl/3 - 10*instant)
		assert.False(t, b.Status().Leading)
		pass(10 * instant)
		assert.True(t, b.Status().Leading)
	})
}

func TestTermCountsFromWhenTheRenewalWasSent(t *testing.T) {
	pair(t, func(t *testing.T, _ *testkit.API, a, _ *candidate) {
		a.link.Always(testkit.Fate{Delay: time.Second})
		pass(renewal)
		a.link.Always(testkit.Fate{Lost: true})
		pass(ttl*2/3 - 10*instant)
		assert.True(t, a.working.Load())
		pass(10 * instant)
		assert.False(t, a.working.Load())
	})
}

func TestRenewsUntilTheWorkReturns(t *testing.T) {
	pair(t, func(t *testing.T, _ *testkit.API, a, b *candidate) {
		a.linger.Store(int64(4 * ttl))
		go a.stop()
		pass(4*ttl - instant)
		assert.True(t, a.Status().Leading)
		assert.False(t, b.Status().Leading)
		pass(instant)
		assert.True(t, b.Status().Leading)
	})
}

func TestOverwrittenLeaderStopsAndKeepsItsSuccessor(t *testing.T) {
	for _, name := range []string{"intruder", "a"} {
		pair(t, func(t *testing.T, api *testkit.API, a, _ *candidate) {
			object := api.Get()
			object.Spec = []byte(`{"holderIdentity":"` + name + `","leaseDurationSeconds":15,"acquireTime":"2020-01-01T00:00:00.000000Z"}`)
			api.Set(object)
			synctest.Wait()
			assert.False(t, a.working.Load())
			a.stop()
			assert.JSONEq(t, string(object.Spec), string(api.Get().Spec))
		})
	}
}

func TestDeletedLeaseIsWaitedOut(t *testing.T) {
	pair(t, func(t *testing.T, api *testkit.API, a, b *candidate) {
		a.link.Always(testkit.Fate{Lost: true})
		api.Set(nil)
		pass(ttl - instant)
		assert.False(t, b.Status().Leading)
		pass(instant)
		assert.True(t, b.Status().Leading)
	})
}

func TestLeaderStopsWhenItsLeaseIsDeletedAndStandsAgain(t *testing.T) {
	pair(t, func(t *testing.T, api *testkit.API, a, _ *candidate) {
		api.Set(nil)
		pass(instant)
		assert.EqualValues(t, 2, a.terms.Load())
	})
}

func TestOthersMetadataIsKeptAndDoesNotDelayATakeover(t *testing.T) {
	pair(t, func(t *testing.T, api *testkit.API, a, b *candidate) {
		label := func(value string) {
			object := api.Get()
			object.Labels, object.Annotations = map[string]string{"team": value}, map[string]string{"note": value}
			api.Set(object)
		}
		label("x")
		pass(ttl)
		assert.EqualValues(t, 1, a.terms.Load())
		assert.Equal(t, "x", api.Get().Labels["team"])
		a.link.Always(testkit.Fate{Lost: true})
		pass(ttl - time.Second)
		label("y")
		pass(time.Second)
		assert.True(t, b.Status().Leading)
		assert.Equal(t, "y", api.Get().Annotations["note"])
	})
}

func TestLostReplyKeepsTheTermAndTheRelease(t *testing.T) {
	for _, after := range []time.Duration{0, 2 * ttl} {
		pair(t, func(t *testing.T, _ *testkit.API, a, b *candidate) {
			a.link.Set(onVerb("update", testkit.Fate{ReplyLost: true}))
			pass(renewal)
			a.link.Set(nil)
			pass(after)
			assert.True(t, a.Status().Leading)
			assert.EqualValues(t, 1, a.terms.Load())
			a.stop()
			synctest.Wait()
			assert.True(t, b.Status().Leading)
		})
	}
}

func TestLeadsAgainAfterAnOutage(t *testing.T) {
	for name, fate := range map[string]testkit.Fate{"away": {Lost: true}, "429": {Status: 429}, "500": {Status: 500}, "410": {Status: 410}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a := stand(t, &testkit.API{}, "a", func(c *candidate, _ *lease.Options) { c.link.Always(fate) })
				for range 2 { // at the start, then in a term
					a.link.Always(fate)
					pass(20 * time.Second)
					assert.False(t, a.Status().Leading)
					a.link.Set(nil)
					pass(ttl)
					assert.True(t, a.Status().Leading)
				}
				assert.Less(t, a.link.Count("get")+a.link.Count("update"), 60, "no hot loop")
			})
		})
	}
}

func TestEndedWatchIsReopened(t *testing.T) {
	pair(t, func(t *testing.T, api *testkit.API, a, b *candidate) {
		api.Expire()
		pass(2 * time.Second)
		a.stop()
		synctest.Wait()
		assert.True(t, b.Status().Leading)
	})
}

func TestSilentWatchStealsNothing(t *testing.T) {
	pair(t, func(t *testing.T, _ *testkit.API, a, b *candidate) {
		b.link.Always(testkit.Fate{Silent: func() bool { return true }})
		pass(10 * ttl)
		assert.Zero(t, b.terms.Load())
		assert.Greater(t, b.link.Count("watch"), 5)
		a.stop()
		pass(ttl)
		assert.True(t, b.Status().Leading)
	})
}

func TestHonoursTheRecordsDurationWhateverTheClocks(t *testing.T) {
	for _, skew := range []time.Duration{-10 * time.Minute, 10 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			api := &testkit.API{}
			a := stand(t, api, "a", func(_ *candidate, o *lease.Options) {
				o.TTL, o.Now = 30*time.Second, func() time.Time { return time.Now().Add(skew) }
			})
			b := stand(t, api, "b", func(_ *candidate, o *lease.Options) { o.TTL = 10 * time.Second })
			a.link.Always(testkit.Fate{Lost: true})
			pass(29 * time.Second)
			assert.False(t, b.Status().Leading)
			pass(time.Second)
			assert.True(t, b.Status().Leading)
		})
	}
}

func TestSecondProcessInThePodDoesNotLead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, file := &testkit.API{}, filepath.Join(t.TempDir(), "lock")
		locked := func(_ *candidate, o *lease.Options) { o.LockFile = file }
		first, second := stand(t, api, "a", locked), stand(t, api, "a", locked)
		pass(10 * ttl)
		assert.True(t, first.Status().Leading)
		assert.Zero(t, second.terms.Load())
	})
}

func TestRestartedContainerTakesItsLeaseBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, file := &testkit.API{}, filepath.Join(t.TempDir(), "lock")
		locked := func(_ *candidate, o *lease.Options) { o.LockFile = file }
		first := stand(t, api, "a", locked)
		// A crash leaves the Lease and the file as they are.
		left, err := os.ReadFile(file)
		require.NoError(t, err)
		first.link.Always(testkit.Fate{Lost: true})
		first.stop()
		require.NoError(t, os.WriteFile(file, left, 0o600))

		assert.False(t, stand(t, api, "a").Status().Leading, "without proof")
		assert.True(t, stand(t, api, "a", locked).Status().Leading)
		assert.Zero(t, *spec(t, api).LeaseTransitions)
	})
}

func TestRotatedTokenIsPickedUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "token")
		rotate := func(c *candidate, token string) {
			require.NoError(t, os.WriteFile(file, []byte(token), 0o600))
			c.link.Set(func(r *http.Request) testkit.Fate {
				if r.Header.Get("Authorization") != "Bearer "+token {
					return testkit.Fate{Status: 401}
				}
				return testkit.Fate{}
			})
		}
		a := stand(t, &testkit.API{}, "a", func(c *candidate, o *lease.Options) {
			o.Cluster.BearerTokenFile = file
			rotate(c, "token-one")
		})
		rotate(a, "token-two")
		pass(4 * ttl)
		assert.True(t, a.Status().Leading)
		assert.EqualValues(t, 1, a.terms.Load())
		assert.Empty(t, a.log.Lines("token-"))
	})
}
