package chart_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

func TestAnInitContainerWithNoImageIsTheApp(t *testing.T) {
	t.Parallel()
	const app = `
image: {tag: v2, pullPolicy: Never}
command: [/app]
args: [serve]
resources: {limits: {memory: 1Gi}}
environment: {MODE: serve, PRICE: $5}
envFrom: [{secretRef: {name: shared}}]
bindings: {db: {}}
config: {contents: {a.json: {}}}
`
	t.Run("but for its arguments, ports and probes", func(t *testing.T) {
		out := render(t, input{Values: app, Overlay: `initContainers: [{name: migrate, args: [migrate]}]`})
		want := out.container(t)
		want.Name, want.Args, want.Ports = "migrate", []string{"migrate"}, nil
		want.StartupProbe, want.ReadinessProbe, want.LivenessProbe = nil, nil, nil
		require.Equal(t, "demo:v2", want.Image)
		require.Equal(t, []corev1.Container{want}, out.pod(t).InitContainers)
	})

	t.Run("and its own fields win", func(t *testing.T) {
		out := render(t, input{Values: app, Overlay: `
initContainers:
  - name: migrate
    command: [/tool]
    env: [{name: MODE, value: migrate}, {name: OWNER, value: admin}]
    envFrom: [{secretRef: {name: own}}]
    volumeMounts: [{name: tmp, mountPath: /bindings/db}, {name: tmp, mountPath: /work}]
    resources: {limits: {cpu: 1}}
    securityContext: {readOnlyRootFilesystem: false}
`})
		migrate := out.pod(t).InitContainers[0]
		require.Equal(t, []string{"/tool"}, migrate.Command)
		require.Len(t, migrate.Env, len(out.container(t).Env)+1)
		require.Subset(t, environment(migrate), map[string]string{"MODE": "migrate", "OWNER": "admin", "PRICE": "$5"})
		requireYAML(t, `[{secretRef: {name: shared}}, {secretRef: {name: own}}]`, migrate.EnvFrom)
		requireYAML(t, `
- {name: tmp, mountPath: /tmp}
- {name: config, mountPath: /etc/xihan, readOnly: true}
- {name: tmp, mountPath: /bindings/db}
- {name: tmp, mountPath: /work}
`, migrate.VolumeMounts)
		requireYAML(t, `{limits: {cpu: "1"}}`, migrate.Resources)
		require.False(t, *migrate.SecurityContext.ReadOnlyRootFilesystem)
		require.True(t, *out.container(t).SecurityContext.ReadOnlyRootFilesystem)
		require.Equal(t, "serve", environment(out.container(t))["MODE"])
	})

	t.Run("and a variable keeps its place, unless it refers to others", func(t *testing.T) {
		out := render(t, file(`
extraEnv: [{name: DB_USER, value: app}, {name: DB_URL, value: "db://$(DB_USER)"}, {name: CACHE_URL, value: cache}]
initContainers:
  - name: migrate
    args: [migrate]
    env: [{name: DB_USER, value: owner}, {name: HOST, value: far}, {name: CACHE_URL, value: "$(HOST)"}]`))
		requireYAML(t, `
- {name: DB_USER, value: owner}
- {name: DB_URL, value: "db://$(DB_USER)"}
- {name: HOST, value: far}
- {name: CACHE_URL, value: "$(HOST)"}
`, out.pod(t).InitContainers[0].Env[2:])
	})

	t.Run("with its text exact", func(t *testing.T) {
		in := input{Values: `initContainers: [{name: migrate, args: [migrate]}]`, SetFile: map[string]string{}}
		for i, text := range awkwardTexts {
			in.SetFile[fmt.Sprint("environment.V", i)] = text
		}
		out := render(t, in)
		require.Equal(t, out.container(t).Env, out.pod(t).InitContainers[0].Env)
	})

	t.Run("and starts after the sidecars", func(t *testing.T) {
		var order []string
		for _, container := range render(t, file(`
initContainers: [{name: certs, image: tool}, {name: migrate, args: [migrate]}, {name: seed, image: tool}]
sidecars: [{name: proxy, image: proxy}]
`)).pod(t).InitContainers {
			order = append(order, container.Name)
		}
		require.Equal(t, []string{"certs", "proxy", "migrate", "seed"}, order)
	})
}

