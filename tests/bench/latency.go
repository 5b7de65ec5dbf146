package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing/fstest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	clientrest "k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"

	"github.com/xihan-app/xihan-app/runtime/jobs"
	"github.com/xihan-app/xihan-app/runtime/leader/lease"
	"github.com/xihan-app/xihan-app/runtime/xihan"
	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

const jobInterval = 5 * time.Second

// A contender leads on a Lease and runs a job every jobInterval, until its trial is over.
type contender func(ctx context.Context, s *scope, api *clientrest.Config, t *trial)

// A trial is one contender alone on a Lease, behind a proxy that disturbs its requests.
type trial struct {
	contender        contender
	api              *clientrest.Config
	namespace, lease string

	terms   atomic.Int32
	leading atomic.Bool
	lastRun atomic.Pointer[time.Time]
}

func (t *trial) lead(term context.Context) {
	t.terms.Add(1)
	t.leading.Store(true)
	<-term.Done()
	t.leading.Store(false)
}

func (t *trial) ran() { t.lastRun.Store(new(time.Now())) }

func (t *trial) inFirstTerm() bool { return t.leading.Load() && t.terms.Load() == 1 }

func apiLatency(s *scope) []row {
	seconds := []float64{1, 2, 2.5, 3, 3.5, 4, 4.25, 4.5, 5, 6, 7, 8, 9, 9.5, 10, 12}
	us, them := limits(s, seconds, (*trial).keepsRunning)
	return []row{{
		measure: "Highest API latency at which jobs keep running, TTL 15 s",
		ours:    duration(us), peer: duration(them), ratio: us / them,
		target: "at least 4 s", met: us >= 4,
	}}
}

// limits tries both sides at all the durations at once. It returns, for each side, the last before the first that it fails.
func limits(s *scope, seconds []float64, bears func(*trial, *scope, time.Duration) bool) (us, them float64) {
	ns := s.newNamespace()
	contenders := map[string]contender{"ours": ourContender, "peer": peerContender}
	found := atOnce(s, []string{"ours", "peer"}, func(side string) float64 {
		borne := atOnce(s, seconds, func(amount float64) bool {
			t := &trial{contender: contenders[side], api: ns.Config, namespace: ns.Name, lease: fmt.Sprint(side, "-", amount)}
			return bears(t, s, time.Duration(amount*float64(time.Second)))
		})
		firstFailed := slices.Index(borne, false)
		if firstFailed < 1 {
			s.Fatalf("the limit of %s is not among the durations %v: it bore %v", side, seconds, borne)
		}
		return seconds[firstFailed-1]
	})
	return found[0], found[1]
}

// start runs the contender until stop is called, and returns once its job has run. disturb sees each request first.
func (t *trial) start(s *scope, disturb func(*http.Request)) (stop func()) {
	proxy := leaseProxy(s, t.api, t.namespace, disturb)
	ctx, cancel := context.WithCancel(s.Context())
	var running sync.WaitGroup
	running.Go(func() { t.contender(ctx, s, &clientrest.Config{Host: proxy.URL}, t) })
	cluster.Await(s, func() error {
		if t.lastRun.Load() == nil {
			return fmt.Errorf("no job has run on Lease %s", t.lease)
		}
		return nil
	})
	return func() {
		cancel()
		running.Wait()
		_ = proxy.Config.Close() // without a wait for requests that are held back
	}
}

// keepsRunning slows the API server down once the job has run. The term must last, with a run in every TTL.
func (t *trial) keepsRunning(s *scope, latency time.Duration) bool {
	var delay atomic.Int64
	stop := t.start(s, func(*http.Request) { time.Sleep(time.Duration(delay.Load())) })
	defer stop()
	delay.Store(int64(latency))
	defer delay.Store(0)
	for range s.size(500, 200) {
		time.Sleep(100 * time.Millisecond)
		if !t.inFirstTerm() || time.Since(*t.lastRun.Load()) > lease.DefaultTTL {
			return false
		}
	}
	return true
}

// leaseProxy calls disturb before it passes a request on. It lends its credentials to one namespace's Leases only.
func leaseProxy(s *scope, api *clientrest.Config, namespace string, disturb func(*http.Request)) *httptest.Server {
	target, err := url.Parse(api.Host)
	s.must(err)
	transport, err := clientrest.TransportFor(api)
	s.must(err)
	forward := &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:    transport,
		ErrorLog:     slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	leases := "/apis/coordination.k8s.io/v1/namespaces/" + namespace + "/leases"
	mux := http.NewServeMux()
	for _, pattern := range []string{leases, leases + "/{name}"} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			disturb(r)
			forward.ServeHTTP(w, r)
		})
	}
	return httptest.NewServer(mux)
}

func ourContender(ctx context.Context, s *scope, api *clientrest.Config, t *trial) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	app, err := xihan.New(xihan.Options{
		Env: []string{
			"KUBERNETES_SERVICE_HOST=" + strings.TrimPrefix(api.Host, "http://"), "POD_NAMESPACE=" + t.namespace, "XIHAN_POD_NAME=ours",
			"XiHan__Scheduling__Kubernetes__Lease=" + t.lease, "TMPDIR=" + cluster.TempDir(s),
		},
		Args: []string{}, Files: fstest.MapFS{}, Logger: slog.New(slog.DiscardHandler), HTTPListener: listener, Cluster: api,
	})
	s.must(err)
	app.Lead("term", func(term context.Context) error { t.lead(term); return nil })
	app.Schedule(jobs.Job{Name: "tick", When: jobs.Every(jobInterval), Run: func(context.Context, time.Time) error { t.ran(); return nil }})
	s.must(app.Run(ctx))
}

// peerContender has the settings of the peer service.
func peerContender(ctx context.Context, s *scope, api *clientrest.Config, t *trial) {
	leases, err := coordinationv1.NewForConfig(api)
	s.must(err)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: t.namespace, Name: t.lease},
			Client:     leases,
			LockConfig: resourcelock.ResourceLockConfig{Identity: "peer"},
		},
		LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) {
				go t.lead(term)
				for time.Sleep(jobInterval); term.Err() == nil; time.Sleep(jobInterval) {
					t.ran()
				}
			},
			OnStoppedLeading: func() {},
		},
	})
	s.must(err)
	elector.Run(klog.NewContext(ctx, klog.Logger{}))
}
