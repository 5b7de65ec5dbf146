package xihan_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
	"github.com/xihan-app/xihan-app/runtime/jobs"
	"github.com/xihan-app/xihan-app/runtime/leader"
	"github.com/xihan-app/xihan-app/runtime/leader/lease"
	"github.com/xihan-app/xihan-app/runtime/lifecycle"
	"github.com/xihan-app/xihan-app/runtime/xihan"
)

func TestLeaderWorkInAPodNeedsALease(t *testing.T) {
	for want, env := range map[string][]string{
		"set the chart's leader.enabled": inPod,
		"XIHAN_POD_NAME is not set":      append(withLease[:4:4], "XIHAN_POD_NAME="),
		"POD_NAMESPACE is not set":       append(withLease[:4:4], "POD_NAMESPACE="),
	} {
		withApp(t, env, func(t *testing.T, h *harness) {
			h.Add(h.feature("a"))
			h.Lead("relay", untilCancelled)
			h.start()
			assert.ErrorContains(t, h.err, want)
			assert.ErrorContains(t, h.err, "XiHan__Scheduling__AllowInProcessElection")
			assert.Empty(t, h.log.Lines("feature"))
		})
	}
}

func TestChoiceOfElection(t *testing.T) {
	for _, test := range []struct {
		env  []string
		want leader.Status
	}{
		{withLease, leader.Status{Election: "KubernetesLeaderElection", Holder: "pod", Leading: true}},
		{append(withLease[:4:4], "KUBERNETES_SERVICE_HOST="), leader.Status{Election: "InMemoryLeaderElection", Holder: "pod", Leading: true}},
		{append(inPod[:3:3], "XiHan__Scheduling__AllowInProcessElection=true"), leader.Status{Election: "InMemoryLeaderElection", Holder: "pod", Leading: true}},
		{inPod, leader.Status{Election: "InMemoryLeaderElection"}},
	} {
		withApp(t, test.env, func(t *testing.T, h *harness) {
			h.start()
			assert.Equal(t, test.want, h.Leadership())
		})
	}
}

func TestMissingRoleIsOneLineAndDegraded(t *testing.T) {
	withApp(t, withLease, func(t *testing.T, h *harness) {
		h.link.Always(testkit.Fate{Status: 403})
		h.start()
		pass(time.Minute)
		assert.Equal(t, lifecycle.Degraded, h.State())
		require.Len(t, h.log.Lines("WARN msg=unhealthy"), 1)
		assert.Contains(t, h.log.Lines("WARN msg=unhealthy")[0], "needs a Role with get and update on Lease jobs")
		h.link.Set(nil)
		pass(8 * time.Second)
		assert.Equal(t, lifecycle.Ready, h.State())
	})
}

func TestAppOutlivesALostLease(t *testing.T) {
	withApp(t, withLease, func(t *testing.T, h *harness) {
		h.Lead("relay", func(ctx context.Context) error {
			h.log.Add("> leads")
			<-ctx.Done()
			return errors.New("connection closed")
		})
		h.start()
		h.link.Always(testkit.Fate{Lost: true})
		pass(20 * time.Second)
		assert.Equal(t, 200, h.Get("/health/ready").Status)
		h.link.Set(nil)
		pass(lease.DefaultTTL)
		assert.Len(t, h.notes(), 2)
		assert.Equal(t, lifecycle.Ready, h.State())
	})
}

func TestRunReturnsWithinTheTTLWhenWorkIgnoresALostLease(t *testing.T) {
	withApp(t, withLease, func(t *testing.T, h *harness) {
		h.Lead("deaf", hang)
		h.start()
		h.link.Always(testkit.Fate{Lost: true})
		<-h.exited
		assert.ErrorIs(t, h.err, lease.ErrStuck)
		assert.Equal(t, lease.DefaultTTL-2*time.Second, h.exitAt.Sub(h.signalAt))
	})
}

func TestFailedReleaseDelaysNothing(t *testing.T) {
	withApp(t, withLease, func(t *testing.T, h *harness) {
		h.start()
		h.link.Always(testkit.Fate{Lost: true})
		assert.Equal(t, 5*time.Second, h.stop())
		assert.NoError(t, h.err)
	})
}

func TestReloadSetsTheLogLevelAndBindingsOrDegrades(t *testing.T) {
	withApp(t, append(inPod[:3:3], "XiHan__Configuration__Kubernetes__ConfigMap=app"), func(t *testing.T, h *harness) {
		edit := func(text string) {
			h.api.Set(&testkit.Object{Data: map[string]string{"a.json": text}})
			pass(0)
		}
		h.start()
		log := h.Log.With("derived", true)
		log.Debug("detail")
		edit(`{"Logging":{"LogLevel":{"Default":"Debug"}},"XiHan":{"Bindings":{"db":"db://a","queue":{"value":"q://b","type":"queue"}}}}`)
		for name, uri := range map[string]string{"db": "db://a", "queue": "q://b"} {
			found, err := h.Bindings.Get(name)
			require.NoError(t, err)
			assert.Equal(t, uri, found.URI())
		}
		edit(`{"Logging:LogLevel:Default":"Loud"}`)
		log.Debug("detail")
		assert.Len(t, h.log.Lines("detail"), 1)
		assert.Equal(t, lifecycle.Degraded, h.State())
		edit(`{}`)
		assert.Equal(t, lifecycle.Ready, h.State())
	})
}

