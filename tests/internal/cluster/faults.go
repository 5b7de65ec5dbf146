package cluster

import (
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Delete deletes a Pod, which gets SIGTERM and its grace period. It does not wait.
func (ns *Namespace) Delete(pod string) {
	ns.t.Helper()
	must(ns.t, ns.Client.CoreV1().Pods(ns.Name).Delete(ns.t.Context(), pod, metav1.DeleteOptions{}))
}

// Signal sends a signal, such as "SIGUSR1", to a Pod's process.
func (ns *Namespace) Signal(pod, signal string) {
	ns.t.Helper()
	OnNode(ns.t, signalCommand(ns.containerID(pod), signal)...)
}

// Kill sends SIGKILL to a Pod's process. The kubelet then restarts the container.
func (ns *Namespace) Kill(pod string) {
	ns.t.Helper()
	ns.Signal(pod, "SIGKILL")
}

// Destroy kills a Pod for good, as the loss of its node would: it neither stops in order nor restarts.
func (ns *Namespace) Destroy(pod string) {
	ns.t.Helper()
	// A stopped process cannot act on the SIGTERM, and gets SIGKILL when the grace period ends.
	ns.Signal(pod, "SIGSTOP")
	must(ns.t, ns.Client.CoreV1().Pods(ns.Name).Delete(ns.t.Context(), pod, *metav1.NewDeleteOptions(1)))
}

// Freeze stops a Pod's process until resume is called.
func (ns *Namespace) Freeze(pod string) (resume func()) {
	ns.t.Helper()
	container := ns.containerID(pod)
	OnNode(ns.t, signalCommand(container, "SIGSTOP")...)
	return ns.undo(signalCommand(container, "SIGCONT"))
}

// Cut drops every packet between a Pod and the API server until heal is called. Probes and Get still reach the Pod.
func (ns *Namespace) Cut(pod string) (heal func()) {
	ns.t.Helper()
	api, err := ns.Client.DiscoveryV1().EndpointSlices("default").Get(ns.t.Context(), "kubernetes", metav1.GetOptions{})
	must(ns.t, err)
	ip, port := ns.Pod(pod).Status.PodIP, strconv.Itoa(int(*api.Ports[0].Port))
	// The API server runs in the node's own network, so its traffic passes INPUT and OUTPUT.
	rules := func(action string) []string {
		return []string{"sh", "-ec", `
			iptables --wait "$1" INPUT --source "$2" --protocol tcp --dport "$3" --jump DROP
			iptables --wait "$1" OUTPUT --destination "$2" --protocol tcp --sport "$3" --jump DROP`, "sh", action, ip, port}
	}
	OnNode(ns.t, rules("--insert")...)
	return ns.undo(rules("--delete"))
}

// undo returns a function that runs command on the node, once, and at the end of the test at the latest.
func (ns *Namespace) undo(command []string) func() {
	done := false
	undo := func() {
		if !done {
			done = true
			OnNode(ns.t, command...)
		}
	}
	ns.t.Cleanup(undo)
	return undo
}

func (ns *Namespace) containerID(pod string) string {
	ns.t.Helper()
	return strings.TrimPrefix(ns.Pod(pod).Status.ContainerStatuses[0].ContainerID, "containerd://")
}

func signalCommand(container, signal string) []string {
	return []string{"ctr", "--namespace", "k8s.io", "tasks", "kill", "--signal", signal, container}
}
