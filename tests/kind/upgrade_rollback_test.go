//go:build cluster

package kind_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

func TestRollbackNeedsNoPod(t *testing.T) {
	t.Parallel()
	eachHelm(t, func(t *testing.T, r *helmRelease) {
		// The release has a tag of its own, which can leave the nodes.
		tagged := "localhost/xihan-fixture:" + r.Name
		onWorkers := func(args ...string) {
			for _, node := range cluster.Workers {
				node.Run(t, append([]string{"ctr", "--namespace", "k8s.io", "images"}, args...)...)
			}
		}
		onWorkers("tag", cluster.FixtureImage, tagged)
		t.Cleanup(func() { onWorkers("remove", tagged) })
		good := taggedFixtureWith(r.Name, "{Fixture: {Banner: good}}")
		r.apply("install", taggedFixtureWith(r.Name, "{Fixture: {Banner: first}}"))
		pod := r.AwaitReady(sample, 1)[0]
		r.apply("upgrade", good)
		template := r.workload().Spec.Template
		requireRolledBack := func(t *testing.T) {
			require.Contains(t, r.Run(r.helm, "status", sample), "STATUS: deployed")
			require.Equal(t, template, r.workload().Spec.Template)
			require.Equal(t, []string{pod}, r.AwaitReady(sample, 1))
			r.awaitAnswer(pod, "/banner", http.StatusOK, "good")
		}

		t.Log("a stuck rollout fills the quota")
		r.limitPods(2)
		_, err := cluster.Output(r.command("upgrade", good+heldStarts, "--wait", r.atomic(), "--timeout", "20s"))
		require.ErrorContains(t, err, "has been rolled back")
		requireRolledBack(t)

		t.Log("the old image is gone, and a policy refuses every Pod")
		r.apply("upgrade", fixtureWithBanner("stuck")+heldStarts)
		r.awaitNewPod(pod)
		onWorkers("remove", tagged)
		r.admitOnly("false")
		r.Run(r.helm, "rollback", sample, "2", "--timeout", "30s")
		requireRolledBack(t)
	})
}

func TestBareRollbackToARefusedRevisionIsMendedByAnother(t *testing.T) {
	t.Parallel()
	eachHelm(t, func(t *testing.T, r *helmRelease) {
		r.apply("install", fixtureWithBanner("good"))
		pod := r.AwaitReady(sample, 1)[0]

		t.Log("revision 2 is refused, and 3 is the automatic rollback")
		_, err := cluster.Output(r.command("upgrade", fixtureWith("{Fixture: {Banner: never, Count: nineteen}}"), "--wait", r.atomic()))
		require.ErrorContains(t, err, "problem: Fixture:Count")
		require.ErrorContains(t, err, "has been rolled back")

		t.Log("a bare rollback goes to revision 2")
		r.Run(r.helm, "rollback", sample)
		r.awaitAnswer(pod, "/health/config", http.StatusServiceUnavailable, "")
		require.Equal(t, "good", cluster.GetJSON[string](r.Namespace, pod, "/banner"))
		_, err = cluster.Output(r.Command(r.helm, "test", sample, "--logs"))
		require.ErrorContains(t, err, "rejects its config")

		t.Log("the next goes to revision 3")
		r.Run(r.helm, "rollback", sample)
		r.awaitAnswer(pod, "/health/config", http.StatusOK, "")
		r.Run(r.helm, "test", sample)
		require.Equal(t, []string{pod}, r.AwaitReady(sample, 1))
		require.Empty(t, r.log.Lines(pod, "banner changed"))
	})
}
