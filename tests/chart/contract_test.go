package chart_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
)

// manifest is a xihan.app.json that uses every field.
const manifest = `{
  "$schema": "https://example.com/app.json", "name": "shop", "project": "Shop.csproj", "profile": "minimal",
  "build": {"context": ".."}, "image": {"repository": "example.com:5000/shop", "tag": "2.1.0", "aot": true},
  "ports": {"http": 9000, "grpc": 9001},
  "bindings": {"db": {"type": "connection:relational"}, "events": {"type": "queue", "secret": "broker"}},
  "config": {"mountPath": "/config", "files": ["appsettings.json"]},
  "probes": {"startupSeconds": 31, "periodSeconds": 5, "timeoutSeconds": 3}, "shutdown": {"graceSeconds": 20},
  "resources": {"requests": {"cpu": "250m"}, "limits": {"memory": "1Gi"}},
  "replicas": 2, "scaling": {"min": 3, "max": 9, "cpuPercent": 55},
  "leader": {"lease": "shop-jobs"}, "environment": {"REGION": "west"}
}`

func renderManifest(t *testing.T, overlay string) rendered {
	t.Helper()
	in := withFile("appsettings.json", "{}")
	in.Values, in.Overlay = manifest, overlay
	return render(t, in)
}

func TestDefaults(t *testing.T) {
	out := render(t, input{})
	require.ElementsMatch(t, []string{"Deployment/demo", "Service/demo", "ServiceAccount/demo", "Pod/demo-test"}, out.ids())
	requireYAML(t, `
replicas: 1
progressDeadlineSeconds: 600
revisionHistoryLimit: 10
strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}}
selector: {matchLabels: {app.kubernetes.io/name: demo}}
template:
  metadata:
    labels: {app.kubernetes.io/name: demo, app.kubernetes.io/instance: demo, app.kubernetes.io/version: latest, xihan.profile: standard}
  spec:
    serviceAccountName: demo
    automountServiceAccountToken: false
    terminationGracePeriodSeconds: 35
    securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
    tolerations:
      - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 20}
      - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 20}
    topologySpreadConstraints:
      - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, matchLabelKeys: [pod-template-hash],
        labelSelector: {matchLabels: {app.kubernetes.io/name: demo}}}
    affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm: {topologyKey: topology.kubernetes.io/zone, matchLabelKeys: [pod-template-hash],
              labelSelector: {matchLabels: {app.kubernetes.io/name: demo}}}
    containers:
      - name: app
        image: demo:latest
        terminationMessagePolicy: FallbackToLogsOnError
        ports: [{name: http, containerPort: 8080}]
        env:
          - {name: XiHan__Kernel__StopTimeoutSeconds, value: "30"}
          - {name: XiHan__Server__HttpPort, value: "8080"}
        startupProbe: {httpGet: {path: /health/startup, port: http}, periodSeconds: 10, timeoutSeconds: 2, failureThreshold: 6}
        readinessProbe: {httpGet: {path: /health/ready, port: http}, periodSeconds: 10, timeoutSeconds: 2, failureThreshold: 3}
        livenessProbe: {httpGet: {path: /health/live, port: http}, periodSeconds: 10, timeoutSeconds: 2, failureThreshold: 3}
        resources: {}
        securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
        volumeMounts: [{name: tmp, mountPath: /tmp}]
    volumes: [{name: tmp, emptyDir: {}}]
`, one[*appsv1.Deployment](t, out).Spec)
	requireYAML(t, `{type: ClusterIP, selector: {app.kubernetes.io/name: demo}, ports: [{name: http, port: 8080, targetPort: http}]}`,
		out.service(t).Spec)
}

