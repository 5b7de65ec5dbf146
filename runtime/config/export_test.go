package config

import "context"

// Poll is Watch as it runs when inotify is exhausted.
func (d Dir) Poll(ctx context.Context, update func(Files, error)) {
	d.follow(ctx, nil, func() {}, update)
}
