package chart_test

import (
	"path"
	"slices"
	"strconv"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	psa "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
)

// requireInvariants checks what must hold for any values that the chart accepts and that leave the security contexts alone.
func requireInvariants(t tester, out rendered) {
	t.Helper()
	requireDistinct(t, out.ids())
	for _, each := range out.objects {
		require.Empty(t, apivalidation.ValidateObjectMetaAccessor(each, each.GetNamespace() != "", apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")))
	}
	deployment := one[*appsv1.Deployment](t, out)
	template, testPod := deployment.Spec.Template, one[*corev1.Pod](t, out)
	require.Empty(t, validation.IsDNS1123Label(testPod.Name), "the name is the Pod's host name")
	requireRestricted(t, template)
	requireRestricted(t, corev1.PodTemplateSpec{ObjectMeta: testPod.ObjectMeta, Spec: testPod.Spec})
	requireSelectors(t, out)
	requireWiring(t, template.Spec)
	requireGrace(t, template.Spec)

	scaled := len(all[*autoscalingv2.HorizontalPodAutoscaler](out)) > 0
	require.False(t, scaled && deployment.Spec.Replicas != nil, "replicas belong to the autoscaler")
	require.Greater(t, *deployment.Spec.ProgressDeadlineSeconds, deployment.Spec.MinReadySeconds)
	for _, binding := range all[*rbacv1.RoleBinding](out) {
		require.Contains(t, out.ids(), "Role/"+binding.RoleRef.Name)
		require.Equal(t, []rbacv1.Subject{{Kind: "ServiceAccount", Name: template.Spec.ServiceAccountName, Namespace: namespace}}, binding.Subjects)
		require.True(t, *template.Spec.AutomountServiceAccountToken)
	}
}

func requireRestricted(t tester, pod corev1.PodTemplateSpec) {
	t.Helper()
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	require.NoError(t, err)
	results := evaluator.EvaluatePod(psa.LevelVersion{Level: psa.LevelRestricted, Version: psa.LatestVersion()}, &pod.ObjectMeta, &pod.Spec)
	require.Empty(t, policy.AggregateCheckResults(results).ForbiddenDetails)
}

func requireSelectors(t tester, out rendered) {
	t.Helper()
	deployment := one[*appsv1.Deployment](t, out)
	want := map[string]string{"app.kubernetes.io/name": deployment.Name}
	require.Equal(t, want, deployment.Spec.Selector.MatchLabels)
	for _, service := range all[*corev1.Service](out) {
		require.Empty(t, validation.IsDNS1035Label(service.Name))
		if service.Labels["helm.sh/chart"] != "" { // not one of extraObjects
			require.Equal(t, want, service.Spec.Selector)
		}
	}
	for _, budget := range all[*policyv1.PodDisruptionBudget](out) {
		require.Equal(t, want, budget.Spec.Selector.MatchLabels)
	}
	_, err := labels.ValidatedSelectorFromSet(deployment.Spec.Template.Labels)
	require.NoError(t, err, "the Pods' labels")
	require.Empty(t, apivalidation.ValidateAnnotations(deployment.Spec.Template.Annotations, field.NewPath("annotations")))
	selector := labels.SelectorFromSet(want)
	require.True(t, selector.Matches(labels.Set(deployment.Spec.Template.Labels)))
	require.False(t, selector.Matches(labels.Set(one[*corev1.Pod](t, out).Labels)), "the test Pod is selected")
}

func requireWiring(t tester, pod corev1.PodSpec) {
	t.Helper()
	var volumes, paths, variables, ports []string
	for _, volume := range pod.Volumes {
		require.Empty(t, validation.IsDNS1123Label(volume.Name))
		volumes = append(volumes, volume.Name)
		if volume.Secret != nil {
			require.Empty(t, validation.IsDNS1123Subdomain(volume.Secret.SecretName))
		}
	}
	app := pod.Containers[0]
	for _, mount := range app.VolumeMounts {
		require.Contains(t, volumes, mount.Name)
		paths = append(paths, path.Clean(mount.MountPath))
	}
	for _, variable := range app.Env {
		require.Empty(t, validation.IsEnvVarName(variable.Name))
		variables = append(variables, variable.Name)
	}
	told := map[string]string{"http": "XiHan__Server__HttpPort", "grpc": "XiHan__Server__GrpcPort", "admin": "XiHan__Server__AdminPort"}
	for _, port := range app.Ports {
		number := strconv.Itoa(int(port.ContainerPort))
		require.Equal(t, number, environment(app)[told[port.Name]])
		ports = append(ports, number)
	}
	for _, names := range [][]string{volumes, paths, variables, ports} {
		requireDistinct(t, names)
	}
	for name, limit := range app.Resources.Limits {
		require.GreaterOrEqual(t, limit.Cmp(app.Resources.Requests[name]), 0, "the request for %s is above its limit", name)
	}
}

func requireGrace(t tester, pod corev1.PodSpec) {
	t.Helper()
	app := pod.Containers[0]
	stop, err := strconv.ParseInt(environment(app)["XiHan__Kernel__StopTimeoutSeconds"], 10, 64)
	require.NoError(t, err)
	margin, allowed := *pod.TerminationGracePeriodSeconds-stop, []int64{5}
	if app.Lifecycle != nil {
		margin -= app.Lifecycle.PreStop.Sleep.Seconds
		allowed = append(allowed, 2) // after the default sleep of an image that is not Go
	}
	require.Contains(t, allowed, margin)
}

func requireDistinct(t tester, names []string) {
	t.Helper()
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(names))), len(names), "repeated in %v", names)
}
