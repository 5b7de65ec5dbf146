package chart_test

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"pgregory.net/rapid"
)

var seed = flag.String("seed", "1", "the property tests' seed; 0 picks one at random")

// TestMain fixes the seed, so that a failure repeats.
func TestMain(m *testing.M) {
	flag.Parse()
	for name, value := range map[string]string{"rapid.seed": *seed, "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func TestDerivedNumbers(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		period := rapid.IntRange(1, 120).Draw(t, "period")
		startup := rapid.IntRange(period, 86400).Draw(t, "startup")
		grace := rapid.IntRange(1, 86400).Draw(t, "grace")
		preStop := rapid.IntRange(0, 600).Draw(t, "preStop")
		least := rapid.IntRange(1, 4).Draw(t, "least")
		periodKey := rapid.SampledFrom([]string{"periodSeconds", "startupPeriodSeconds"}).Draw(t, "periodKey")
		scale := rapid.SampledFrom([]string{
			`replicas: %d`, `{replicas: 3, scaling: {min: %d, max: 4}, resources: {requests: {cpu: 1}}}`,
		}).Draw(t, "scale")

		out := render(t, input{
			Values: fmt.Sprintf(`{probes: {startupSeconds: %d, %s: %d}, shutdown: {graceSeconds: %d, preStopSeconds: %d}}`,
				startup, periodKey, period, grace, preStop),
			Overlay: fmt.Sprintf(scale, least),
		})
		probe := out.container(t).StartupProbe
		require.EqualValues(t, period, probe.PeriodSeconds)
		allowed := int(probe.FailureThreshold) * period
		require.GreaterOrEqual(t, allowed, startup)
		require.Less(t, allowed-period, startup)
		require.EqualValues(t, grace+5+preStop, *out.pod(t).TerminationGracePeriodSeconds)
		require.Equal(t, least > 1, len(all[*policyv1.PodDisruptionBudget](out)) == 1)
	})
}

func TestAnyTextSurvives(t *testing.T) {
	t.Parallel()
	piece := rapid.OneOf(rapid.String(), rapid.StringMatching(`[ -~]{0,100}`), rapid.StringMatching(`[ \n\t#:a-]{0,8}`), rapid.SampledFrom(awkwardTexts))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(piece, 0, 4).Draw(t, "pieces"), "")
		out := render(t, input{SetFile: map[string]string{"environment.TEXT": text, "args[0]": text, contentsKey("a.txt"): text}})
		require.Equal(t, text, environment(out.container(t))["TEXT"])
		require.Equal(t, text, one[*corev1.ConfigMap](t, out).Data["a.txt"])
		require.Equal(t, []string{text}, out.container(t).Args)
		check, files := checkOf(t, out)
		require.Equal(t, text, environment(check.Spec.Template.Spec.Containers[0])["TEXT"])
		require.Equal(t, text, files.Data["a.txt"])
	})
}

