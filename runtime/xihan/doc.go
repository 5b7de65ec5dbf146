// Package xihan runs a service under the Kubernetes contract of the XiHan framework: probes, a stop that loses no work,
// configuration that reloads, and work that runs on one replica.
//
// # States
//
//	Starting ──features started──▶ Ready ◀──▶ Degraded
//	   │                             │           │
//	   └─────────────────────────────┴───────────┴──a signal, or a fatal error──▶ Draining ──▶ exit
//
// Ready and Degraded both serve: a dependency that all replicas share must not take them all out of their Service.
//
// # The order of a stop
//
// Work has sources and sinks, and each part ends only after all that can give it work:
//
//	calls ─────┐
//	job runs ──┼──▶ workers ──▶ reloads ──▶ features, in reverse
//	consumers ─┘
//
// The sources take work from outside, so they are told to take no more and are left to finish. The workers hold what
// the sources gave them in memory, so they are cancelled only then, and flush it. All of these, and a reload's
// OnChange, use the features. Each part learns of the stop when it needs to:
//
//   - [App.Stopping] closes at the signal. A consumer stops fetching.
//   - [App.Draining] closes once requests have stopped coming. A stream says goodbye.
//   - A worker's context ends after the last call, job run and consumer.
//   - Then each feature's Stop is called.
//
// # A first service
//
// Give [Main] a function that registers the app's parts. Main opens port 8080, answers the probes, and stops in order
// at SIGTERM.
//
//	func main() { xihan.Main(setup) }
//
//	func setup(app *xihan.App) error {
//		banner, err := config.Bind(app.Config, "Shop:Banner", "closed")
//		if err != nil {
//			return err
//		}
//		app.Handle(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
//			fmt.Fprint(w, banner.Current()) // follows each reload
//		}))
//		return nil
//	}
//
// Setup should only bind and register, because it also runs when the chart checks a configuration.
//
// # Dependencies
//
// Open a dependency in a feature. Features start in order before any request, worker or job, and stop in reverse after
// the last. A failing check makes the app Degraded, and keeps it in its Service.
//
//	app.Add(lifecycle.Feature{Name: "store", Start: store.Open, Stop: store.Close})
//	app.Check("store", store.Ping)
//
// # Background work
//
// One replica at a time is the leader. A worker that fails is restarted, unless its error is [Fatal].
//
//	app.Consume("orders", readQueue) // on every replica, for work from outside
//	app.Go("mailer", sendMail)       // on every replica, for work from the app itself
//	app.Lead("outbox", relay)        // on the leader
//	app.Schedule(jobs.Job{Name: "invoices", When: jobs.Cron("0 2 * * *", "UTC"), Run: invoice})
//	app.Command("migrate", migrate) // in place of the app, when that is its first argument
//
// # Tests
//
// Package xihantest runs the same setup inside a test, and stops it at the end.
//
//	app := xihantest.Start(t, setup, "Shop__Banner=open")
//	response, err := app.Client.Get(app.URL)
//
// This package alone knows the names of settings and variables. Those that it wires together are each useful alone.
package xihan
