package xihan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/xihan-app/xihan-app/runtime/internal/guard"
	"github.com/xihan-app/xihan-app/runtime/jobs"
	"github.com/xihan-app/xihan-app/runtime/leader"
)

// mayLead refuses leader's work that no election would keep to one replica.
func (a *App) mayLead() error {
	hasLeaderWork := len(a.leaders) > 0 || slices.ContainsFunc(a.jobs, func(job jobs.Job) bool { return !job.EveryInstance })
	if a.cannotLead == nil || errors.Is(a.cannotLead, errNoLease) && !hasLeaderWork {
		return nil
	}
	return fmt.Errorf("every replica would run the leader's work, because %w; "+
		"to allow that, set XiHan__Scheduling__AllowInProcessElection=true", a.cannotLead)
}

// stand enters the election, unless the app must not lead.
func (r *run) stand() {
	if r.cannotLead != nil {
		return
	}
	r.candidacy.Go("election", func(ctx context.Context) error {
		err := r.election.Run(ctx, r.lead)
		if err != nil {
			r.stuck <- err
		}
		return err
	})
}

// lead runs the leader's workers and jobs for one term, and returns when they all have.
// ctx ends when the term is lost, or when a stop has waited for the runs that were under way.
func (r *run) lead(ctx context.Context, term leader.Term) {
	var parts sync.WaitGroup
	defer r.awaitLeaderWork(term, &parts)
	join := func(g *group, name string, fn func(context.Context) error) {
		parts.Add(1)
		g.Go(name, func(groupCtx context.Context) error {
			defer parts.Done()
			if r.active.Err() != nil {
				return nil // the stop may already be past its wait for g
			}
			return fn(groupCtx)
		})
	}
	for _, worker := range labelled("leader worker", r.leaders) {
		join(r.leaderWorkers, worker.name, func(context.Context) error {
			err := r.supervise(ctx, worker, false)
			if err != nil && (ctx.Err() != nil || !term.Held()) { // the next leader takes the work up
				r.Log.Warn("worker failed as its term ended", "worker", worker.name, "error", err)
				return nil
			}
			return err
		})
	}
	join(r.leaderJobs, "leader jobs", func(allowed context.Context) error {
		claims, cancel := within(ctx, r.active)
		defer cancel()
		runs, cancel := within(term.Context(), allowed)
		defer cancel()
		r.scheduler.Lead(claims, runs, term)
		return nil
	})
}

// awaitLeaderWork waits for the parts of a term. The election keeps the Lease meanwhile, even if the term is lost, and
// so nobody leads. If that lasts as long as a stop may, the app stops: only the end of the process ends such work.
func (r *run) awaitLeaderWork(term leader.Term, parts *sync.WaitGroup) {
	returned := guard.Go(func() error {
		parts.Wait()
		return nil
	})
	select {
	case <-returned:
		return
	case <-term.Context().Done():
	}
	select {
	case <-returned:
	case <-time.After(r.StopTimeout()):
		r.fail(fmt.Errorf("the leader's work has not returned %s after its term ended", r.StopTimeout()))
		<-returned
	}
}

// within returns ctx, which now also ends when other does.
func within(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	detach := context.AfterFunc(other, func() { cancel(context.Cause(other)) })
	return ctx, func() {
		detach()
		cancel(nil)
	}
}

// handOver keeps leading while runs are under way, and then cancels the leader's workers. Their return frees the Lease.
func (r *run) handOver(at timeline) error {
	_ = r.leaderJobs.Finish(at.cut) // no failure: the scheduler records a cut run for the next leader
	err := r.leaderJobs.Stop(at.unwound)
	r.candidacy.cancel(nil)
	r.leaderWorkers.Wait(at.unwound)

	reporting, cancel := context.WithDeadline(context.Background(), at.unwound)
	defer cancel()
	r.scheduler.Flush(reporting) // OnJobRun may use the workers and the features, which stop next
	return err
}

// awaitRelease comes late, so that a slow API server holds nothing else up. Abandoned work keeps the Lease.
func (r *run) awaitRelease(at timeline) {
	if len(r.leaderJobs.Wait(at.began))+len(r.leaderWorkers.Wait(at.began)) == 0 {
		r.candidacy.Wait(at.end)
	}
}
