//go:build cluster && linux

package gitops_test

import (
	"fmt"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

func TestArgoCD(t *testing.T) {
	t.Parallel()
	argo := startArgoCD(t)
	runScenarios(t, argo)
	t.Run("a revert can skip a check that has no room", func(t *testing.T) {
		t.Parallel()
		testRevertWithNoRoom(t, newApp(t, argo))
	})
}

// To Argo CD a revert is a sync like any other, and so runs the check.
func testRevertWithNoRoom(t *testing.T, a *app) {
	const files = "contents: {appsettings.json: {Fixture: {Banner: one}}}"
	a.deploy("config: {" + files + "}")
	pods := a.awaitBanner(replicas, "one")
	a.Run(cluster.Kubectl, "create", "quota", "one-spare-pod", "--hard", fmt.Sprint("pods=", replicas+1))
	a.submit("image: {tag: v2}\n" + settings("HoldStart: true"))
	cluster.Await(t, func() error {
		if count := len(a.Pods(a.Name)); count == replicas {
			return fmt.Errorf("the rollout has not added to the %d Pods", count)
		}
		return nil
	})

	a.submit("config: {checkTimeoutSeconds: 5, " + files + "}")
	require.Contains(t, a.awaitFailure(), "deadline")

	a.deploy("config: {check: false, " + files + "}")
	a.requireUntouched(pods, "one")
}

// argoCDSettings are the least that Argo CD starts with, and leave its defaults alone.
const argoCDSettings = `
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, labels: {app.kubernetes.io/part-of: argocd}}
---
apiVersion: v1
kind: Secret
metadata: {name: argocd-secret, labels: {app.kubernetes.io/part-of: argocd}}
stringData: {server.secretkey: unused}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default}
spec:
  sourceRepos: ["*"]
  destinations: [{server: "*", namespace: "*"}]
  clusterResourceWhitelist: [{group: "*", kind: "*"}]
`

type argoCD struct {
	// home holds the settings and the Applications.
	home       *cluster.Namespace
	repository string
}

func startArgoCD(t *testing.T) argoCD {
	t.Helper()
	home := cluster.NewNamespace(t, "argocd")
	installKinds(t, home, part(t, "argocd/crds.yaml"))
	apply(t, home, argoCDSettings)
	server, err := url.Parse(home.Config.Host)
	require.NoError(t, err)
	repository := chartRepository(t)
	dir := cluster.TempDir(t)
	start(t, hostCommand(home, dir, part(t, "argocd/bin/socat"), "UNIX-LISTEN:api.sock,fork", "TCP:"+server.Host+",nodelay"))

	// The controller serves metrics on every interface, and has no flag against it. So it gets a network with only loopback.
	// As the first process of a PID namespace, the script takes its children with it.
	cmd := hostCommand(home, dir, cluster.Path("tests/gitops/run-argocd"), home.Name, server.Port())
	cmd.Env = append(cmd.Env, "PATH="+cluster.Path(".bin")+":"+part(t, "argocd/bin")+":"+os.Getenv("PATH"))
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID
	cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
	cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	start(t, cmd)
	return argoCD{home: home, repository: "file://" + repository}
}

// An application has the fields of an Application that the tests read.
type application struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct{ Source any }
	Status            struct {
		Health struct{ Status string }
		Sync   struct {
			Status     string
			ComparedTo struct{ Source any }
		}
		OperationState struct{ Phase, Message, StartedAt string }
		Conditions     []struct{ Type, Message string }
	}
}

func (c argoCD) application(a *app) application {
	a.t.Helper()
	return get[application](a.t, c.home, "application/"+a.Name)
}

func (c argoCD) submit(a *app, values map[string]any) {
	a.t.Helper()
	manifest := documented(a.t, "Application", "shop", a.Name, "namespace: argocd", "namespace: "+c.home.Name, documentedRepository, c.repository)
	override(a.t, manifest, values, "spec", "source", "helm", "valuesObject")
	apply(a.t, c.home, toYAML(a.t, manifest))
	a.t.Cleanup(func() { c.kubectl(a, "delete", "application", a.Name, "--ignore-not-found") })
}

func (c argoCD) settled(a *app) error {
	live := c.application(a)
	status := live.Status
	switch {
	case !equality.Semantic.DeepEqual(live.Spec.Source, status.Sync.ComparedTo.Source):
		return fmt.Errorf("the latest values have not been compared: %+v", status)
	case status.Sync.Status != "Synced", status.Health.Status != "Healthy", status.OperationState.Phase != "Succeeded":
		return fmt.Errorf("the Application's status is %+v", status)
	}
	return nil
}

func (c argoCD) failure(a *app) string {
	status := c.application(a).Status
	if status.OperationState.Phase != "Failed" {
		return ""
	}
	// The message of the sync is general. That of each object says which failed.
	return c.kubectl(a, "get", "application", a.Name, "--output",
		`jsonpath={.status.operationState.syncResult.resources[?(@.hookPhase=="Failed")]['name','message']}`)
}

func (c argoCD) lastAction(a *app) string {
	return "the sync at " + c.application(a).Status.OperationState.StartedAt
}

func (c argoCD) reconcile(a *app) {
	a.t.Helper()
	const refresh = "argocd.argoproj.io/refresh"
	c.kubectl(a, "annotate", "application", a.Name, "--overwrite", refresh+"=hard")
	cluster.Await(a.t, func() error {
		if _, pending := c.application(a).Annotations[refresh]; pending {
			return fmt.Errorf("%s has not been refreshed", a.Name)
		}
		return nil
	})
}

// undo reverts, since Argo CD rolls nothing back by itself.
func (c argoCD) undo(a *app, previous string) {
	a.t.Helper()
	a.submit(previous)
}

func (c argoCD) remove(a *app) {
	a.t.Helper()
	c.kubectl(a, "patch", "application", a.Name, "--type", "merge", "--patch", `{"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}}`)
	c.kubectl(a, "delete", "application", a.Name, "--timeout", cluster.Patience.String())
}

// kubectl runs in Argo CD's namespace, and fails the app's test.
func (c argoCD) kubectl(a *app, args ...string) string {
	a.t.Helper()
	return strings.TrimSpace(cluster.Run(a.t, c.home.Command(cluster.Kubectl, args...)))
}
