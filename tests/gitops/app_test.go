//go:build cluster && linux

package gitops_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chartutil"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// A tool is a running Argo CD or Flux.
type tool interface {
	// submit applies the manual's manifest, with values over its own.
	submit(a *app, values map[string]any)
	// settled returns nil if the tool reports the latest values as applied and healthy.
	settled(a *app) error
	// failure returns what the tool says about a change that it has given up, or else nothing.
	failure(a *app) string
	// lastAction changes whenever the tool changes the cluster.
	lastAction(a *app) string
	// reconcile has the tool compare the cluster with its source now, and waits until it has.
	reconcile(a *app)
	// undo gets back to the previous values from a rollout that is stuck.
	undo(a *app, previous string)
	// remove deletes the app, with all that the tool takes to be part of it.
	remove(a *app)
}

// image is the fixture's, with the tags v1 and v2.
const image = "localhost/xihan-gitops"

// fixtureValues put the fixture in place of the manual's image.
const fixtureValues = `
image: {repository: ` + image + `, tag: v1, pullPolicy: Never}
resources: {requests: {cpu: 20m}}
probes: {startupPeriodSeconds: 1}
shutdown: {drainDelaySeconds: 0}
`

// An app is the fixture as a tool deploys it. Its namespace, release and objects all have the same name.
type app struct {
	*cluster.Namespace
	t    *testing.T
	tool tool
}

func newApp(t *testing.T, tool tool) *app {
	t.Helper()
	return &app{Namespace: cluster.NewNamespace(t, "shop"), t: t, tool: tool}
}

// settings returns values that set keys of the fixture's section in its config file.
func settings(keys string) string {
	return fmt.Sprintf("config: {contents: {appsettings.json: {Fixture: {%s}}}}\n", keys)
}

func (a *app) submit(values string) {
	a.t.Helper()
	a.tool.submit(a, chartutil.MergeTables(fromYAML(a.t, values), fromYAML(a.t, fixtureValues)))
}

// deploy submits values, and waits until the tool has applied them.
func (a *app) deploy(values string) {
	a.t.Helper()
	a.submit(values)
	a.awaitSettled()
}

func (a *app) awaitSettled() {
	a.t.Helper()
	cluster.Await(a.t, func() error { return a.tool.settled(a) })
}

func (a *app) awaitFailure() (message string) {
	a.t.Helper()
	cluster.Await(a.t, func() error {
		message = a.tool.failure(a)
		if message == "" {
			return errors.New("the tool reports no failure")
		}
		return nil
	})
	return message
}

// awaitBanner waits until there are count ready Pods and each serves a banner, and returns their names.
func (a *app) awaitBanner(count int, banner string) []string {
	a.t.Helper()
	pods := a.AwaitReady(a.Name, count)
	for _, pod := range pods {
		cluster.Await(a.t, func() error {
			response, err := a.Get(pod, "/banner")
			if err == nil && strings.TrimSpace(response.Body) != fmt.Sprintf("%q", banner) {
				return fmt.Errorf("%s answers %+v, want %q", pod, response, banner)
			}
			return err
		})
	}
	return pods
}

// requireUntouched checks that the app has these Pods, that they serve a banner, and that none has restarted.
func (a *app) requireUntouched(pods []string, banner string) {
	a.t.Helper()
	require.Equal(a.t, pods, a.awaitBanner(len(pods), banner))
	for _, pod := range pods {
		require.Zero(a.t, a.Pod(pod).Status.ContainerStatuses[0].RestartCount, pod)
	}
}

func (a *app) deployment() *appsv1.Deployment {
	a.t.Helper()
	deployment, err := a.Client.AppsV1().Deployments(a.Name).Get(a.t.Context(), a.Name, metav1.GetOptions{})
	require.NoError(a.t, err)
	return deployment
}

// awaitLease returns the app's Lease once its job record contains a text.
func (a *app) awaitLease(text string) (lease coordinationv1.Lease) {
	a.t.Helper()
	cluster.Await(a.t, func() error {
		leases, err := a.Client.CoordinationV1().Leases(a.Name).List(a.t.Context(), metav1.ListOptions{})
		if err != nil {
			return err
		}
		if len(leases.Items) != 1 || !strings.Contains(leases.Items[0].Annotations[jobRecord], text) {
			return fmt.Errorf("no job record has %q: %+v", text, leases.Items)
		}
		lease = leases.Items[0]
		return nil
	})
	return lease
}
