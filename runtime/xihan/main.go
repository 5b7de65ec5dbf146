package xihan

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// Main builds the app, lets setup register its parts, runs it until SIGTERM or an interrupt, and exits:
// with 0 after a clean stop, and with 1 otherwise or on a second interrupt.
func Main(setup func(*App) error) { MainWith(Options{}, setup) }

// MainWith is Main with options. Unless they hold a Logger, App.Log becomes the default of slog.
func MainWith(options Options, setup func(*App) error) {
	ownLogger := options.Logger == nil // a given one may be slog's default, which cannot be wrapped in itself
	options = options.withDefaults()
	ctx := untilSignal(options)
	app, err := New(options)
	if err == nil {
		if ownLogger {
			app.becomeDefaultLog()
		}
		err = app.setUp(setup)
	}
	if err == nil {
		err = app.Run(ctx)
	}
	if err != nil {
		options.Logger.Error("failed", "error", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// untilSignal returns a context that ends when the process is asked to stop. Supervisors repeat SIGTERM without
// meaning to hurry a stop, so only a second Ctrl-C, which comes from a person, cuts it short.
func untilSignal(options Options) context.Context {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGTERM, os.Interrupt)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		interrupted := false
		for received := range signals {
			switch {
			case received == syscall.SIGHUP && options.inPod():
				// No terminal has closed. This is a config reloader, and it signals every replica at once.
				options.Logger.Info("ignoring SIGHUP: the config reloads by itself")
			case received == os.Interrupt && interrupted:
				options.Logger.Error("exiting at once on a second interrupt")
				os.Exit(1)
			default:
				interrupted = interrupted || received == os.Interrupt
				stop()
			}
		}
	}()
	return ctx
}
