//go:build cluster && linux

package gitops_test

import (
	"fmt"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// fluxTimeout replaces the five minutes after which Flux gives up on a rollout.
const fluxTimeout = 90 * time.Second

func TestFlux(t *testing.T) {
	t.Parallel()
	runScenarios(t, startFlux(t))
}

type flux struct {
	repository string
}

func startFlux(t *testing.T) flux {
	t.Helper()
	ns := cluster.NewNamespace(t, "flux")
	crds := part(t, "flux/crds.yaml")
	installKinds(t, ns, crds)
	dir := cluster.TempDir(t)
	storage := freeAddress(t)
	// An address of 0 turns that server off.
	start(t, hostCommand(ns, dir, part(t, "flux/source-controller"), "--metrics-addr=0", "--health-addr=0",
		"--storage-path="+dir, "--storage-addr="+storage, "--storage-adv-addr="+storage))
	start(t, hostCommand(ns, dir, part(t, "flux/helm-controller"), "--metrics-addr=0", "--health-addr=0",
		fmt.Sprint("--concurrent=", len(scenarios))))
	// The kinds must go while the controllers can still remove their finalizers.
	t.Cleanup(func() { removeKinds(ns, crds) })
	return flux{repository: serveGit(t, chartRepository(t))}
}

// serveGit returns a loopback URL for a repository, since Flux reads no file:// ones.
func serveGit(t *testing.T, repository string) string {
	t.Helper()
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	server := httptest.NewServer(&cgi.Handler{
		Path: git,
		Args: []string{"http-backend"},
		Env:  []string{"GIT_PROJECT_ROOT=" + repository, "GIT_HTTP_EXPORT_ALL=true"},
	})
	t.Cleanup(server.Close)
	return server.URL + "/.git"
}

// A helmRelease has the fields of a HelmRelease that the tests read.
type helmRelease struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		ObservedGeneration     int64
		LastHandledReconcileAt string
		Conditions             []metav1.Condition
		History                []struct{ Version int }
	}
}

func (flux) release(a *app) helmRelease {
	a.t.Helper()
	return get[helmRelease](a.t, a.Namespace, "helmrelease/"+a.Name)
}

func (f flux) submit(a *app, values map[string]any) {
	a.t.Helper()
	source := documented(a.t, "GitRepository", "shop", a.Name, documentedRepository, f.repository)
	release := documented(a.t, "HelmRelease", "shop", a.Name)
	override(a.t, release, values, "spec", "values")
	require.NoError(a.t, unstructured.SetNestedField(release, fluxTimeout.String(), "spec", "timeout"))
	apply(a.t, a.Namespace, toYAML(a.t, source)+"---\n"+toYAML(a.t, release))
}

func (f flux) settled(a *app) error {
	release := f.release(a)
	if release.Status.ObservedGeneration != release.Generation || !meta.IsStatusConditionTrue(release.Status.Conditions, "Ready") {
		return fmt.Errorf("the status of generation %d is %+v", release.Generation, release.Status)
	}
	return nil
}

// failure waits for the rollback, which follows every failed upgrade.
func (f flux) failure(a *app) string {
	conditions := f.release(a).Status.Conditions
	if !meta.IsStatusConditionTrue(conditions, "Remediated") {
		return ""
	}
	return meta.FindStatusCondition(conditions, "Released").Message
}

// lastAction counts corrections of drift too, since they make no revision.
func (f flux) lastAction(a *app) string {
	drift := a.Run(cluster.Kubectl, "get", "events", "--field-selector", "reason=DriftDetected", "--output", "jsonpath={.items[*].message}")
	return fmt.Sprintf("revision %d, drift %q", f.release(a).Status.History[0].Version, drift)
}

func (f flux) reconcile(a *app) {
	a.t.Helper()
	request := time.Now().Format(time.RFC3339Nano)
	a.Run(cluster.Kubectl, "annotate", "helmrelease", a.Name, "--overwrite", "reconcile.fluxcd.io/requestedAt="+request)
	cluster.Await(a.t, func() error {
		if f.release(a).Status.LastHandledReconcileAt != request {
			return fmt.Errorf("%s has not been reconciled", a.Name)
		}
		return nil
	})
}

// undo only waits, since Flux rolls back by itself.
func (flux) undo(a *app, _ string) {
	a.t.Helper()
	a.Run(cluster.Kubectl, "wait", "helmrelease/"+a.Name, "--for", "condition=Remediated", "--timeout", (fluxTimeout + cluster.Patience).String())
}

func (flux) remove(a *app) {
	a.t.Helper()
	a.Run(cluster.Kubectl, "delete", "helmrelease", a.Name, "--timeout", cluster.Patience.String())
}
