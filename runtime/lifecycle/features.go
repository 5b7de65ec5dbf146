package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/xihan-app/xihan-app/runtime/internal/guard"
)

// Feature is a part of an app that must be opened before it serves and closed afterwards.
// Either function may be nil.
type Feature struct {
	// Name is what logs and errors call it.
	Name string
	// Start's context is cancelled only if the start is interrupted, so a feature may keep it.
	Start func(context.Context) error
	// Stop is called only if Start succeeded. Its context ends when the feature is abandoned.
	Stop func(context.Context) error
}

// Start starts the features in order, until one fails or ctx ends, and returns those that need a Stop.
// An error after ctx has ended is an interruption, not a failure. A feature that outlasts ctx is awaited
// until giveUp ends too.
func Start(ctx, giveUp context.Context, log *slog.Logger, features []Feature) ([]Feature, error) {
	for i, feature := range features {
		if ctx.Err() != nil {
			return features[:i], nil
		}
		// The feature may keep its context, so that follows ctx only while the start lasts.
		starting, interrupt := context.WithCancel(context.WithoutCancel(ctx))
		detach := context.AfterFunc(ctx, interrupt)
		err := call(starting, giveUp, feature.Start)
		detach()
		if err != nil && ctx.Err() != nil && giveUp.Err() == nil { // not every library wraps the context's error
			log.Warn("feature's start interrupted", "feature", feature.Name, "error", err)
			return features[:i], nil
		}
		if err != nil {
			return features[:i], fmt.Errorf("start feature %s: %w", feature.Name, err)
		}
		log.Info("feature started", "feature", feature.Name)
	}
	return features, nil
}

// Stop stops the features in reverse order by the deadline, and returns every failure.
// Each feature owns an equal share of reserve: a stuck one is abandoned when only the later ones' shares are left.
func Stop(deadline time.Time, reserve time.Duration, log *slog.Logger, features []Feature) error {
	var failures []error
	for stillToStop, feature := range slices.Backward(features) {
		theirShares := reserve / time.Duration(len(features)) * time.Duration(stillToStop)
		ctx, cancel := context.WithDeadline(context.Background(), deadline.Add(-theirShares))
		err := call(ctx, ctx, feature.Stop)
		cancel()
		if err != nil {
			log.Error("feature failed to stop", "feature", feature.Name, "error", err)
			failures = append(failures, fmt.Errorf("stop feature %s: %w", feature.Name, err))
			continue
		}
		log.Info("feature stopped", "feature", feature.Name)
	}
	return errors.Join(failures...)
}

// call runs fn with ctx, and stops waiting for it when giveUp ends.
func call(ctx, giveUp context.Context, fn func(context.Context) error) error {
	if fn == nil {
		return nil
	}
	select {
	case err := <-guard.Go(func() error { return fn(ctx) }):
		return err
	case <-giveUp.Done():
		return errors.New("abandoned: it did not return in time")
	}
}
