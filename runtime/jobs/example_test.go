package jobs_test

import (
	"context"
	"fmt"
	"time"

	"github.com/xihan-app/xihan-app/runtime/jobs"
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
