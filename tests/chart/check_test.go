package chart_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/scheme"
)

const someConfig = "config: {contents: {a.json: {Banner: new}}}\n"

// checkOf returns a release's check, and its copy of the files.
func checkOf(t tester, out rendered) (*batchv1.Job, *corev1.ConfigMap) {
	t.Helper()
	hooks := rendered{objects: out.checks}
	require.Len(t, hooks.objects, 2)
	job := one[*batchv1.Job](t, hooks)
	requireDistinct(t, append(hooks.ids(), out.ids()...))
	require.Empty(t, validation.IsDNS1123Label(job.Name))
	_, err := labels.ValidatedSelectorFromSet(job.Spec.Template.Labels)
	require.NoError(t, err)
	require.Empty(t, job.Spec.Template.Spec.InitContainers)
	require.Len(t, job.Spec.Template.Spec.Containers, 1)
	return job, one[*corev1.ConfigMap](t, hooks)
}

func checkPod(t *testing.T, values string) corev1.PodTemplateSpec {
	t.Helper()
	job, _ := checkOf(t, render(t, input{Values: someConfig, Overlay: values}))
	requireRestricted(t, job.Spec.Template)
	return job.Spec.Template
}

func volumeOf(t *testing.T, pod corev1.PodSpec, name string) corev1.VolumeSource {
	t.Helper()
	i := slices.IndexFunc(pod.Volumes, func(volume corev1.Volume) bool { return volume.Name == name })
	require.GreaterOrEqual(t, i, 0, "no volume %s", name)
	return pod.Volumes[i].VolumeSource
}

// inCluster renders an upgrade whose `lookup` finds the live objects, and returns the check's.
func inCluster(t *testing.T, in input, live ...runtime.Object) rendered {
	t.Helper()
	flags := in.flags(t)
	merged, err := flags.MergeValues(nil)
	require.NoError(t, err)
	chart, err := loader.Load(chartDir)
	require.NoError(t, err)
	values, err := chartutil.ToRenderValues(chart, merged, chartutil.ReleaseOptions{Name: "demo", Namespace: namespace, IsUpgrade: true}, nil)
	require.NoError(t, err)
	files, err := engine.RenderWithClientProvider(chart, values, liveObjects{fake.NewSimpleDynamicClient(scheme.Scheme, live...)})
	require.NoError(t, err)
	return rendered{objects: decode(t, files["xihan-app/templates/check.yaml"])}
}

type liveObjects struct{ dynamic.Interface }

func (l liveObjects) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	version, err := schema.ParseGroupVersion(apiVersion)
	return l.Resource(version.WithResource(strings.ToLower(kind) + "s")), true, err
}

func TestCheckRunsTheNewAppOnTheLiveFilesAndTheNew(t *testing.T) {
	t.Parallel()
	for name, overlay := range map[string]string{
		"mounted":              "",
		"with restartOnChange": "config: {restartOnChange: true, contents: {logo.png: null}}",
		"under a long name":    "name: " + strings.Repeat("n", 63),
	} {
		t.Run(name, func(t *testing.T) {
			in := input{Overlay: overlay, SetFile: map[string]string{}, Values: someConfig + `
image: {repository: shop, tag: v2}
command: [/shop]
args: [--A:B=c]
leader: {lease: shop}
extraEnv: [{name: EMPTY}]`}
			if !strings.Contains(overlay, "logo.png") {
				in.SetFile[contentsKey("logo.png")] = "\x89PNG\x00\xff"
			}
			for i, text := range awkwardTexts {
				in.SetFile[fmt.Sprint("environment.V", i)] = text
				in.SetFile[contentsKey(fmt.Sprint(i, ".txt"))] = text
			}
			out := render(t, in)
			job, copied := checkOf(t, out)
			pod := job.Spec.Template.Spec
			app, check := out.container(t), pod.Containers[0]
			require.Equal(t, "shop:v2", check.Image)
			require.Equal(t, app.Command, check.Command)
			require.Equal(t, app.Args, check.Args)
			require.False(t, *pod.AutomountServiceAccountToken, "it could stand for election")
			require.NotContains(t, fmt.Sprint(job.Spec.Template.Annotations), "xihan.config-")

			want := environment(app)
			delete(want, "XIHAN_POD_TEMPLATE")
			want["XIHAN_CHECK_CONFIG"] = "true"
			want["XIHAN_LIVE_CONFIG_PATH"] = "/xihan-live-config"
			want["XiHan__Configuration__Kubernetes__ConfigMap"] = "(this image has no check mode: rebuild it with the current runtime, or set config.check=false)"
			require.Equal(t, want, environment(check))
			require.Len(t, check.Env, len(want))

			live := one[*corev1.ConfigMap](t, out)
			delete(live.Data, markKey)
			require.Equal(t, live.Data, copied.Data)
			require.Equal(t, live.BinaryData, copied.BinaryData)
			require.Equal(t, copied.Name, volumeOf(t, pod, "config").ConfigMap.Name)
			requireYAML(t, `configMap: {name: `+live.Name+`, optional: true}`, volumeOf(t, pod, "xihan-live-config"))
			liveMount := corev1.VolumeMount{Name: "xihan-live-config", MountPath: "/xihan-live-config", ReadOnly: true}
			require.Equal(t, append(app.VolumeMounts, liveMount), check.VolumeMounts)
		})
	}
}