// anyValues draws a values file from a few names and numbers, so that they often collide.
func anyValues(t *rapid.T) string {
	placeholders := map[string]*rapid.Generator[string]{
		"NAME":  rapid.OneOf(rapid.SampledFrom([]string{"tmp", "config", "app", "test", "no", "binding-tmp"}), rapid.StringMatching(`[a-z][a-z0-9-]{0,70}`)),
		"TAG":   rapid.StringMatching(`\w[\w.-]{0,130}`),
		"PORT":  rapid.SampledFrom([]string{"1", "8080", "9000", "65535", "null"}),
		"COUNT": rapid.SampledFrom([]string{"0", "1", "2", "30", "null"}),
		"PATH":  rapid.SampledFrom([]string{"/tmp", "/tmp/a", "/etc/xihan/", "/bindings/tmp", "/data"}),
		"VAR":   rapid.SampledFrom([]string{"A", "a", "POD_NAMESPACE", "SERVICE_BINDING_ROOT", "XIHAN_CONFIG_PATH", "XiHan__Server__HttpPort"}),
		"TEXT":  rapid.Map(rapid.SampledFrom(awkwardTexts), strconv.QuoteToASCII),
		"SIZE":  rapid.SampledFrom([]string{"0", "0.5", "100m", "2", "1Gi", "null"}),
	}
	lines := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{
		`name: "<NAME>"`,
		`image: {tag: "<TAG>"}`,
		`ports: {http: <PORT>, grpc: <PORT>}`,
		`runtime: dotnet`,
		`initContainers: [{name: "<NAME>", args: [migrate]}]`,
		`service: {port: <PORT>, grpcPort: <PORT>}`,
		`service: {extraPorts: [{name: "<NAME>", port: <PORT>}]}`,
		`ports: {admin: <PORT>}`,
		`config: {restartOnChange: true, contents: {"<NAME>.json": {}}}`,
		`bindings: {"<NAME>": {type: queue}, tmp: {type: blob, secret: "<NAME>"}}`,
		`config: {mountPath: <PATH>, watch: true, contents: {"<NAME>.json": {}}}`,
		`leader: {lease: "<NAME>"}`,
		`environment: {<VAR>: text}`,
		`extraEnv: [{name: <VAR>, value: text}]`,
		`shutdown: {graceSeconds: <COUNT>, drainDelaySeconds: <COUNT>, preStopSeconds: <COUNT>}`,
		`replicas: <COUNT>`,
		"scaling: {min: <COUNT>, max: <COUNT>}\nresources: {requests: {cpu: <SIZE>}, limits: {cpu: <SIZE>}}",
		`podDisruptionBudget: {minAvailable: <COUNT>, maxUnavailable: <COUNT>}`,
		`serviceAccount: {create: false, name: "<NAME>"}`,
		`podLabels: {"<NAME>": "<TAG>"}`,
		`commonLabels: {"<TAG>": "<NAME>"}`,
		`commonAnnotations: {"<NAME>": "<TAG>"}`,
		`sidecars: [{name: "<NAME>", image: proxy}]`,
		`extraVolumes: [{name: "<NAME>", emptyDir: {}}]`,
		`extraVolumeMounts: [{name: tmp, mountPath: <PATH>}]`,
		`networkPolicy: {enabled: true, egress: []}`,
		`ingress: {enabled: true, hosts: [{host: "<NAME>.example"}]}`,
		`grpcRoute: {enabled: true, parentRefs: [{name: edge}]}`,
		`httpRoute: {enabled: true, hostnames: [a.example], parentRefs: [{name: edge}], rules: [{matches: [{path: {value: <PATH>}}]}]}`,
		`serviceMonitor: {enabled: true, interval: 5s, relabelings: [{targetLabel: "<NAME>", replacement: <TEXT>}]}`,
		`networkPolicy: {enabled: true, from: [{podSelector: {}}], extraIngress: [{ports: [{port: <PORT>}]}]}`,
		`config: {contents: {a.txt: <TEXT>, b.json: {A: <TEXT>}}}`,
		`args: [<TEXT>]`,
		`podAnnotations: {note: <TEXT>}`,
		`initContainers: [{name: migrate, command: [<TEXT>], env: [{name: OWN, value: <TEXT>}], securityContext: {runAsUser: 7}}]`,
		`extraObjects: [{apiVersion: v1, kind: Secret, metadata: {name: extra}, stringData: {z: <TEXT>}}]`,
		`tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, tolerationSeconds: <COUNT>}]`,
		`affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: "<NAME>"}]}}`,
		`topologySpreadConstraints: [{maxSkew: 1, topologyKey: "<NAME>", whenUnsatisfiable: DoNotSchedule}]`,
		`strategy: {rollingUpdate: {maxSurge: <COUNT>, maxUnavailable: 50%}}`,
		`strategy: {type: Recreate}`,
		`probes: {startupPeriodSeconds: <COUNT>}`,
		`extraPodSpec: {enableServiceLinks: false, hostname: "<NAME>"}`,
		"priorityClassName: high\nnodeSelector: {pool: \"<NAME>\"}\nimagePullSecrets: [{name: registry}]",
	}), 1, 8, rapid.ID).Draw(t, "lines")

	parts := strings.Split(strings.Join(lines, "\n"), "<")
	for i := 1; i < len(parts); i++ {
		name, rest, _ := strings.Cut(parts[i], ">")
		parts[i] = placeholders[name].Draw(t, name) + rest
	}
	return strings.Join(parts, "")
}
