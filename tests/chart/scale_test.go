package chart_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	policyv1 "k8s.io/api/policy/v1"
)

func TestReplicas(t *testing.T) {
	t.Parallel()
	t.Run("zero parks the app", func(t *testing.T) {
		out := render(t, file(`replicas: 0`))
		require.Equal(t, new(int32), one[*appsv1.Deployment](t, out).Spec.Replicas)
		require.Empty(t, all[*policyv1.PodDisruptionBudget](out))
		require.NotContains(t, out.notes, "Warning")
	})
	for _, values := range []string{`scaling: {external: true}`, `{scaling: {external: true}, replicas: 3}`, `replicas: null`} {
		t.Run(values+" leaves the count to others, with a budget that blocks no drain", func(t *testing.T) {
			out := render(t, file(values))
			require.Nil(t, one[*appsv1.Deployment](t, out).Spec.Replicas)
			require.Empty(t, all[*autoscalingv2.HorizontalPodAutoscaler](out))
			budget := one[*policyv1.PodDisruptionBudget](t, out).Spec
			require.Nil(t, budget.MinAvailable)
			requireYAML(t, `1`, budget.MaxUnavailable)
		})
	}
	t.Run("the count replaces no Pod", func(t *testing.T) {
		require.Equal(t, render(t, file(`replicas: 1`)).pod(t), render(t, file(`replicas: 2`)).pod(t))
	})
}

func TestTheProgressDeadlineFollowsTheStartup(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]int32{
		`probes: {startupSeconds: 10}`:                                   600,
		`probes: {startupSeconds: 900}`:                                  1440,
		`minReadySeconds: 700`:                                           1300,
		`{strategy: {type: Recreate}, shutdown: {graceSeconds: 995}}`:    1600,
		`{probes: {startupSeconds: 900}, progressDeadlineSeconds: 1000}`: 1000,
	} {
		t.Run(values, func(t *testing.T) {
			require.Equal(t, &want, one[*appsv1.Deployment](t, render(t, file(values))).Spec.ProgressDeadlineSeconds)
		})
	}
}

func TestAutoscalerMetrics(t *testing.T) {
	t.Parallel()
	t.Run("a queue alone needs no CPU request", func(t *testing.T) {
		const queue = `[{type: External, external: {metric: {name: backlog}, target: {type: AverageValue, averageValue: "30"}}}]`
		out := render(t, file(`scaling: {min: 1, max: 9, cpuPercent: 0, metrics: `+queue+`}`))
		requireYAML(t, queue, one[*autoscalingv2.HorizontalPodAutoscaler](t, out).Spec.Metrics)
	})
	t.Run("CPU may pass its request", func(t *testing.T) {
		out := render(t, file(`{scaling: {min: 1, max: 9, cpuPercent: 200}, resources: {requests: {cpu: 1}}}`))
		requireYAML(t, `200`, one[*autoscalingv2.HorizontalPodAutoscaler](t, out).Spec.Metrics[0].Resource.Target.AverageUtilization)
	})
}
