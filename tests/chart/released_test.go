package chart_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chartutil"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
)

const releasedChart = "testdata/xihan-app-0.2.0.tgz"

// comparablePart returns a release's objects by Kind/name, without what has changed on purpose since chart 0.2.0.
func comparablePart(out rendered) map[string]object {
	objects := map[string]object{}
	for i, each := range out.objects {
		delete(each.GetLabels(), "helm.sh/chart")
		switch each := each.(type) {
		case *corev1.Service:
			if len(each.Spec.Ports) == 0 {
				continue // It only listed the Pods for `helm test`.
			}
		case *corev1.ConfigMap:
			delete(each.Data, markKey)
			delete(each.Annotations, "xihan.checksum")
			if len(each.Annotations) == 0 {
				each.Annotations = nil
			}
		case *corev1.Pod:
			each.Labels, each.Annotations, each.Spec.Containers[0].Command = nil, nil, nil
		case *appsv1.Deployment:
			removeAdditions(&each.Spec.Template.Spec)
		}
		objects[out.ids()[i]] = each
	}
	return objects
}

func removeAdditions(pod *corev1.PodSpec) {
	if pod.Affinity == nil {
		pod.Affinity = &corev1.Affinity{}
	}
	if strings.Contains(pod.Affinity.PodAntiAffinity.String(), corev1.LabelTopologyZone) {
		pod.Affinity.PodAntiAffinity = nil
	}
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			containers[i].TerminationMessagePolicy = ""
			containers[i].Env = slices.DeleteFunc(containers[i].Env, func(variable corev1.EnvVar) bool {
				return variable.Name == markVariable || variable.Name == "XIHAN_APP_NAME"
			})
		}
	}
}

// requireSameObjects checks that values which the released chart accepts still give the same objects.
func requireSameObjects(t tester, released, current, values string) (accepted bool) {
	t.Helper()
	before, err := tryRender(t, input{Chart: released, Values: values})
	if err != nil {
		return false
	}
	after := render(t, input{Chart: current, Values: values})
	require.Equal(t, len(before.checks) > 0, len(after.checks) > 0, "one of them has no config check")
	require.Equal(t, comparablePart(before), comparablePart(after))
	return true
}

// withDefaults does what --reuse-values does: the installed chart's defaults take the place of the chart's own.
func withDefaults(t *testing.T, chart, defaults string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(chart)))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "values.yaml"), []byte(readFile(t, defaults)), 0o600))
	return dir
}

func TestReleasedValuesGiveTheSameObjects(t *testing.T) {
	t.Parallel()
	unpacked := t.TempDir()
	require.NoError(t, chartutil.ExpandFile(unpacked, releasedChart))
	released := filepath.Join(unpacked, "xihan-app")
	const firstDefaults = "testdata/defaults-0.1.0.yaml"

	for name, charts := range map[string]struct{ released, current string }{
		"as they are":       {released, chartDir},
		"reused from 0.2.0": {released, withDefaults(t, chartDir, filepath.Join(released, "values.yaml"))},
		"reused from 0.1.0": {withDefaults(t, released, firstDefaults), withDefaults(t, chartDir, firstDefaults)},
	} {
		for values := range strings.SplitSeq(readFile(t, "testdata/values-0.2.0.yaml"), "\n---\n") {
			source, _, _ := strings.Cut(values, "\n")
			t.Run(name+" "+source, func(t *testing.T) {
				require.True(t, requireSameObjects(t, charts.released, charts.current, values))
			})
		}
	}
}

func TestAnyValuesGiveTheSameObjectsOrAClearRefusal(t *testing.T) {
	t.Parallel()
	outcomes := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		values := anyValues(t)
		accepted := requireSameObjects(t, releasedChart, chartDir, values)
		outcomes[accepted]++
		if _, err := tryRender(t, file(values)); err != nil {
			require.Regexp(t, `^(execution error at|values don't meet)`, err.Error(), "a crash, not a refusal")
		}
	})
	require.Greater(t, outcomes[true], outcomes[false]/3, "the generator hardly reaches the templates")
	t.Logf("%d compared", outcomes[true])
}