func TestCheckIsAHookThatEnds(t *testing.T) {
	t.Parallel()
	job, files := checkOf(t, render(t, input{Values: someConfig, Upgrade: true}))
	t.Run("never before a rollback", func(t *testing.T) {
		require.Equal(t, "pre-upgrade", files.Annotations["helm.sh/hook"])
		require.Equal(t, "pre-upgrade", job.Annotations["helm.sh/hook"])
	})
	t.Run("once, and within its deadline", func(t *testing.T) {
		require.Equal(t, corev1.RestartPolicyNever, job.Spec.Template.Spec.RestartPolicy)
		require.Zero(t, *job.Spec.BackoffLimit)
		require.EqualValues(t, 120, *job.Spec.ActiveDeadlineSeconds)
		hurried, _ := checkOf(t, render(t, input{Values: someConfig, Set: "config.checkTimeoutSeconds=7"}))
		require.EqualValues(t, 7, *hurried.Spec.ActiveDeadlineSeconds)
	})
	t.Run("a failed one stays for an hour", func(t *testing.T) {
		require.Equal(t, "before-hook-creation,hook-succeeded", job.Annotations["helm.sh/hook-delete-policy"])
		require.EqualValues(t, 3600, *job.Spec.TTLSecondsAfterFinished)
	})
	t.Run("Helm prints its log, but not under Flux", func(t *testing.T) {
		require.Equal(t, "hook-failed", job.Annotations["helm.sh/hook-output-log-policy"])
		underFlux, _ := checkOf(t, render(t, input{Values: someConfig, APIs: []string{"helm.toolkit.fluxcd.io/v2"}}))
		require.NotContains(t, underFlux.Annotations, "helm.sh/hook-output-log-policy")
	})
	t.Run("its name follows the files and the Pod", func(t *testing.T) {
		for set, same := range map[string]bool{"replicas=3": true, "image.tag=v2": false, `config.contents.a\.json.Banner=newer`: false} {
			other, _ := checkOf(t, render(t, input{Values: someConfig, Set: set}))
			require.Equal(t, same, job.Name == other.Name, set)
		}
	})
}

func TestCheckIsLeftOut(t *testing.T) {
	t.Parallel()
	for name, values := range map[string]string{
		"when it is off":           "config: {check: false}",
		"for .NET":                 "runtime: dotnet",
		"for a XiHan manifest":     "project: App.csproj",
		"for another runtime":      "runtime: other",
		"with no files":            "config: {contents: null}",
		"for a ConfigMap of yours": "config: {contents: null, existingConfigMap: theirs}",
	} {
		t.Run(name, func(t *testing.T) {
			require.Empty(t, render(t, input{Values: someConfig, Overlay: values}).checks)
		})
	}
}