func TestTheSleepBeforeSIGTERMFollowsTheRuntime(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		values        string
		sleep, period int64
	}{
		{`runtime: go`, 0, 35},
		{`runtime: dotnet`, 3, 35},
		{`runtime: other`, 3, 35},
		{`project: Shop.csproj`, 3, 35},
		{`{project: Shop.csproj, runtime: go}`, 0, 35},
		{`{runtime: dotnet, shutdown: {preStopSeconds: 0}}`, 0, 35},
		{`{runtime: dotnet, shutdown: {preStopSeconds: 3}}`, 3, 38},
	} {
		t.Run(tc.values, func(t *testing.T) {
			out := render(t, file(tc.values))
			var sleep int64
			if lifecycle := out.container(t).Lifecycle; lifecycle != nil {
				sleep = lifecycle.PreStop.Sleep.Seconds
			}
			require.Equal(t, tc.sleep, sleep)
			require.Equal(t, tc.period, *out.pod(t).TerminationGracePeriodSeconds)
		})
	}
}

func TestKestrelIsToldThePorts(t *testing.T) {
	t.Parallel()
	const ports = `ports: {http: 9090, grpc: 9091, admin: 9092}`
	t.Run("for dotnet", func(t *testing.T) {
		require.Subset(t, environment(render(t, input{Values: ports, Set: "runtime=dotnet"}).container(t)), map[string]string{
			"Kestrel__Endpoints__Http__Url": "http://+:9090", "Kestrel__Endpoints__Admin__Url": "http://+:9092",
			"Kestrel__Endpoints__Grpc__Url": "http://+:9091", "Kestrel__Endpoints__Grpc__Protocols": "Http2",
		})
	})
	t.Run("unless the user tells it", func(t *testing.T) {
		seen := environment(render(t, input{Values: ports, Overlay: `
runtime: dotnet
environment: {KESTREL__ENDPOINTS__HTTP__URL: "http://0.0.0.0:9090", Kestrel__Endpoints__Grpc__Url: null}
extraEnv: [{name: Kestrel__Endpoints__Grpc__Protocols, value: Http1AndHttp2}]
`}).container(t))
		require.NotContains(t, seen, "Kestrel__Endpoints__Http__Url")
		require.Subset(t, seen, map[string]string{"Kestrel__Endpoints__Grpc__Protocols": "Http1AndHttp2", "Kestrel__Endpoints__Grpc__Url": "http://+:9091"})
	})
	t.Run("and not for other images", func(t *testing.T) {
		require.NotContains(t, environment(render(t, input{Values: ports, Set: "runtime=other"}).container(t)), "Kestrel__Endpoints__Http__Url")
	})
}

func TestAPodLeavesALostNodeSoonUnlessTheUserSaysOtherwise(t *testing.T) {
	t.Parallel()
	const (
		notReady    = `{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 20}`
		unreachable = `{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 20}`
	)
	for _, tc := range []struct{ name, own, added string }{
		{"another key", `{key: spot, operator: Exists}`, notReady + "," + unreachable},
		{"another effect", `{operator: Exists, effect: NoSchedule}`, notReady + "," + unreachable},
		{"one taint", `{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 600}`, notReady},
		{"one key with any effect", `{key: node.kubernetes.io/not-ready, operator: Exists}`, unreachable},
		{"every key", `{operator: Exists, effect: NoExecute}`, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			requireYAML(t, "["+tc.own+","+tc.added+"]", render(t, file("tolerations: ["+tc.own+"]")).pod(t).Tolerations)
		})
	}
}

func TestExtraPodSpec(t *testing.T) {
	t.Parallel()
	const fields = `hostAliases: [{ip: 10.0.0.1, hostnames: [db]}], dnsConfig: {options: [{name: ndots, value: "2"}]},
  runtimeClassName: gvisor, enableServiceLinks: false`
	pod := render(t, file(`extraPodSpec: {`+fields+`, subdomain: null}`)).pod(t)
	requireYAML(t, `{`+fields+`, containers: null}`, corev1.PodSpec{
		HostAliases: pod.HostAliases, DNSConfig: pod.DNSConfig, RuntimeClassName: pod.RuntimeClassName, EnableServiceLinks: pod.EnableServiceLinks,
	})
}

