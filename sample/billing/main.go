// Billing is a small but whole service: it takes charges, books them, publishes them and invoices them.
// All of its state is in PostgreSQL, so any Pod may stop at any moment.
package main

import (
	"context"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/xihan-app/xihan-app/runtime/config"
	"github.com/xihan-app/xihan-app/runtime/jobs"
	"github.com/xihan-app/xihan-app/runtime/lifecycle"
	"github.com/xihan-app/xihan-app/runtime/metrics"
	"github.com/xihan-app/xihan-app/runtime/xihan"
)

type service struct {
	db       *pgxpool.Pool
	log      *slog.Logger
	options  *config.Section[Options]
	stopping <-chan struct{}
	// wake tells this Pod's consumer of a new charge. It is only a hint: the queue is the table.
	wake   chan struct{}
	booked prometheus.Counter
}

func main() { xihan.Main(setup) }

// setup only registers. It also runs before a migration and in the check of an upgrade, so it connects to nothing.
func setup(app *xihan.App) error {
	options, err := config.Bind(app.Config, "Billing", Options{Tariff: "standard", InvoicePause: time.Second})
	if err != nil {
		return err
	}
	role, err := config.Bind(app.Config, "Role", both)
	if err != nil {
		return err
	}
	db, err := newPool(app.Bindings)
	if err != nil {
		return err
	}
	registry := prometheus.NewRegistry()
	s := &service{
		db:       db,
		log:      app.Log,
		options:  options,
		stopping: app.Stopping(),
		wake:     make(chan struct{}, 1),
		booked: promauto.With(registry).NewCounter(prometheus.CounterOpts{
			Name: "billing_charges_booked_total",
			Help: "Charges that this Pod has booked.",
		}),
	}

	app.Command("migrate", s.migrate)

	app.Add(lifecycle.Feature{Name: "database", Stop: func(context.Context) error {
		db.Close()
		return nil
	}})
	app.Check("database", db.Ping)

	if role.Current() != worker {
		app.Handle(s.routes())
	}
	if role.Current() != web {
		app.Consume("bookkeeper", s.consume)
		app.Lead("relay", s.relay)
		app.Schedule(jobs.Job{Name: "invoices", When: jobs.Cron("0 2 * * *", "UTC"), Run: s.invoice, Retries: 5})
	}

	app.HandleAdmin(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	return metrics.Register(app, registry)
}