func TestCheckRunsOnlyWhenTheFilesChange(t *testing.T) {
	t.Parallel()
	const installed = someConfig + "imagePullSecrets: [{name: registry}]"
	out := render(t, file(installed))
	for name, c := range map[string]struct {
		overlay string
		runs    bool
	}{
		"the same values":               {"", false},
		"a new mark alone":              {"image: {tag: v2}", false},
		"an edit":                       {"config: {contents: {a.json: {Banner: newer}}}", true},
		"a new file and a new image":    {"{config: {contents: {b.json: {}}}, image: {tag: v2}}", true},
		"not with a new priority class": {"{config: {contents: {b.json: {}}}, priorityClassName: new}", false},
		"not with a new pull Secret":    {"{config: {contents: {b.json: {}}}, imagePullSecrets: [{name: new}]}", false},
	} {
		t.Run(name, func(t *testing.T) {
			hooks := inCluster(t, input{Values: installed, Overlay: c.overlay}, one[*corev1.ConfigMap](t, out), one[*appsv1.Deployment](t, out))
			require.Equal(t, c.runs, len(hooks.objects) > 0)
		})
	}
	t.Run("a binary file", func(t *testing.T) {
		live := one[*corev1.ConfigMap](t, render(t, withFile("a.bin", "\xff")))
		require.Empty(t, inCluster(t, withFile("a.bin", "\xff"), live).objects)
		require.NotEmpty(t, inCluster(t, withFile("a.bin", "\xfe"), live).objects)
	})
}

func TestCheckKeepsWhatPoliciesAskFor(t *testing.T) {
	t.Parallel()
	out := render(t, file(someConfig+`
podLabels: {tier: web}
commonLabels: {team: shop}
podAnnotations: {owner: shop}
priorityClassName: critical
nodeSelector: {pool: apps}
tolerations: [{key: apps, operator: Exists}]
resources: {requests: {cpu: 100m}, limits: {memory: 128Mi, example.com/gpu: 1}, claims: [{name: gpu}]}
extraPodSpec: {runtimeClassName: sandbox, hostUsers: false, resourceClaims: [{name: gpu, resourceClaimName: gpu}]}
affinity:
  nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: arm, operator: Exists}]}]}}`))
	job, _ := checkOf(t, out)
	app, check := out.pod(t), job.Spec.Template.Spec
	require.Subset(t, job.Spec.Template.Labels, map[string]string{"tier": "web", "team": "shop", "xihan.check": "demo"})
	require.Equal(t, "shop", job.Spec.Template.Annotations["owner"])
	kept := func(pod corev1.PodSpec) []any {
		main := pod.Containers[0]
		return []any{
			pod.PriorityClassName, pod.NodeSelector, pod.Tolerations, pod.Affinity.NodeAffinity, pod.RuntimeClassName, pod.HostUsers,
			pod.SecurityContext, main.SecurityContext, main.StartupProbe, main.ReadinessProbe, main.LivenessProbe,
		}
	}
	require.Equal(t, kept(app), kept(check))
	requireYAML(t, `{requests: {cpu: 100m}, limits: {memory: 128Mi}}`, check.Containers[0].Resources)
	require.Empty(t, check.ResourceClaims)
}

func TestNothingOfTheAppCountsTheCheck(t *testing.T) {
	t.Parallel()
	pod := checkPod(t, `
podLabels: {tier: web, shard: a, group: b, edge: c}
affinity:
  podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: node, labelSelector: {matchLabels: {tier: web}}}]}
topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchExpressions: [{key: shard, operator: In, values: [a]}]}}
extraObjects:
  - {apiVersion: v1, kind: Service, metadata: {name: edge}, spec: {selector: {edge: c}}}`)
	for _, selector := range []string{"app.kubernetes.io/name=demo", "app.kubernetes.io/instance=demo", "tier=web", "shard=a", "edge=c"} {
		parsed, err := metav1.ParseToLabelSelector(selector)
		require.NoError(t, err)
		require.NotSubset(t, pod.Labels, parsed.MatchLabels)
	}
	require.Equal(t, "b", pod.Labels["group"])
	require.NotEmpty(t, pod.Spec.ReadinessGates)
	require.Nil(t, pod.Spec.Affinity)
	require.Empty(t, pod.Spec.TopologySpreadConstraints)
	require.Empty(t, pod.Spec.Containers[0].Ports, "on the host's network they would clash with the app's")
}