func TestThePodMayUseTheHostsNetwork(t *testing.T) {
	t.Parallel()
	out, err := tryRender(t, file(`extraPodSpec: {hostNetwork: true, dnsPolicy: ClusterFirstWithHostNet}`))
	require.NoError(t, err)
	require.True(t, out.pod(t).HostNetwork)
}

func TestProbePaths(t *testing.T) {
	t.Parallel()
	out := render(t, file(`{runtime: other, probes: {startupPath: /healthz, readinessPath: "/ready?full=1", livenessPath: /}}`))
	app := out.container(t)
	paths := []string{app.StartupProbe.HTTPGet.Path, app.ReadinessProbe.HTTPGet.Path, app.LivenessProbe.HTTPGet.Path}
	require.Equal(t, []string{"/healthz", "/ready?full=1", "/"}, paths)
	require.Subset(t, one[*corev1.Pod](t, out).Spec.Containers[0].Command,
		[]string{"http://demo:8080/healthz", "http://demo:8080/ready?full=1", "http://demo:8080/"})
}

func TestABindingsFileMode(t *testing.T) {
	t.Parallel()
	pod := render(t, file(`bindings: {db: {defaultMode: 0640}}`)).pod(t)
	require.EqualValues(t, 0o640, *volumeOf(t, pod, "binding-db").Secret.DefaultMode)
}

func TestBindingsOfAnyType(t *testing.T) {
	t.Parallel()
	out := render(t, file(`bindings: {bare: {}, db: {type: postgresql}, odd: {type: "it's $odd"}}`))
	requireYAML(t, `
- {name: tmp, emptyDir: {}}
- {name: binding-bare, secret: {secretName: demo-bare}}
- {name: binding-db, secret: {secretName: demo-db}}
- {name: binding-odd, secret: {secretName: demo-odd}}
`, out.pod(t).Volumes)
	require.Contains(t, out.notes, "demo-bare --from-file=DIR")
	require.Contains(t, out.notes, `demo-odd --from-literal=type='it'\''s $odd' --from-file=DIR`)
	require.Equal(t, "/bindings", environment(render(t, file(`bindings: {bare: {}}`)).container(t))["SERVICE_BINDING_ROOT"])
}

func TestRestartOnChangePutsTheFilesInThePodTemplate(t *testing.T) {
	t.Parallel()
	in := input{Values: `{leader: {lease: jobs}, config: {restartOnChange: true, contents: {a.json: {A: 1}, gone.json: null}}}`, SetFile: map[string]string{}}
	for i, text := range awkwardTexts {
		in.SetFile[contentsKey(fmt.Sprint(".", strings.Repeat("long", 20), i, "_"))] = text
	}
	out := render(t, in)
	template := one[*appsv1.Deployment](t, out).Spec.Template
	mounted := map[string]string{}
	for _, item := range template.Spec.Volumes[1].DownwardAPI.Items {
		key := strings.TrimSuffix(strings.TrimPrefix(item.FieldRef.FieldPath, "metadata.annotations['"), "']")
		require.Contains(t, template.Annotations, key)
		mounted[item.Path] = template.Annotations[key]
	}
	require.Equal(t, one[*corev1.ConfigMap](t, out).Data, mounted)
	require.NotContains(t, environment(out.container(t)), "XiHan__Configuration__Kubernetes__ConfigMap")
	require.Contains(t, out.notes, "replaces the Pods")
}

func TestAnyTextSurvivesBesideANull(t *testing.T) {
	t.Parallel()
	texts := append([]string{`"a":null,}`}, awkwardTexts...)
	in := input{Values: `sidecars: [{name: a, image: a, tty: null, workingDir: null}]`, SetFile: map[string]string{}}
	for i, text := range texts {
		in.SetFile[fmt.Sprintf("sidecars[0].args[%d]", i)] = text
	}
	require.Equal(t, texts, render(t, in).pod(t).InitContainers[0].Args)
}
