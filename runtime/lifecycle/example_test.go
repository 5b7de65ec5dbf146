package lifecycle_test

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/xihan-app/xihan-app/runtime/lifecycle"
)

func Example() {
	say := func(text string) func(context.Context) error {
		return func(context.Context) error { fmt.Println(text); return nil }
	}
	ctx, log := context.Background(), slog.New(slog.DiscardHandler)
	started, err := lifecycle.Start(ctx, ctx, log, []lifecycle.Feature{
		{Name: "store", Start: say("open store"), Stop: say("close store")},
		{Name: "cache", Start: say("warm cache"), Stop: say("flush cache")},
	})
	fmt.Println(err, lifecycle.Stop(time.Now().Add(time.Minute), 10*time.Second, log, started))
	// Output:
	// open store
	// warm cache
	// flush cache
	// close store
	// <nil> <nil>
}