func TestHooksOptOutOfInjectors(t *testing.T) {
	t.Parallel()
	out := render(t, file(someConfig+`
commonLabels: {sidecar.istio.io/inject: "true"}
podAnnotations: {linkerd.io/inject: enabled, vault.hashicorp.com/agent-inject: "true"}`))
	job, _ := checkOf(t, out)
	for name, pod := range map[string]metav1.ObjectMeta{"the check": job.Spec.Template.ObjectMeta, "helm test": one[*corev1.Pod](t, out).ObjectMeta} {
		t.Run(name, func(t *testing.T) {
			require.Subset(t, pod.Labels, map[string]string{"sidecar.istio.io/inject": "false", "kuma.io/sidecar-injection": "disabled"})
			require.Subset(t, pod.Annotations, map[string]string{"linkerd.io/inject": "disabled", "vault.hashicorp.com/agent-inject": "false"})
		})
	}
}

func TestCheckWaitsForNoSecretOrVolume(t *testing.T) {
	t.Parallel()
	pod := checkPod(t, `
bindings: {db: {type: queue}}
envFrom: [{secretRef: {name: demo-db}}, {configMapRef: {name: flags}}]
extraEnv: [{name: A, valueFrom: {secretKeyRef: {name: mail, key: Login}}}]
sidecars: [{name: proxy, image: proxy}]
extraVolumes:
  - {name: data, persistentVolumeClaim: {claimName: data}}
  - {name: trust, projected: {sources: [{configMap: {name: roots}}]}}
extraVolumeMounts: [{name: data, mountPath: /data}, {name: trust, mountPath: /trust}]`).Spec
	check := pod.Containers[0]
	requireYAML(t, `secret: {secretName: demo-db, optional: true}`, volumeOf(t, pod, "binding-db"))
	requireYAML(t, `projected: {sources: [{configMap: {name: roots, optional: true}}]}`, volumeOf(t, pod, "trust"))
	requireYAML(t, `emptyDir: {}`, volumeOf(t, pod, "data"))
	requireYAML(t, `[{secretRef: {name: demo-db, optional: true}}, {configMapRef: {name: flags, optional: true}}]`, check.EnvFrom)
	requireYAML(t, `secretKeyRef: {name: mail, key: Login, optional: true}`, check.Env[len(check.Env)-1].ValueFrom)
}

func TestCheckNamesNoOtherContainer(t *testing.T) {
	t.Parallel()
	const profile = "container.apparmor.security.beta.kubernetes.io/"
	pod := checkPod(t, `
sidecars: [{name: proxy, image: proxy}]
podAnnotations: {`+profile+`proxy: runtime/default, `+profile+`app: runtime/default}
extraEnv: [{name: A, valueFrom: {resourceFieldRef: {containerName: proxy, resource: limits.cpu}}}]
extraVolumes: [{name: limits, downwardAPI: {items: [{path: cpu, resourceFieldRef: {containerName: proxy, resource: limits.cpu}}]}}]`)
	require.Contains(t, pod.Annotations, profile+"app")
	require.NotContains(t, pod.String(), "proxy")
}

func TestCheckUsesAnAccountThatExists(t *testing.T) {
	t.Parallel()
	const theirs = "serviceAccount: {create: false, name: theirs}\n"
	for name, c := range map[string]struct{ values, want string }{
		"not the chart's, at a first sync": {"", "default"},
		"an existing one":                  {theirs, "theirs"},
		"not one of extraObjects":          {theirs + "extraObjects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: theirs}}]", "default"},
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, c.want, checkPod(t, c.values).Spec.ServiceAccountName) })
	}

	live := one[*appsv1.Deployment](t, render(t, input{Values: someConfig}))
	for name, c := range map[string]struct{ set, want string }{
		"that of the running Pods":       {"", "demo"},
		"not one that the upgrade makes": {"serviceAccount.name=renamed", "default"},
	} {
		t.Run(name, func(t *testing.T) {
			job := one[*batchv1.Job](t, inCluster(t, input{Values: someConfig, Set: c.set}, live))
			require.Equal(t, c.want, job.Spec.Template.Spec.ServiceAccountName)
		})
	}
}
