//go:build cluster

// Package kind_test checks the chart and the runtime on a real cluster. Run it with `make e2e`.
package kind_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

const (
	sample       = "sample"
	sampleLease  = "sample-scheduler"
	fixture      = "fixture"
	fixtureLease = "fixture-scheduler"

	// ttl is the fixture's, from fixture/values.yaml: short, yet long enough to survive a busy machine.
	ttl = 6 * time.Second
	// poll is the fixture's too, and the sample's where a test times it.
	poll = 2 * time.Second
)

// A deployment is an app, installed in a namespace of its own.
type deployment struct {
	*cluster.Namespace
	t   *testing.T
	app string
	log *cluster.Recorder
}

func newDeployment(t *testing.T, app string) *deployment {
	t.Helper()
	ns := cluster.NewNamespace(t, app)
	return &deployment{Namespace: ns, t: t, app: app, log: ns.Record()}
}

// install applies the app's own values file, and values over it.
func (d *deployment) install(values string) *deployment {
	d.t.Helper()
	file := map[string]string{sample: "sample/values.yaml", fixture: "tests/kind/fixture/values.yaml"}[d.app]
	d.Install(d.app, values, "--values", file)
	return d
}

// awaitLeader waits until count Pods are ready and one has said that it leads. It is for the first election only.
func (d *deployment) awaitLeader(count int) (leader string, followers []string) {
	d.t.Helper()
	pods := d.AwaitReady(d.app, count)
	leader = d.log.Await("", "leading", time.Time{}).Pod
	return leader, slices.DeleteFunc(pods, func(pod string) bool { return pod == leader })
}

func (d *deployment) lease() *coordinationv1.Lease {
	d.t.Helper()
	name := map[string]string{sample: sampleLease, fixture: fixtureLease, billing: billing}[d.app]
	lease, err := d.Client.CoordinationV1().Leases(d.Name).Get(d.t.Context(), name, metav1.GetOptions{})
	require.NoError(d.t, err)
	return lease
}

// awaitAnswer waits until a Pod answers a path with a status and a body that contains text.
func (d *deployment) awaitAnswer(pod, path string, status int, text string) {
	d.t.Helper()
	cluster.Await(d.t, func() error {
		response, err := d.Get(pod, path)
		if err == nil && (response.Status != status || !strings.Contains(response.Body, text)) {
			return fmt.Errorf("%s answers %s with %+v, want %d and %q", pod, path, response, status, text)
		}
		return err
	})
}

// awaitDescribed waits until `kubectl describe pods`, with any further arguments, shows a text.
func (d *deployment) awaitDescribed(text string, args ...string) {
	d.t.Helper()
	cluster.Await(d.t, func() error {
		described := d.Run(cluster.Kubectl, append([]string{"describe", "pods"}, args...)...)
		if !strings.Contains(described, text) {
			return fmt.Errorf("%q is not in:\n%s", text, described)
		}
		return nil
	})
}

// refreshMounts makes the kubelet update a Pod's volumes now, instead of within a minute or so.
func (d *deployment) refreshMounts(pod string) {
	d.t.Helper()
	d.Run(cluster.Kubectl, "annotate", "pod", pod, "--overwrite", fmt.Sprint("refreshed=", time.Now().UnixNano()))
}

// editConfig replaces the app's one config file in its ConfigMap.
func (d *deployment) editConfig(content string) {
	d.t.Helper()
	patch := fmt.Sprintf(`{"data": {"appsettings.Production.json": %q}}`, content)
	d.Run(cluster.Kubectl, "patch", "configmap", d.app+"-config", "--patch", patch)
}

// requireWithin checks and logs how long something took.
func requireWithin(t *testing.T, what string, from, to time.Time, limit time.Duration) {
	t.Helper()
	took := to.Sub(from)
	t.Logf("%s: %v (limit %v)", what, took.Round(time.Millisecond), limit)
	require.GreaterOrEqual(t, took, time.Duration(0), "%s: the events came in the wrong order", what)
	require.LessOrEqual(t, took, limit, what)
}

func attrs(lines []cluster.Line, key string) []string {
	values := make([]string, len(lines))
	for i, line := range lines {
		values[i] = line.Attr(key)
	}
	return values
}
