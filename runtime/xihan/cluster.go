package xihan

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"

	"github.com/xihan-app/xihan-app/runtime/leader"
	"github.com/xihan-app/xihan-app/runtime/leader/lease"
)

const serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount/"

var errNoLease = errors.New("no Lease is named: set the chart's leader.enabled or leader.lease (XiHan:Scheduling:Kubernetes:Lease)")

// cluster is rest.InClusterConfig for the environment that the app was given.
func (o Options) cluster() (cluster *rest.Config, namespace string, err error) {
	cluster = o.Cluster
	if cluster == nil {
		cluster = &rest.Config{
			Host:            "https://" + net.JoinHostPort(o.getenv("KUBERNETES_SERVICE_HOST"), cmp.Or(o.getenv("KUBERNETES_SERVICE_PORT"), "443")),
			BearerTokenFile: serviceAccountDir + "token",
			TLSClientConfig: rest.TLSClientConfig{CAFile: serviceAccountDir + "ca.crt"},
		}
		if _, err := os.Stat(cluster.BearerTokenFile); err != nil {
			return nil, "", fmt.Errorf("the Pod has no token: the chart mounts one for a Lease or config.watch (automountServiceAccountToken): %w", err)
		}
	}
	if namespace = o.getenv("POD_NAMESPACE"); namespace == "" {
		return nil, "", errors.New("POD_NAMESPACE is not set: the chart sets it for a Lease or config.watch")
	}
	return cluster, namespace, nil
}

// chooseElection also returns why the app must not stand, if it must not: in a Pod, every replica would win
// the in-process election.
func (a *App) chooseElection() (election leader.Election, unsafe error) {
	host, _ := os.Hostname()
	local := &leader.Local{Identity: cmp.Or(a.options.getenv("XIHAN_POD_NAME"), host)}
	if !a.options.inPod() {
		return local, nil
	}
	shared, err := a.leaseElection()
	switch {
	case err == nil:
		return shared, nil
	case a.settings.Scheduling.AllowInProcessElection:
		a.Log.Warn("using the in-process election, so every replica leads", "reason", err)
		return local, nil
	default:
		return local, err
	}
}

func (a *App) leaseElection() (*lease.Election, error) {
	scheduling, pod := a.settings.Scheduling, a.options.getenv("XIHAN_POD_NAME")
	name := scheduling.Kubernetes.Lease
	if name == "" {
		return nil, errNoLease
	}
	cluster, namespace, err := a.options.cluster()
	if err != nil {
		return nil, err
	}
	if pod == "" {
		return nil, errors.New("XIHAN_POD_NAME is not set: the chart sets it for a Lease")
	}
	return lease.New(lease.Options{
		Cluster: cluster, Namespace: namespace, Name: name, Identity: pod,
		App: a.options.getenv("XIHAN_APP_NAME"),
		// Work that outlasts its term gets one stop timeout, and the stop that follows takes another. The third is margin.
		MaxUnwind: 3 * a.StopTimeout(),
		TTL:       time.Duration(scheduling.LeaseTimeToLiveSeconds) * time.Second,
		Poll:      scheduling.PollIntervalSeconds.duration(),
		LockFile:  filepath.Join(cmp.Or(a.options.getenv("TMPDIR"), os.TempDir()), "xihan-"+name+"-"+pod+".lock"),
		Log:       a.Log,
		Report:    func(err error) { a.health.Report("election", err) },
	})
}
