package jobs_test

import (
	"context"
	"fmt"
	"time"

	"github.com/xihan-app/xihan-app/runtime/jobs"
	"github.com/xihan-app/xihan-app/runtime/leader"
)

func ExampleCron() {
	nightly := jobs.Cron("30 2 * * *", "America/New_York")
	slot := time.Date(2027, time.March, 13, 0, 0, 0, 0, time.UTC)
	for range 3 {
		slot = nightly.Next(slot)
		fmt.Println(slot.Format("Jan 2 15:04 MST"))
	}
	// Output:
	// Mar 13 02:30 EST
	// Mar 14 03:00 EDT
	// Mar 15 02:30 EDT
}

func ExampleScheduler_Run() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	scheduler, err := jobs.New(jobs.Options{}, jobs.Job{
		Name: "flush", When: jobs.Every(10 * time.Millisecond), EveryInstance: true,
		Run: func(_ context.Context, slot time.Time) error {
			fmt.Println("on the grid:", slot.UnixMilli()%10 == 0)
			stop()
			return nil
		},
	})
	if err != nil {
		panic(err)
	}
	scheduler.Run(ctx, context.Background())
	// Output: on the grid: true
}

func ExampleSince() {
	export := jobs.Job{
		Name: "export",
		When: jobs.Every(time.Hour),
		Run: func(ctx context.Context, slot time.Time) error {
			fmt.Printf("exporting the orders after %s, up to and including %s\n", jobs.Since(ctx), slot)
			return nil
		},
	}
	_ = export // app.Schedule(export)
}

// A program without an xihan.App joins the scheduler to an election itself: this one, or that of package lease.
func ExampleScheduler_Lead() {
	election := &leader.Local{Identity: "laptop"}
	options := jobs.Options{
		Election: election,
		OnRun:    func(result jobs.Result) { fmt.Println(result.Job, "attempt", result.Attempt, "error", result.Err) },
	}
	scheduler, err := jobs.New(options, jobs.Job{
		Name: "invoices",
		When: jobs.Cron("30 2 * * *", ""),
		Run:  func(context.Context, time.Time) error { return nil },
	})
	if err != nil {
		panic(err)
	}
	scheduler.Configure(jobs.Settings{"invoices": jobs.Setting{Suspend: true}})

	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		_ = scheduler.RunNow(ctx, "invoices")
	}()
	_ = election.Run(ctx, func(ctx context.Context, term leader.Term) { scheduler.Lead(ctx, term.Context(), term) })
	scheduler.Flush(context.Background())
	fmt.Println("suspended:", scheduler.Status()[0].Suspended)
	// Output:
	// invoices attempt 1 error <nil>
	// suspended: true
}
