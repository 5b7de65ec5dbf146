// Package chart_test renders the chart through the Helm SDK and checks the objects that come out.
package chart_test

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/cli/values"
	helmrelease "helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"
)

const (
	chartDir  = "../../charts/xihan-app"
	namespace = "apps"
)

// strict refuses unknown and repeated fields.
var strict = func() runtime.Decoder {
	types := runtime.NewScheme()
	utilruntime.Must(scheme.AddToScheme(types))
	utilruntime.Must(gatewayv1.Install(types))
	utilruntime.Must(monitoringv1.AddToScheme(types))
	return serializer.NewCodecFactory(types, serializer.EnableStrict).UniversalDeserializer()
}()

// tester is what *testing.T and *rapid.T have in common.
type tester interface {
	require.TestingT
	Helper()
	Cleanup(func())
}

// input is a helm command line.
type input struct {
	Chart   string            // chartDir by default
	Release string            // "demo" by default
	Values  string            // the text of a values file
	Overlay string            // the text of a second one
	Set     string            // --set
	SetFile map[string]string // --set-file, from a key to the file's contents
	Upgrade bool              // as `helm upgrade` renders it
	Kube    string            // --kube-version
	APIs    []string          // the cluster's API versions, beside the built-in ones
}

// withFile is a command line that gives one config file.
func withFile(name, contents string) input {
	return input{SetFile: map[string]string{contentsKey(name): contents}}
}

func contentsKey(name string) string {
	return "config.contents." + strings.ReplaceAll(name, ".", `\.`)
}

// flags writes the input's files, so that values take the same way into Helm as a user's.
func (in input) flags(t tester) values.Options {
	t.Helper()
	dir, written := tempDir(t), 0
	write := func(contents string) string {
		written++
		path := filepath.Join(dir, strconv.Itoa(written))
		require.NoError(t, os.WriteFile(path, []byte(contents), 0o600))
		return path
	}
	options := values.Options{ValueFiles: []string{write(in.Values), write(in.Overlay)}, Values: []string{in.Set}}
	for key, contents := range in.SetFile {
		options.FileValues = append(options.FileValues, key+"="+write(contents))
	}
	return options
}

// tempDir stands in for TempDir, which *rapid.T lacks.
func tempDir(t tester) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "chart-test")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	return dir
}

type object interface {
	metav1.Object
	runtime.Object
}

// rendered is a release's objects, the test hook among them, and its install notes.
type rendered struct {
	objects []object
	checks  []object // the pre-upgrade hooks, which are not among the objects
	notes   string
	text    string // as `helm template` prints it
}

func tryRender(t tester, in input) (rendered, error) {
	t.Helper()
	flags := in.flags(t)
	merged, err := flags.MergeValues(nil)
	require.NoError(t, err)
	chart, err := loader.Load(cmp.Or(in.Chart, chartDir))
	require.NoError(t, err)

	install := action.NewInstall(&action.Configuration{Log: func(string, ...any) {}})
	install.DryRun, install.ClientOnly, install.IsUpgrade = true, true, in.Upgrade
	install.ReleaseName, install.Namespace = cmp.Or(in.Release, "demo"), namespace
	install.APIVersions = in.APIs
	if in.Kube != "" {
		install.KubeVersion, err = chartutil.ParseKubeVersion(in.Kube)
		require.NoError(t, err)
	}
	release, err := install.Run(chart, merged)
	if err != nil {
		return rendered{}, err
	}
	out := rendered{objects: decode(t, release.Manifest), notes: release.Info.Notes, text: release.Manifest}
	for _, hook := range release.Hooks {
		out.text += "---\n" + hook.Manifest + "\n"
		if slices.Contains(hook.Events, helmrelease.HookPreUpgrade) {
			out.checks = append(out.checks, decode(t, hook.Manifest)...)
		} else {
			out.objects = append(out.objects, decode(t, hook.Manifest)...)
		}
	}
	return out, nil
}

// render also checks the invariants, so every test does.
func render(t tester, in input) rendered {
	t.Helper()
	out, err := tryRender(t, in)
	require.NoError(t, err)
	requireInvariants(t, out)
	return out
}

func decode(t tester, manifest string) []object {
	t.Helper()
	documents := releaseutil.SplitManifests(manifest)
	var objects []object
	for _, key := range slices.Sorted(maps.Keys(documents)) {
		// Helm trims each document, and Kubernetes' reader ends its last line again.
		decoded, _, err := strict.Decode([]byte(documents[key]+"\n"), nil, nil)
		require.NoError(t, err, documents[key])
		typed, ok := decoded.(object)
		require.True(t, ok, documents[key])
		objects = append(objects, typed)
	}
	return objects
}

func all[T object](out rendered) []T {
	var found []T
	for _, candidate := range out.objects {
		if typed, ok := candidate.(T); ok {
			found = append(found, typed)
		}
	}
	return found
}

func one[T object](t tester, out rendered) T {
	t.Helper()
	found := all[T](out)
	require.Len(t, found, 1)
	return found[0]
}

// ids lists the objects as Kind/name.
func (out rendered) ids() []string {
	var ids []string
	for _, each := range out.objects {
		ids = append(ids, each.GetObjectKind().GroupVersionKind().Kind+"/"+each.GetName())
	}
	return ids
}

func (out rendered) pod(t tester) corev1.PodSpec {
	t.Helper()
	return one[*appsv1.Deployment](t, out).Spec.Template.Spec
}

// service is the one that callers use, and not the headless one.
func (out rendered) service(t tester) *corev1.Service {
	t.Helper()
	services := slices.DeleteFunc(all[*corev1.Service](out), func(s *corev1.Service) bool { return s.Spec.ClusterIP == corev1.ClusterIPNone })
	require.Len(t, services, 1)
	return services[0]
}

func (out rendered) container(t tester) corev1.Container {
	t.Helper()
	return out.pod(t).Containers[0]
}

// environment is what the container's process sees, with a field's path in place of its value.
func environment(container corev1.Container) map[string]string {
	// The kubelet reads $$ as $. Anything else that it would expand shows up as a difference.
	expand := strings.NewReplacer("$$", "$", "$(", "<expanded>(")
	seen := map[string]string{}
	for _, variable := range container.Env {
		seen[variable.Name] = expand.Replace(variable.Value)
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil {
			seen[variable.Name] = from.FieldRef.FieldPath
		}
	}
	return seen
}

// requireYAML compares a part of an object with how a user would write it.
func requireYAML[T any](t tester, want string, got T) {
	t.Helper()
	text, err := yaml.Marshal(got)
	require.NoError(t, err)
	require.YAMLEq(t, want, string(text))
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	contents, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(contents)
}
