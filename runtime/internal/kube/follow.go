package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/xihan-app/xihan-app/runtime/internal/backoff"
)

// watchPeriod is the least time after which a watch is reopened, or tried again once it was forbidden.
const watchPeriod = 5 * time.Minute

// Retries is how a client whose first wait is first backs off from the API server.
func Retries(first time.Duration) backoff.Policy {
	return backoff.Policy{First: first, Limit: 5 * time.Second}
}

// Sighting is what a read or a watch found: the object, nil if there is none, or why that is unknown.
type Sighting[T any] struct {
	Object *T
	Err    error
}

// Follower reports an object and each change to it, and never an older version after a newer.
// It watches where it may, and polls otherwise.
type Follower[T any] struct {
	Sightings <-chan Sighting[T]

	mu      sync.Mutex
	restart context.CancelFunc
	stop    context.CancelFunc
	done    chan struct{}
}

// Follow starts a Follower, which reads at most once per poll interval unless it is refreshed.
func (o *Object[T]) Follow(poll time.Duration) *Follower[T] {
	ctx, stop := context.WithCancel(context.Background())
	sightings := make(chan Sighting[T])
	f := &Follower[T]{Sightings: sightings, restart: func() {}, stop: stop, done: make(chan struct{})}
	r := &reader[T]{object: o, poll: poll, sightings: sightings}
	go func() {
		defer close(f.done)
		for ctx.Err() == nil {
			round, restart := context.WithCancel(ctx)
			f.mu.Lock()
			f.restart = restart
			f.mu.Unlock()
			r.round(round)
			restart()
		}
	}()
	return f
}

// A reader is what a Follower's goroutine remembers between rounds.
type reader[T any] struct {
	object                     *Object[T]
	poll                       time.Duration
	sightings                  chan<- Sighting[T]
	watchAfter                 time.Time
	failedReads, failedWatches int
}

// round reads the object, watches it for as long as it can, and waits until the next read is due.
func (r *reader[T]) round(ctx context.Context) {
	see := func(object *T, err error) {
		if ctx.Err() != nil {
			return // whoever ended the round wants nothing from before that
		}
		select {
		case r.sightings <- Sighting[T]{object, err}:
		case <-ctx.Done():
		}
	}
	nextRead := time.After(r.poll)
	found, err := r.object.get(ctx)
	see(found.object, err)
	switch {
	case err == nil:
		r.failedReads = 0
		if time.Now().After(r.watchAfter) {
			r.watchEnded(r.object.watch(ctx, found, see))
		}
	case ctx.Err() == nil:
		r.failedReads++
		nextRead = time.After(Retries(r.poll).Jittered(r.failedReads))
	}
	select {
	case <-nextRead:
	case <-ctx.Done():
	}
}

// watchEnded decides when to watch again. A refusal is not reported, since the reads take the watch's place.
func (r *reader[T]) watchEnded(err error) {
	switch Code(err) {
	case 0:
		r.failedWatches = 0
	case http.StatusForbidden:
		r.watchAfter = time.Now().Add(watchPeriod)
	default:
		r.failedWatches++
		r.watchAfter = time.Now().Add(Retries(r.poll).Jittered(r.failedWatches))
	}
}

// Refresh reads the object again and reopens the watch, which may have gone silent.
func (f *Follower[T]) Refresh() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.restart()
}

// Stop ends the Follower and waits for it.
func (f *Follower[T]) Stop() {
	f.stop()
	<-f.done
}

// watch sends no resourceVersion, since the object's own would be refused as too old if it has not changed for
// a while. So it begins wherever the server's cache is, which may be before what was read.
func (o *Object[T]) watch(ctx context.Context, read versioned[T], see func(*T, error)) error {
	o.obey(ctx)
	period := watchPeriod + rand.N(watchPeriod) // replicas should not all reconnect at once
	ctx, cancel := context.WithTimeout(ctx, period+o.timeout)
	defer cancel()
	address := fmt.Sprintf("%s?watch=true&timeoutSeconds=%d&fieldSelector=%s",
		o.collection, int(period.Seconds()), url.QueryEscape("metadata.name="+o.name))
	return o.request(ctx, http.MethodGet, address, nil, func(stream *json.Decoder) error {
		for {
			var event struct {
				Type   string       `json:"type"`
				Object versioned[T] `json:"object"`
			}
			if err := stream.Decode(&event); err != nil {
				return err
			}
			switch {
			case event.Type == "ERROR": // such as 410 Gone; the next round reads anew
				return nil
			case event.Object.version < read.version: // from a cache that is behind
			case read.object == nil: // an absence has no version to compare
				var err error
				if read, err = o.get(ctx); err != nil {
					return err
				}
				see(read.object, nil)
			case event.Type == "DELETED":
				see(nil, nil)
			default:
				see(event.Object.object, nil)
			}
		}
	})
}