func TestManifestAsValues(t *testing.T) {
	out := renderManifest(t, "")
	require.ElementsMatch(t, []string{
		"Deployment/shop", "Service/shop", "ServiceAccount/shop", "ConfigMap/shop-config", "Role/shop-leader",
		"RoleBinding/shop-leader", "HorizontalPodAutoscaler/shop", "PodDisruptionBudget/shop", "Pod/shop-test",
	}, out.ids())

	app := out.container(t)
	require.Equal(t, "example.com:5000/shop:2.1.0", app.Image)
	require.Equal(t, "minimal", one[*appsv1.Deployment](t, out).Spec.Template.Labels["xihan.profile"])
	require.Equal(t, map[string]string{
		"XiHan__Kernel__StopTimeoutSeconds":    "20",
		"XiHan__Server__HttpPort":              "9000",
		"XiHan__Server__GrpcPort":              "9001",
		"Kestrel__Endpoints__Http__Url":        "http://+:9000",
		"Kestrel__Endpoints__Grpc__Url":        "http://+:9001",
		"Kestrel__Endpoints__Grpc__Protocols":  "Http2",
		"XIHAN_CONFIG_PATH":                    "/config",
		"DOTNET_USE_POLLING_FILE_WATCHER":      "1",
		"XiHan__Scheduling__Kubernetes__Lease": "shop-jobs",
		"XIHAN_APP_NAME":                       "shop",
		"XIHAN_POD_NAME":                       "metadata.name",
		"POD_NAMESPACE":                        "metadata.namespace",
		"SERVICE_BINDING_ROOT":                 "/bindings",
		"REGION":                               "west",
	}, environment(app))
	requireYAML(t, `{httpGet: {path: /health/startup, port: http}, periodSeconds: 5, timeoutSeconds: 3, failureThreshold: 7}`, app.StartupProbe)
	requireYAML(t, `{requests: {cpu: 250m}, limits: {memory: 1Gi}}`, app.Resources)
	requireYAML(t, `
- {name: tmp, mountPath: /tmp}
- {name: config, mountPath: /config, readOnly: true}
- {name: binding-db, mountPath: /bindings/db, readOnly: true}
- {name: binding-events, mountPath: /bindings/events, readOnly: true}
`, app.VolumeMounts)
	requireYAML(t, `
- {name: tmp, emptyDir: {}}
- {name: config, configMap: {name: shop-config}}
- {name: binding-db, secret: {secretName: shop-db}}
- {name: binding-events, secret: {secretName: broker}}
`, out.pod(t).Volumes)
	requireYAML(t, `
scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
minReplicas: 3
maxReplicas: 9
metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 55}}}]
`, one[*autoscalingv2.HorizontalPodAutoscaler](t, out).Spec)
	requireYAML(t, `{minAvailable: 1, unhealthyPodEvictionPolicy: AlwaysAllow, selector: {matchLabels: {app.kubernetes.io/name: shop}}}`,
		one[*policyv1.PodDisruptionBudget](t, out).Spec)
}

func TestRolesGrantOneObjectEach(t *testing.T) {
	const leases = `{apiGroups: [coordination.k8s.io], resources: [leases], `
	for values, want := range map[string]string{
		`leader: {lease: jobs}`:               `[` + leases + `resourceNames: [jobs], verbs: [get, update, patch, watch]}, ` + leases + `verbs: [create]}]`,
		`leader: {lease: jobs, watch: false}`: `[` + leases + `resourceNames: [jobs], verbs: [get, update, patch]}, ` + leases + `verbs: [create]}]`,

		`config: {watch: true, contents: {a.json: {}}}`:    `[{apiGroups: [""], resources: [configmaps], resourceNames: [demo-config], verbs: [get, watch]}]`,
		`config: {watch: true, existingConfigMap: theirs}`: `[{apiGroups: [""], resources: [configmaps], resourceNames: [theirs], verbs: [get, watch]}]`,
	} {
		requireYAML(t, want, one[*rbacv1.Role](t, render(t, input{Values: values})).Rules)
	}
}

func TestTheLeaseIsNamedAfterTheAppUnlessItHasAName(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]struct{ lease, app string }{
		`leader: {enabled: true}`:               {"demo", "demo"},
		`{leader: {enabled: true}, name: shop}`: {"shop", "shop"},
		`leader: {enabled: true, lease: jobs}`:  {"jobs", "demo"},
		`leader: {lease: jobs}`:                 {"jobs", "demo"},
		`leader: {enabled: false, lease: jobs}`: {},
	} {
		t.Run(values, func(t *testing.T) {
			out := render(t, file(values))
			seen := environment(out.container(t))
			require.Equal(t, want.lease, seen["XiHan__Scheduling__Kubernetes__Lease"])
			require.Equal(t, want.app, seen["XIHAN_APP_NAME"])
			require.Equal(t, want.lease != "", allowed(out, "update", "leases", want.lease))
		})
	}
}

