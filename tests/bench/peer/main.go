// Command peer is the sample as a careful team would write it without the runtime:
// client-go's election, viper's WatchConfig and http.Server.Shutdown. The same chart installs it.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"
	"github.com/spf13/viper"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

const stopTimeout = 25 * time.Second

func main() {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	if err := run(); err != nil {
		slog.Error("stopped", "error", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	banner, err := watchBanner()
	if err != nil {
		return err
	}
	elector, err := newElector()
	if err != nil {
		return err
	}
	var election sync.WaitGroup
	election.Go(func() {
		for ctx.Err() == nil {
			elector.Run(ctx)
			// client-go does not wait for the leader's work, so its own example ends the process here.
			if ctx.Err() == nil && os.Getenv("PEER_EXITS_WITH_ITS_TERM") != "" {
				os.Exit(1)
			}
		}
	})

	server := &http.Server{Addr: ":8080", Handler: routes(ctx, banner, elector), ReadHeaderTimeout: 30 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err = <-failed:
		stop()
	case <-ctx.Done():
	}
	deadline, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	err = errors.Join(err, server.Shutdown(deadline))
	election.Wait()
	return err
}

// watchBanner copies the value out of viper, which is not safe to read while it reloads.
func watchBanner() (*atomic.Pointer[string], error) {
	viper.SetConfigFile(filepath.Join(os.Getenv("XIHAN_CONFIG_PATH"), "appsettings.Production.json"))
	if err := viper.ReadInConfig(); err != nil {
		return nil, err
	}
	var banner atomic.Pointer[string]
	publish := func() { banner.Store(new(viper.GetString("Sample.Banner"))) }
	publish()
	viper.OnConfigChange(func(fsnotify.Event) { publish() })
	viper.WatchConfig()
	return &banner, nil
}

func newElector() (*leaderelection.LeaderElector, error) {
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, err
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: os.Getenv("POD_NAMESPACE"), Name: os.Getenv("XiHan__Scheduling__Kubernetes__Lease")},
			Client:     client.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: os.Getenv("XIHAN_POD_NAME")},
		},
		LeaseDuration:   15 * time.Second,
		RenewDeadline:   10 * time.Second,
		RetryPeriod:     2 * time.Second,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: beat,
			OnStoppedLeading: func() { slog.Info("stopped leading") },
		},
	})
}

func beat(ctx context.Context) {
	slog.Info("leading")
	for ticks := time.Tick(10 * time.Second); ; {
		select {
		case <-ticks:
			slog.Info("heartbeat")
		case <-ctx.Done():
			return
		}
	}
}

func routes(ctx context.Context, banner *atomic.Pointer[string], elector *leaderelection.LeaderElector) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /health/{probe}", func(w http.ResponseWriter, r *http.Request) {
		if r.PathValue("probe") == "ready" && ctx.Err() != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	mux.HandleFunc("/config", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, map[string]any{"banner": *banner.Load(), "configPath": os.Getenv("XIHAN_CONFIG_PATH"), "stopTimeoutSeconds": stopTimeout.Seconds()})
	})
	mux.HandleFunc("GET /leader", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, map[string]any{"holder": elector.GetLeader(), "isLeader": elector.IsLeader()})
	})
	return mux
}

func reply(w http.ResponseWriter, body map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body)
}
