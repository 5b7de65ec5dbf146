//go:build cluster && linux

// Package gitops_test deploys the fixture through real Argo CD and Flux, with the manifests of docs/gitops.md.
// Both run as processes of this machine. Run it with `make gitops`.
package gitops_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

const (
	// replicas is the count in the manual's manifests.
	replicas = 2
	// jobRecord is the Lease's annotation that holds it.
	jobRecord = "xihan.jobs"
)

func TestMain(m *testing.M) {
	cluster.Main(func(t cluster.T) {
		fixture := cluster.Build(t, "tests/kind/fixture")
		cluster.LoadImage(t, image+":v1", fixture)
		cluster.LoadImage(t, image+":v2", fixture)
	})
	m.Run()
}

var scenarios = map[string]func(*testing.T, *app){
	"an install does not drift":           testInstall,
	"good config restarts nothing":        testGoodConfig,
	"bad config is refused":               testBadConfig,
	"a new image gets its own config":     testNewImage,
	"an outside autoscaler's count stays": testOutsideAutoscaler,
	"a prune leaves the Lease":            testPrune,
}

func runScenarios(t *testing.T, tool tool) {
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, newApp(t, tool))
		})
	}
}

// requireIdle has the tool compare again and again, and checks that it finds nothing to do.
func requireIdle(t *testing.T, a *app, period time.Duration) {
	t.Helper()
	before := a.tool.lastAction(a)
	for end := time.Now().Add(period); time.Now().Before(end); time.Sleep(10 * time.Second) {
		a.tool.reconcile(a)
		require.NoError(t, a.tool.settled(a))
		require.Equal(t, before, a.tool.lastAction(a))
	}
}

func testInstall(t *testing.T, a *app) {
	a.deploy(settings("Banner: one"))
	pods := a.awaitBanner(replicas, "one")
	requireIdle(t, a, 2*time.Minute)
	a.requireUntouched(pods, "one")

	// The quiet proves something only if the tool would have noticed drift.
	before := a.tool.lastAction(a)
	a.Run(cluster.Kubectl, "scale", "deployment", a.Name, "--replicas", "3")
	a.tool.reconcile(a)
	cluster.Await(t, func() error {
		if count := *a.deployment().Spec.Replicas; count != replicas || a.tool.lastAction(a) == before {
			return fmt.Errorf("%d replicas after %s", count, before)
		}
		return nil
	})
}

func testGoodConfig(_ *testing.T, a *app) {
	a.deploy(settings("Banner: one"))
	pods := a.awaitBanner(replicas, "one")

	a.deploy(settings("Banner: two"))
	a.requireUntouched(pods, "two")
}

func testBadConfig(t *testing.T, a *app) {
	a.deploy(settings("Banner: one"))
	pods := a.awaitBanner(replicas, "one")

	a.submit(settings("Banner: two, Count: many"))
	failure := a.awaitFailure()
	t.Log("the tool says:", failure)
	require.Contains(t, failure, a.Name+"-check")
	require.Contains(t, a.Run(cluster.Kubectl, "logs", "--selector", "xihan.check="+a.Name, "--tail=-1"), "problem: Fixture:Count")
	// Argo CD shows this message as the health of the Pod.
	require.Contains(t, a.Run(cluster.Kubectl, "get", "pods", "--selector", "xihan.check="+a.Name,
		"--output", "jsonpath={..terminated.message}"), "problem: Fixture:Count")
	require.NotContains(t, a.Run(cluster.Kubectl, "get", "configmap", a.Name+"-config", "--output", "yaml"), "many")
	a.requireUntouched(pods, "one")

	a.deploy(settings("Banner: two, Count: 2"))
	a.requireUntouched(pods, "two")
}

func testNewImage(t *testing.T, a *app) {
	const newImage = "image: {tag: v2}\n"
	first := settings("Banner: one")
	a.deploy(first)
	pods := a.awaitBanner(replicas, "one")

	// The new Pod never finishes starting, so the old ones live on beside its files.
	a.submit(newImage + settings("Banner: two, HoldStart: true"))
	for _, pod := range pods {
		cluster.Await(t, func() error {
			if log := a.Run(cluster.Kubectl, "logs", pod); !strings.Contains(log, "config is held back") {
				return fmt.Errorf("%s has not held back the new files:\n%s", pod, log)
			}
			return nil
		})
		require.Equal(t, "one", cluster.GetJSON[string](a.Namespace, pod, "/banner"))
	}
	a.tool.undo(a, first)
	a.requireUntouched(pods, "one")

	a.deploy(newImage + settings("Banner: two"))
	for _, pod := range a.awaitBanner(replicas, "two") {
		require.Equal(t, image+":v2", a.Pod(pod).Spec.Containers[0].Image)
	}

	a.deploy(first)
	for _, pod := range a.awaitBanner(replicas, "one") {
		require.Equal(t, image+":v1", a.Pod(pod).Spec.Containers[0].Image)
	}
}

func testOutsideAutoscaler(t *testing.T, a *app) {
	// The null only takes the manual's count out, and does not reach the tool.
	const external = "scaling: {external: true}\nreplicas: null\n"
	a.deploy(external + settings("Banner: one"))

	// This writes the scale subresource, as every autoscaler does.
	a.Run(cluster.Kubectl, "scale", "deployment", a.Name, "--replicas", "3")
	pods := a.awaitBanner(3, "one")
	a.awaitSettled()
	requireIdle(t, a, 30*time.Second)

	a.deploy(external + settings("Banner: two"))
	a.requireUntouched(pods, "two")

	a.deploy(external + settings("Banner: two") + "image: {tag: v2}")
	require.EqualValues(t, 3, *a.deployment().Spec.Replicas)
}

func testPrune(t *testing.T, a *app) {
	withJob := settings("InvoiceSeconds: 1")
	spare := func() string { return a.Run(cluster.Kubectl, "get", "configmap", "spare", "--ignore-not-found") }
	a.deploy(withJob + "extraObjects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: spare}}]")
	require.NotEmpty(t, spare())
	a.Run(cluster.Kubectl, "annotate", "lease", a.awaitLease("").Name, "xihan.run=invoices")
	before := a.awaitLease("lastSuccess")
	require.Contains(t, before.Annotations["xihan.app"], a.Name, "the Lease names its app, which no tool may take for a claim")
	requireKept := func() {
		t.Helper()
		after := a.awaitLease("")
		require.Equal(t, before.UID, after.UID)
		require.JSONEq(t, before.Annotations[jobRecord], after.Annotations[jobRecord])
	}

	a.deploy(withJob)
	require.Empty(t, spare())
	requireKept()

	a.tool.remove(a)
	a.AwaitReady(a.Name, 0)
	requireKept()
}
