//go:build cluster

package kind_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

func TestBudgetRefusesToEvictTheLastPod(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, fixture).install("")
	pods := d.AwaitReady(fixture, 2)
	// With no replacement, the second Pod stays the last one.
	d.Run(cluster.Kubectl, "create", "quota", "no-more-pods", "--hard", "pods=0")
	cluster.Await(t, func() error {
		budget, err := d.Client.PolicyV1().PodDisruptionBudgets(d.Name).Get(t.Context(), fixture, metav1.GetOptions{})
		if err == nil && budget.Status.DisruptionsAllowed != 1 {
			return fmt.Errorf("the budget's status is %+v", budget.Status)
		}
		return err
	})
	evict := func(pod string) error {
		return d.Client.PolicyV1().Evictions(d.Name).Evict(t.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: d.Name, Name: pod}})
	}

	require.NoError(t, evict(pods[0]))
	err := evict(pods[1])
	require.True(t, apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause), "got %v", err)
	require.Equal(t, pods[1:], d.AwaitReady(fixture, 1))
}

func TestAutoscalerHoldsTheMinimum(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, fixture).install("{scaling: {min: 2, max: 4}}")
	d.AwaitReady(fixture, 2)

	d.Run(cluster.Kubectl, "scale", "deployment", fixture, "--replicas", "1")
	d.Run(cluster.Kubectl, "wait", "deployment/"+fixture, "--for", "jsonpath={.spec.replicas}=2", "--timeout", cluster.Patience.String())
	d.AwaitReady(fixture, 2)
}
