package config

import (
	"context"
	"maps"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/xihan-app/xihan-app/runtime/internal/mount"
)

const (
	// pollInterval is the backstop for a directory that gives no events.
	pollInterval = 5 * time.Second
	// settleTime is how long a change must hold still. An editor may remove a file before it writes the new one.
	settleTime = 50 * time.Millisecond
	// maxSettling is how many reads may find a new change each before one applies anyway.
	maxSettling = 10
)

// Dir is the Layer of the *.json files at the top of a directory, hidden ones aside. The empty Dir has none.
type Dir string

// Read returns one whole generation of the files.
func (d Dir) Read() (Files, error) {
	if d == "" {
		return nil, nil
	}
	return mount.ReadConfig(string(d))
}

// Watch calls update with the files as they are, and again after each change, until ctx ends.
func (d Dir) Watch(ctx context.Context, update func(Files, error)) {
	if d == "" {
		<-ctx.Done()
		return
	}
	events := make(chan struct{}, 1)
	rewatch, stop := notify(string(d), events)
	defer stop()
	d.follow(ctx, events, rewatch, update)
}

// follow reads the directory at each event and poll. A change applies once a second read finds it again.
func (d Dir) follow(ctx context.Context, events <-chan struct{}, rewatch func(), update func(Files, error)) {
	var last reading
	settling := 1 // the reads that found a change since the last update; the first files count as one
	last.files, last.err = d.Read()
	for {
		wait, wake := pollInterval, events
		if settling > 0 {
			wait, wake = settleTime, nil
		}
		select {
		case <-wake:
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}

		rewatch() // the directory may have appeared, or been replaced
		files, err := d.Read()
		changed := !last.is(files, err)
		switch {
		case changed && settling >= maxSettling && looksWhole(files, last.files):
			settling = 1
			update(files, err)
		case changed:
			settling++
		case settling > 0:
			settling = 0
			update(last.files, err)
		}
		if changed { // otherwise last shares its memory with the files in effect
			last = reading{files, err}
		}
	}
}

// looksWhole is false of files caught halfway through a save, when one is missing or still empty.
func looksWhole(files, before Files) bool {
	return len(files) > 0 && maps.EqualFunc(files, before, func(now, _ []byte) bool { return len(now) > 0 })
}

// notify signals events on any change in dir. It watches the directory, because the kubelet swaps files
// by renaming a link. Its failures need no handling: the caller polls as well.
func notify(dir string, events chan<- struct{}) (rewatch, stop func()) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return func() {}, func() {}
	}
	go func() {
		for open := true; open; {
			select {
			case _, open = <-watcher.Events:
			case _, open = <-watcher.Errors:
			}
			select {
			case events <- struct{}{}:
			default:
			}
		}
	}()
	return func() { _ = watcher.Add(dir) }, func() { _ = watcher.Close() }
}
