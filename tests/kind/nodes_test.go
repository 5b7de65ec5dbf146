//go:build cluster

package kind_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// It labels the nodes, so it must not be parallel.
func TestReplicasSpreadOverNodesAndZones(t *testing.T) {
	nodes := append([]cluster.Node{cluster.ControlPlane}, cluster.Workers...)
	// place returns the nodes that the scheduler gives to a new release. Its image does not exist, so nothing runs.
	place := func(t *testing.T, r *helmRelease, replicas int) (placed []cluster.Node) {
		t.Helper()
		r.apply("install", fmt.Sprintf("{replicas: %d, image: {tag: none}, tolerations: [{operator: Exists}]}", replicas))
		cluster.Await(t, func() error {
			placed = nil
			for _, pod := range r.Pods(sample) {
				placed = append(placed, cluster.Node(pod.Spec.NodeName))
			}
			if len(placed) != replicas || slices.Contains(placed, "") {
				return fmt.Errorf("the Pods are on %q", placed)
			}
			return nil
		})
		return placed
	}

	t.Run("with no zone labels", func(t *testing.T) {
		require.ElementsMatch(t, nodes, place(t, newHelmRelease(t, cluster.Helm3), len(nodes)))
	})
	// Whichever node the scheduler likes least, it is alone in its zone once.
	for _, alone := range nodes {
		t.Run("with "+string(alone)+" alone in its zone", func(t *testing.T) {
			r := newHelmRelease(t, cluster.Helm3)
			t.Cleanup(func() { r.Run(cluster.Kubectl, "label", "nodes", "--all", corev1.LabelTopologyZone+"-") })
			r.Run(cluster.Kubectl, "label", "nodes", "--all", corev1.LabelTopologyZone+"=east")
			r.Run(cluster.Kubectl, "label", "node", string(alone), "--overwrite", corev1.LabelTopologyZone+"=west")
			placed := place(t, r, 2)
			require.Contains(t, placed, alone)
			require.NotEqual(t, placed[0], placed[1])
		})
	}
}

func TestLongDrainOfTheLeadersNodeLosesNoRequest(t *testing.T) {
	d, stop := installBehindTraefik(t)
	leader, _ := d.awaitLeader(2)
	node := d.NodeOf(leader)

	drained := time.Now()
	d.Drain(node)
	pods := d.AwaitReady(sample, 2)
	stop()

	for _, pod := range pods {
		require.NotEqual(t, node, d.NodeOf(pod))
	}
	require.Zero(t, d.log.AwaitExit(leader).ExitCode)
	require.NotEqual(t, leader, d.log.Await("", "heartbeat", d.log.Await(leader, "stopped leading", drained).Time).Pod)
}

func TestLongKilledNodesPodIsReplaced(t *testing.T) {
	d := newDeployment(t, sample).install("")
	leader, followers := d.awaitLeader(2)
	old := append(followers, leader)

	killed := time.Now()
	d.KillNode(d.NodeOf(leader))
	var replacement *corev1.Pod
	cluster.Await(t, func() error {
		for _, pod := range d.Pods(sample) {
			if !slices.Contains(old, pod.Name) && cluster.IsReady(&pod) {
				replacement = &pod
				return nil
			}
		}
		return errors.New("no new Pod is ready")
	})

	started := replacement.Status.ContainerStatuses[0].State.Running.StartedAt.Time
	requireWithin(t, "from the node's loss to the replacement's start", killed, started, 90*time.Second)
	takeover := d.log.Await("", "leading", killed)
	t.Logf("%s led after %v", takeover.Pod, takeover.Time.Sub(killed).Round(time.Second))
	require.NotEqual(t, leader, takeover.Pod)
}