func TestNullInAnOverlayRemovesTheItem(t *testing.T) {
	out := renderManifest(t, `
environment: {REGION: null}
bindings: {db: null}
scaling: null
leader: null
ports: {grpc: null}
resources: {limits: {memory: null}}
config: {files: null}
`)
	require.ElementsMatch(t, []string{
		"Deployment/shop", "Service/shop", "ServiceAccount/shop", "ConfigMap/shop-config", "PodDisruptionBudget/shop", "Pod/shop-test",
	}, out.ids())
	app := out.container(t)
	require.NotContains(t, environment(app), "REGION")
	require.NotContains(t, environment(app), "XIHAN_POD_NAME")
	require.False(t, *out.pod(t).AutomountServiceAccountToken)
	require.Len(t, app.Ports, 1)
	require.Empty(t, app.Resources.Limits)
	require.Len(t, app.VolumeMounts, 3)
	require.Equal(t, "/bindings/events", app.VolumeMounts[2].MountPath)

	t.Run("with its last item goes the feature", func(t *testing.T) {
		out := render(t, input{
			Values:  `{bindings: {db: {type: queue}}, config: {contents: {a.json: {}}}, podLabels: {tier: web}}`,
			Overlay: `{bindings: {db: null}, config: {contents: {a.json: null}}, podLabels: {tier: null}}`,
		})
		require.Equal(t, render(t, input{}), out)
	})
}

func TestImage(t *testing.T) {
	digest := "sha256:" + strings.Repeat("ab", 32)
	long := strings.Repeat("v", 62) + "-" + strings.Repeat("w", 37)
	for _, tc := range []struct{ set, image, version string }{
		{"image.tag=v1@" + digest, "demo:v1@" + digest, "v1"},
		{"image.tag=v1,image.digest=" + digest, "demo:v1@" + digest, "v1"},
		{"image.digest=" + digest, "demo@" + digest, "latest"},
		{"image.tag=_x_", "demo:_x_", "x"},
		{"image.tag=_", "demo:_", ""},
		{"image.tag=" + long, "demo:" + long, long[:62]},
		{"image.tag=0123", "demo:0123", "0123"},
		{"image.tag=20270102030405", "demo:20270102030405", "20270102030405"},
		{"image.tag=0", "demo:0", "0"},
		{"image.tag=1e3", "demo:1e3", "1e3"},
	} {
		out := render(t, input{Set: tc.set})
		require.Equal(t, tc.image, out.container(t).Image)
		require.Equal(t, tc.version, one[*appsv1.Deployment](t, out).Labels["app.kubernetes.io/version"])
	}
}

func TestLongAndAwkwardNames(t *testing.T) {
	name, binding := strings.Repeat("n", 63), strings.Repeat("b", 127)
	out := render(t, input{Release: "123", Values: `
name: ` + name + `
leader: {lease: "no"}
config: {watch: true, contents: {a.json: {}}}
bindings: {tmp: {type: blob}, config: {type: blob}, ` + binding + `1: {type: blob}, ` + binding + `2: {type: blob}}
`})
	require.Subset(t, out.ids(), []string{"Service/" + name, "ConfigMap/" + name + "-config", "Role/" + name + "-leader"})
	require.Len(t, out.pod(t).Volumes, 6)
	require.Contains(t, render(t, input{Release: "off"}).ids(), "Service/off")
	require.Contains(t, render(t, input{Release: "test"}).ids(), "Pod/test-test")
}

