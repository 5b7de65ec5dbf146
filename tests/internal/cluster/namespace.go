package cluster

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// A Tool is a program in .bin/, where `make tools` puts it.
type Tool string

// The tools that talk to the cluster.
const (
	Helm3   Tool = "helm"
	Helm4   Tool = "helm4"
	Kubectl Tool = "kubectl"
)

// A Namespace enforces the restricted Pod Security level, and lasts as long as its T.
type Namespace struct {
	Name   string
	Client kubernetes.Interface
	Config *rest.Config
	// Kubeconfig is the file that Config came from.
	Kubeconfig string
	// Env is the environment in which helm and kubectl reach the test cluster.
	Env []string

	t    T
	http *http.Client
}

// NewNamespace creates a namespace whose name starts with prefix.
func NewNamespace(t T, prefix string) *Namespace {
	t.Helper()
	kubeconfig := strings.TrimSpace(script(t, "kubeconfig"))
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		t.Fatalf("no test cluster; start one with `make images`: %v", err)
	}
	config.QPS = -1
	httpClient, err := rest.HTTPClientFor(config)
	must(t, err)
	client, err := kubernetes.NewForConfigAndClient(config, httpClient)
	must(t, err)

	created, err := client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: prefix + "-",
		Labels: map[string]string{
			"pod-security.kubernetes.io/enforce": "restricted",
			"pod-security.kubernetes.io/warn":    "restricted",
		},
	}}, metav1.CreateOptions{})
	must(t, err)
	ns := &Namespace{Name: created.Name, Client: client, Config: config, Kubeconfig: kubeconfig, Env: toolEnv(kubeconfig), t: t, http: httpClient}
	t.Cleanup(ns.delete)

	// No Pod is admitted before its ServiceAccount exists.
	Await(t, func() error {
		_, err := client.CoreV1().ServiceAccounts(ns.Name).Get(t.Context(), "default", metav1.GetOptions{})
		return err
	})
	return ns
}

func (ns *Namespace) delete() {
	if ns.t.Failed() {
		state, err := Output(ns.Command(Kubectl, "get", "pods,events,leases", "--output", "wide"))
		ns.t.Logf("namespace %s (%v):\n%s", ns.Name, err, state)
	}
	must(ns.t, ns.Client.CoreV1().Namespaces().Delete(context.Background(), ns.Name, metav1.DeleteOptions{}))
}

// Command prepares a run of a tool in this namespace, from the checkout's root. Pass it to Output or Run.
func (ns *Namespace) Command(tool Tool, args ...string) *exec.Cmd {
	cmd := exec.Command(Path(".bin/"+string(tool)), append([]string{"--namespace", ns.Name}, args...)...)
	cmd.Dir, cmd.Env = Path("."), ns.Env
	return cmd
}

// Run runs a tool in this namespace, and returns its standard output.
func (ns *Namespace) Run(tool Tool, args ...string) string {
	ns.t.Helper()
	return Run(ns.t, ns.Command(tool, args...))
}

// Install installs or upgrades a release of the chart with Helm 3, and does not wait for its Pods.
// The values are YAML, and override any files that args name.
func (ns *Namespace) Install(release, values string, args ...string) {
	ns.t.Helper()
	cmd := ns.Command(Helm3, "upgrade", "--install", release, "charts/xihan-app")
	cmd.Args = append(append(cmd.Args, args...), "--values", "-")
	cmd.Stdin = strings.NewReader(values)
	Run(ns.t, cmd)
}

// Rollout replaces every Pod of a Deployment, and returns once the old ones are gone.
func (ns *Namespace) Rollout(app string) {
	ns.t.Helper()
	replicas := len(ns.Pods(app))
	ns.Run(Kubectl, "rollout", "restart", "deployment/"+app)
	ns.Run(Kubectl, "rollout", "status", "deployment/"+app, fmt.Sprint("--timeout=", Patience))
	ns.AwaitReady(app, replicas)
}