func TestLeaderWorkersAndJobsGetTheTermsToken(t *testing.T) {
	withApp(t, withLease, func(t *testing.T, h *harness) {
		var relay, job, everywhere atomic.Int64
		record := func(token *atomic.Int64) func(context.Context, time.Time) error {
			return func(ctx context.Context, _ time.Time) error { token.Store(leader.Token(ctx)); return nil }
		}
		h.Lead("relay", func(ctx context.Context) error { relay.Store(leader.Token(ctx)); return untilCancelled(ctx) })
		h.Schedule(jobs.Job{Name: "invoices", When: jobs.Every(time.Second), Run: record(&job)})
		h.Schedule(jobs.Job{Name: "cache", When: jobs.Every(time.Second), Run: record(&everywhere), EveryInstance: true})
		h.start()
		pass(3 * time.Second)
		first := relay.Load()
		assert.Positive(t, first)
		assert.Equal(t, first, job.Load())
		assert.Zero(t, everywhere.Load())

		h.api.Set(nil)
		pass(3 * time.Second)
		assert.Greater(t, relay.Load(), first)
		assert.Equal(t, relay.Load(), job.Load())
	})
}

// loseTerm takes the API server away until a second after the term has ended.
func (h *harness) loseTerm() {
	h.link.Always(testkit.Fate{Lost: true})
	for h.Leadership().Leading {
		pass(100 * time.Millisecond)
	}
	pass(time.Second)
	h.link.Set(nil)
}

func TestSlowWorkOfALostTermDoesNotCostThePod(t *testing.T) {
	withApp(t, withLease, func(t *testing.T, h *harness) {
		h.Lead("relay", func(ctx context.Context) error {
			h.note("leads")
			<-ctx.Done()
			time.Sleep(4 * time.Second)
			return nil
		})
		h.start()
		h.loseTerm()
		pass(time.Minute)
		assert.Len(t, h.notes(), 2)
		h.stop()
		assert.NoError(t, h.err)
	})
}

func TestWorkThatNeverReturnsStopsThePodInOrder(t *testing.T) {
	for name, register := range map[string]func(*harness){
		"a worker": func(h *harness) { h.Lead("deaf", hang) },
		"a job": func(h *harness) {
			h.Schedule(jobs.Job{Name: "deaf", When: jobs.Every(time.Second), Run: func(ctx context.Context, _ time.Time) error { return hang(ctx) }})
		},
	} {
		t.Run(name, func(t *testing.T) {
			withApp(t, withLease, func(t *testing.T, h *harness) {
				h.Add(h.feature("a"))
				register(h)
				h.start()
				pass(2 * time.Second)
				h.loseTerm()
				pass(h.StopTimeout() - 2*time.Second)
				assert.Equal(t, 200, h.Get("/health/ready").Status)
				pass(2 * time.Second)
				assert.Equal(t, lifecycle.Draining, h.State())
				<-h.exited
				assert.ErrorContains(t, h.err, "has not returned 30s after its term ended")
				assert.NotErrorIs(t, h.err, lease.ErrStuck)
				assert.Len(t, h.log.Lines("> stop a"), 1)
				assert.Contains(t, string(h.api.Get().Spec), `"holderIdentity":"pod"`, "the work may go on until the process exits")
			})
		})
	}
}

func TestReplicaOfAnotherAppIsDegradedAndNamesIt(t *testing.T) {
	withApp(t, append([]string{"XIHAN_APP_NAME=prod"}, withLease...), func(t *testing.T, h *harness) {
		staging, err := xihan.New(xihan.Options{
			Env:  slices.Concat(withLease, []string{"XIHAN_APP_NAME=stg", "XIHAN_POD_NAME=stg-1", "TMPDIR=" + t.TempDir()}),
			Args: []string{}, Logger: slog.New(slog.DiscardHandler), HTTPListener: testkit.NewListener(),
			Cluster: h.api.Cluster(new(testkit.Link).Network),
		})
		require.NoError(t, err)
		uninstall := testkit.Background(t, func(ctx context.Context) { assert.NoError(t, staging.Run(ctx)) })
		pass(time.Second)
		h.start()
		pass(time.Second)
		assert.Equal(t, lifecycle.Degraded, h.State())
		assert.NotEmpty(t, h.log.Lines("held by stg-1 of the app stg"))
		assert.Equal(t, lifecycle.Ready, staging.State())

		uninstall()
		assert.True(t, h.Leadership().Leading)
		assert.Equal(t, lifecycle.Ready, h.State())
	})
}