func TestLargeNumbersKeepTheirDigits(t *testing.T) {
	out := render(t, input{
		Values: `
resources: {limits: {memory: 1000000000, cpu: 0.5, example.com/gpu: 1}}
replicas: 1000000
revisionHistoryLimit: 1000000
podSecurityContext: {runAsUser: 1000660000}
podDisruptionBudget: {minAvailable: 1000000}
config: {contents: {a.json: {Max: 10485760, Exact: 9007199254740991}}}
`,
		Set: `extraEnv[0].name=ID,extraEnv[0].value=20270102,environment.MAX=10485760,environment.BIG=9007199254740993,podAnnotations.port=1000000`,
	})
	app := out.container(t)
	require.Subset(t, environment(app), map[string]string{"ID": "20270102", "MAX": "10485760", "BIG": "9007199254740993"})
	requireYAML(t, `{memory: 1G, cpu: 500m, example.com/gpu: "1"}`, app.Resources.Limits)
	deployment := one[*appsv1.Deployment](t, out)
	require.EqualValues(t, 1000000, *deployment.Spec.Replicas)
	require.Equal(t, "1000000", deployment.Spec.Template.Annotations["port"])
	require.EqualValues(t, 1000660000, *one[*corev1.Pod](t, out).Spec.SecurityContext.RunAsUser)
	require.Contains(t, one[*corev1.ConfigMap](t, out).Data["a.json"], "\"Exact\": 9007199254740991,\n  \"Max\": 10485760\n")
	require.NotContains(t, out.notes, "e+")
}

func TestZeroIsAValue(t *testing.T) {
	out := render(t, input{Values: `
strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
revisionHistoryLimit: 0
shutdown: {drainDelaySeconds: 0}
podDisruptionBudget: {maxUnavailable: 0}
podSecurityContext: {fsGroup: 0}
tolerations: [{operator: Exists, effect: NoExecute, tolerationSeconds: 0}]
environment: {EMPTY: ""}
`, Set: "environment.ZERO=0"})
	spec := one[*appsv1.Deployment](t, out).Spec
	requireYAML(t, `{maxSurge: 0, maxUnavailable: 1}`, spec.Strategy.RollingUpdate)
	requireYAML(t, `0`, spec.RevisionHistoryLimit)
	requireYAML(t, `0`, spec.Template.Spec.SecurityContext.FSGroup)
	requireYAML(t, `0`, spec.Template.Spec.Tolerations[0].TolerationSeconds)
	requireYAML(t, `0`, one[*policyv1.PodDisruptionBudget](t, out).Spec.MaxUnavailable)
	require.Subset(t, environment(out.container(t)), map[string]string{"XiHan__Kernel__DrainDelaySeconds": "0", "EMPTY": "", "ZERO": "0"})
}

func TestVariablesThatTheChartLeavesFree(t *testing.T) {
	out := render(t, input{Values: `
environment: {HTTP_PROXY: a, http_proxy: b, Logging__LogLevel__Microsoft.AspNetCore: Warning}
extraEnv: [{name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]
`})
	require.Subset(t, environment(out.container(t)), map[string]string{
		"HTTP_PROXY": "a", "http_proxy": "b", "Logging__LogLevel__Microsoft.AspNetCore": "Warning", "POD_NAMESPACE": "metadata.namespace",
	})
}

func TestAsADependencyUnderTwoAliases(t *testing.T) {
	parent := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(parent, "charts", "xihan-app"), os.DirFS(chartDir)))
	require.NoError(t, os.WriteFile(filepath.Join(parent, "Chart.yaml"), []byte(`
apiVersion: v2
name: parent
version: 1.0.0
dependencies:
  - {name: xihan-app, version: "*", alias: api, condition: api.enabled}
  - {name: xihan-app, version: "*", alias: worker, condition: worker.enabled}
  - {name: xihan-app, version: "*", alias: spare, condition: spare.enabled}
`), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(parent, "values.yaml"), []byte(`
global: {anything: {at: all}}
api: {enabled: true, leader: {lease: api}, environment: {GONE: soon}}
worker: {enabled: true, leader: {lease: jobs}}
spare: {enabled: false}
`), 0o600))

	out, err := tryRender(t, input{Chart: parent, Values: `api: {leader: null, environment: {GONE: null}}`})
	require.NoError(t, err)
	require.ElementsMatch(t, []string{
		"Deployment/demo-api", "Service/demo-api", "ServiceAccount/demo-api", "Pod/demo-api-test",
		"Deployment/demo-worker", "Service/demo-worker", "ServiceAccount/demo-worker", "Pod/demo-worker-test",
		"Role/demo-worker-leader", "RoleBinding/demo-worker-leader",
	}, out.ids())
	for _, deployment := range all[*appsv1.Deployment](out) {
		require.NotContains(t, environment(deployment.Spec.Template.Spec.Containers[0]), "GONE")
	}
}
