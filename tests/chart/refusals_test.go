package chart_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart/loader"
)

type refusal struct {
	in      input
	message string
}

func file(values string) input { return input{Values: values} }

// with adds a --set.
func (in input) with(set string) input {
	in.Set = set
	return in
}

const (
	quoteIt   = " must be text, and YAML changes unquoted text such as 1.10, 0123 or off: quote it"
	badMount  = " would hide other files: use a directory of its own, such as /etc/xihan"
	reserved  = ", which the chart sets: remove it, and use "
	fixedCopy = "config.restartOnChange gives each Pod a fixed copy of the files: remove it, or watch and existingConfigMap"
	notUTF8   = " is not UTF-8, as JSON and any file under config.restartOnChange must be"
	neverRead = " would be mounted and never read, since the runtime reads only *.json"
	twoStages = ", and every file applies in every environment: give only this one's"
	noBounds  = "scaling needs both scaling.min and scaling.max, or else scaling.external alone"
	noGRPC    = "grpcRoute and service.grpcPort need a gRPC port: set ports.grpc"
)

func noCPU(container string) string {
	return "scaling would never scale, since the container " + container + " has no CPU request: set its resources.requests.cpu"
}

// templateRefusals holds the whole message of each.
var templateRefusals = []refusal{
	{input{Kube: "1.29.9"}, "Kubernetes v1.29.9 is too old: native sidecars and the sleep hook need 1.30 or later"},
	{file(`environment: {MAX: 10485760}`), "environment.MAX" + quoteIt},
	{file(`environment: {V: 1.10}`), "environment.V" + quoteIt},
	{file(`environment: {MODE: off}`), "environment.MODE" + quoteIt},
	{file(`image: {tag: 0123}`), "image.tag" + quoteIt},
	{file(`image: {tag: 0}`), "image.tag" + quoteIt},
	{file(`podAnnotations: {scrape: true}`), "podAnnotations.scrape" + quoteIt},
	{file(`service: {annotations: {weight: 1.10}}`), "service.annotations.weight" + quoteIt},
	{file(`extraEnv: [{name: A, value: 1}]`), "extraEnv[0].value" + quoteIt},
	{file(`environment: {ON: x}`), "environment has the key true, which is how YAML reads an unquoted y, n, yes, no, on or off: quote the key"},
	{file(`enabled: false`), "enabled=false only has an effect as a parent chart's condition: remove it, or uninstall the release"},

	{file(`environment: {XiHan__Kernel__StopTimeoutSeconds: "99"}`), "the values set XiHan__Kernel__StopTimeoutSeconds" + reserved + "shutdown.graceSeconds"},
	{file(`environment: {XIHAN__SERVER__GRPCPORT: "1"}`), "the values set XIHAN__SERVER__GRPCPORT" + reserved + "ports.grpc"},
	{file(`environment: {"xihan:scheduling__Kubernetes:lease": a}`), "the values set xihan:scheduling__Kubernetes:lease" + reserved + "leader.lease"},
	{file(`{config: {existingConfigMap: a}, environment: {xihan_config_path: /a}}`), "the values set xihan_config_path" + reserved + "config.mountPath"},
	{file(`{leader: {enabled: true}, extraEnv: [{name: XIHAN_APP_NAME, value: a}]}`), "the values set XIHAN_APP_NAME" + reserved + "name"},
	{file(`environment: {XIHAN_POD_TEMPLATE: a}`), "the values set XIHAN_POD_TEMPLATE" + reserved + "config"},
	{file(`args: ["--XiHan:Kernel:StopTimeoutSeconds=99"]`), "the values set --XiHan:Kernel:StopTimeoutSeconds" + reserved + "shutdown.graceSeconds"},
	{file(`environment: {A__B: c, a__b: d}`), "environment and extraEnv set A__B and a__b, which are the same: keep one"},
	{file(`{environment: {A: b}, extraEnv: [{name: A, value: c}]}`), "environment and extraEnv set A and A, which are the same: keep one"},

	{file(someConfig).with("config.mountPath=/"), `config.mountPath "/"` + badMount},
	{file(someConfig).with("config.mountPath=/tmp/"), `config.mountPath "/tmp"` + badMount},
	{file(someConfig).with("config.mountPath=/etc/../bindings/db"), `config.mountPath "/bindings/db"` + badMount},
	{
		file(`{project: A.csproj, config: {watch: true, existingConfigMap: a}}`),
		"config.watch is a feature of the Go runtime: remove it, or set runtime to go if that is in the image",
	},
	{file(`config: {restartOnChange: true, watch: true, contents: {a: b}}`), fixedCopy},
	{file(`config: {restartOnChange: true, existingConfigMap: a}`), fixedCopy},
	{withFile("a", "\xff").with("config.restartOnChange=true"), "config.contents: a" + notUTF8},
	{withFile("a.json", "{} // \xff"), "config.contents: a.json" + notUTF8},
	{file(`config: {watch: true}`), "config.watch has no ConfigMap to follow: set config.contents or config.existingConfigMap"},
	{file(`config: {existingConfigMap: a, contents: {a.json: {}}}`), "config.existingConfigMap and config.contents are both set: keep one"},
	{file(`config: {files: [a.b.json]}`), `config.files lists a.b.json, which has no contents: add --set-file 'config.contents.a\.b\.json=a.b.json'`},
	{
		input{Values: `config: {files: [a.b.json]}`, SetFile: map[string]string{"config.contents.a.b.json": "{}"}},
		`config.contents.a is a map, and only a .json file can be one: in a flag, write a\.json for a.json`,
	},
	{
		file(`config: {contents: {a.json: {Id: 9007199254740993}}}`),
		`config.contents: a.json has a number of 2^53 or more ("Id"), which Helm rounds: quote it`,
	},
	{withFile("a.json", "// nothing\n"), "config.contents: a.json must hold one JSON object in UTF-8: write {} for a file with no settings"},
	{
		withFile("a.json", `{"A": 1 "B": 2}`),
		`config.contents: a.json is not valid JSON (invalid character '"' after object key:value pair): it may have comments and trailing commas`,
	},
	{withFile("appsettings.yaml", "A: b"), "config.contents: appsettings.yaml" + neverRead},
	{withFile("AppSettings.Production.JSON", "{}"), "config.contents: AppSettings.Production.JSON" + neverRead},
	{
		file(`config: {contents: {appsettings.Production.json: {}, appsettings.Staging.json: {}}}`),
		"config.contents has *.production.json and *.staging.json" + twoStages,
	},
	{
		file(`{runtime: dotnet, config: {contents: {appsettings.development.json: {}, flags.Test.json: {}}}}`),
		"config.contents has *.development.json and *.test.json" + twoStages,
	},
	{
		file(someConfig + secretVolume + `extraVolumeMounts: [{name: keys, subPath: a.json, mountPath: /etc/xihan/keys.json}]`),
		"extraVolumeMounts puts the file /etc/xihan/keys.json inside config.mountPath, which cannot work: move it",
	},
	{file(`initContainers: [{name: a}]`), "initContainers: a has no image, args or command, so it would serve and never end: add one"},
	{
		file(`{leader: {lease: a}, serviceAccount: {create: false}}`),
		"serviceAccount.name is needed: leader and config.watch would give their rights to every Pod on the default account",
	},
	{
		file(`serviceAccount: {create: false, annotations: {a: b}}`),
		"serviceAccount.annotations has no effect with serviceAccount.create=false: annotate the existing account instead",
	},

	{file(`scaling: {cpuPercent: 50}`), noBounds},
	{file(`scaling: {external: true, min: 1, max: 2}`), noBounds},
	{file(`scaling: {min: 1, max: 2, cpuPercent: 0}`), "scaling.cpuPercent is 0, which leaves nothing to scale on: add scaling.metrics"},
	{file(`scaling: {min: 1, max: 2}`), noCPU("app")},
	{file(`{scaling: {min: 1, max: 2}, resources: {requests: {cpu: 0}, limits: {cpu: 1}}}`), noCPU("app")},
	{file(scalesOnCPU + `sidecars: [{name: proxy, image: a}]`), noCPU("proxy")},
	{file(scalesOnCPU + `initContainers: [{name: restartable, image: a, restartPolicy: Always}]`), noCPU("restartable")},

	{file(`{ports: {admin: 9090}, service: {extraPorts: [{name: a, port: 9090}]}}`), "service.extraPorts leads to ports.admin, which is private: remove that entry"},
	{
		file(`{ports: {admin: 9090}, ingress: {enabled: true, hosts: [{paths: [{backend: {service: {name: demo-pods, port: {name: admin}}}}]}]}}`),
		"ingress leads to ports.admin, which is private: remove that backend",
	},
	{
		file(`{serviceMonitor: {enabled: true}, ingress: {enabled: true, hosts: [{host: a.example}]}}`),
		"ingress would publish /metrics: serve the metrics on ports.admin, or set serviceMonitor.allowExposed",
	},
	{file(`networkPolicy: {adminFrom: [{podSelector: {}}]}`), "networkPolicy.adminFrom needs an admin port: set ports.admin"},
	{file(`ports: {admin: 8080}`), "ports.admin is private, so it must differ from ports.http and ports.grpc"},
	{file(`service: {grpcPort: 90}`), noGRPC},
	{file(`grpcRoute: {enabled: true, parentRefs: [{name: a}]}`), noGRPC},
	{file(ingressTo(`{port: grpc}`)), "ingress leads to the port grpc, which the Service does not have"},
	{file(`httpRoute: {enabled: true}`), "the HTTPRoute has no parentRefs, so no Gateway would serve it: add one such as {name: my-gateway}"},
	{
		file(`{networkPolicy: {enabled: true}, serviceMonitor: {enabled: true}}`),
		"networkPolicy.from is empty, which admits only this namespace: list the ingress, Gateway, Prometheus or clients there",
	},
}

const (
	scalesOnCPU  = "scaling: {min: 1, max: 2}\nresources: {limits: {cpu: 1}}\n"
	secretVolume = "extraVolumes: [{name: keys, secret: {secretName: keys}}]\n"
)

func TestWhatIsCloseToARefusalRenders(t *testing.T) {
	t.Parallel()
	for name, values := range map[string]string{
		"one environment's files":               `config: {contents: {appsettings.json: {}, appsettings.Test.json: {}, flags.test.json: {}}}`,
		"two, for an app that chooses":          `{runtime: other, config: {contents: {appsettings.Test.json: {}, appsettings.Staging.json: {}}}}`,
		"a file that the app reads itself":      `config: {contents: {rules.yaml: "a: b"}}`,
		"YAML settings for .NET":                `{runtime: dotnet, config: {contents: {appsettings.yaml: "a: b"}}}`,
		"a directory inside the config mount":   someConfig + secretVolume + `extraVolumeMounts: [{name: keys, mountPath: /etc/xihan/keys}]`,
		"a file beside the config mount":        someConfig + secretVolume + `extraVolumeMounts: [{name: keys, subPath: a, mountPath: /etc/xihan-a}]`,
		"an init container that ends":           scalesOnCPU + `initContainers: [{name: once, image: a}]`,
		"an argument over a variable":           `{environment: {A__B: c}, args: ["--A:B=d"]}`,
		"a removed variable of the chart's own": `environment: {XiHan__Server__HttpPort: null}`,
	} {
		t.Run(name, func(t *testing.T) { render(t, file(values)) })
	}
}

// schemaRefusals holds a part of each message, since Helm words the rest.
var schemaRefusals = []refusal{
	{file("probes:\n  # periodSeconds: 5"), "at '': missing property 'probes'"},
	{file(`securityContext:`), "at '': missing property 'securityContext'"},
	{file(`image: {tag: null}`), "at '/image': missing property 'tag'"},
	{file(`name: 1st`), "at '/name': '1st' does not match pattern"},
	{file(`image: {repository: "app:v1"}`), "at '/image/repository': 'app:v1' does not match pattern"},
	{file(`image: {repository: "https://example.com/app"}`), "at '/image/repository': 'https://example.com/app' does not match pattern"},
	{input{Set: "image.tag=" + strings.Repeat("v", 201)}, "at '/image/tag': maxLength"},
	{file(`config: {contents: {.pod-template: mine}}`), "invalid propertyName '.pod-template'"},
	{file(`extraEnv: [{value: a}]`), "at '/extraEnv/0': missing property 'name'"},
	{file(`extraVolumes: [{emptyDir: {}}]`), "at '/extraVolumes/0': missing property 'name'"},
	{file(`extraVolumeMounts: [{name: tmp}]`), "at '/extraVolumeMounts/0': missing property 'mountPath'"},
	{file(`initContainers: [{image: a}]`), "at '/initContainers/0': missing property 'name'"},
	{file(`sidecars: [{name: a, args: [b]}]`), "at '/sidecars/0': missing property 'image'"},
	{file(`service: {extraPorts: [{port: 1}]}`), "at '/service/extraPorts/0': missing property 'name'"},
	{file(`extraPodSpec: {tolerations: []}`), "at '/extraPodSpec': additional properties 'tolerations' not allowed"},
	{file(`service: {extraSpec: {selector: {a: b}}}`), "at '/service/extraSpec': additional properties 'selector' not allowed"},
	{file(`bindings: {db: {defaultMode: 640}}`), "at '/bindings/db/defaultMode': maximum: got 640, want 511"},
	{file(`args: [--port, 80]`), "at '/args/1': got number, want string"},
	{file(`tolerations: [{operater: Exists}]`), "at '/tolerations/0': additional properties 'operater' not allowed"},
	{file(`tolerations: [null]`), "at '/tolerations/0': got null, want object"},
	{file(`resources: {request: {cpu: 1}}`), "at '/resources': additional properties 'request' not allowed"},
	{file(`sidecars: [{securityContext: {capabilities: {dorp: [ALL]}}}]`), "at '/sidecars/0/securityContext/capabilities': additional properties 'dorp'"},
	{file(`sidecars: [{name: A, image: a}]`), "at '/sidecars/0/name': 'A' does not match pattern"},
	{file(`securityContext: {runAsUser: "1000"}`), "at '/securityContext/runAsUser': got string, want null or integer"},
	{file(`securityContext: {runAsUser: 1.5}`), "at '/securityContext/runAsUser': got number, want null or integer"},
	{file(`securityContext: {privileged: "false"}`), "at '/securityContext/privileged': got string, want null or boolean"},
	{file(`securityContext: {capabilities: {drop: ALL}}`), "at '/securityContext/capabilities/drop': got string, want null or array"},
	{file(`imagePullSecrets: [registry]`), "at '/imagePullSecrets/0': got string, want "},
	{file(`resources: {limits: {memory: 1GB}}`), "at '/resources/limits/memory': '1GB' does not match pattern"},
	{file(`replica: 2`), "at '': additional properties 'replica' not allowed"},
	{file(`shutdown: {graceSecond: 5}`), "at '/shutdown': additional properties 'graceSecond' not allowed"},
	{file(`bindings: {db: {type: queue, secrett: a}}`), "at '/bindings/db': additional properties 'secrett' not allowed"},
	{file(`ingress: {hosts: [{paths: [{type: Exact}]}]}`), "at '/ingress/hosts/0/paths/0': additional properties 'type' not allowed"},
	{input{Set: "bindings." + strings.Repeat("b", 129) + ".type=queue"}, "maxLength: got 129, want 128"},
	{file(`bindings: {DB: {type: queue}}`), "invalid propertyName 'DB'"},
	{file(`environment: {1A: b}`), "invalid propertyName '1A'"},
	{file(`config: {contents: {"a/b": c}}`), "invalid propertyName 'a/b'"},
	{file(`config: {contents: {"..data": c}}`), "invalid propertyName '..data'"},
	{file(`config: {files: [a, a]}`), "at '/config/files': items at 0 and 1 are equal"},
	{file(`config: {mountPath: etc}`), "at '/config/mountPath': 'etc' does not match pattern"},
	{file(`runtime: java`), "at '/runtime': value must be one of 'go', 'dotnet', 'other'"},
	{file(`extraPodSpec: {hostAlias: []}`), "at '/extraPodSpec': additional properties 'hostAlias' not allowed"},
	{file(`profile: large`), "at '/profile': value must be one of 'minimal', 'standard', 'full'"},
	{input{Set: "image.tag="}, "at '/image/tag': '' does not match pattern"},
	{file(`ports: {http: 65536}`), "at '/ports/http': maximum: got 65,536, want 65,535"},
	{file(`replicas: -1`), "at '/replicas': minimum: got -1, want 0"},
	{file(`shutdown: {graceSeconds: 0}`), "at '/shutdown/graceSeconds': minimum: got 0, want 1"},
	{file(`shutdown: {graceSeconds: 30s}`), "at '/shutdown/graceSeconds': got string, want null or integer"},
	{file(`leader: {lease: Jobs}`), "at '/leader/lease': 'Jobs' does not match pattern"},
	{file(`podLabels: {team: a b}`), "at '/podLabels/team': 'a b' does not match pattern"},
}

func TestTemplateRefusals(t *testing.T) {
	t.Parallel()
	location := regexp.MustCompile(`^execution error at \(.*?\): `)
	for _, tc := range templateRefusals {
		t.Run(tc.message, func(t *testing.T) {
			_, err := tryRender(t, tc.in)
			require.Error(t, err)
			require.Equal(t, tc.message, location.ReplaceAllString(err.Error(), ""))
		})
	}
}

func TestSchemaRefusals(t *testing.T) {
	t.Parallel()
	for _, tc := range schemaRefusals {
		t.Run(tc.message, func(t *testing.T) {
			_, err := tryRender(t, tc.in)
			require.ErrorContains(t, err, tc.message)
		})
	}
}

func TestEveryRefusalInTheTemplatesIsPinned(t *testing.T) {
	var pinned strings.Builder
	for _, tc := range templateRefusals {
		pinned.WriteString(tc.message + "\n")
	}
	chart, err := loader.Load(chartDir)
	require.NoError(t, err)
	call, verb := regexp.MustCompile(`fail (?:\(printf )?"([^"]+)"`), regexp.MustCompile(`%(?:\\\[1\\\])?[sdqv]`)
	found := 0
	for _, template := range chart.Templates {
		for _, match := range call.FindAllStringSubmatch(string(template.Data), -1) {
			if strings.Contains(match[1], "must hold no credentials") {
				continue // It has tests of its own.
			}
			found++
			pattern := "(?m)^" + verb.ReplaceAllString(regexp.QuoteMeta(strings.ReplaceAll(match[1], `\\`, `\`)), ".+") + "$"
			assert.True(t, regexp.MustCompile(pattern).MatchString(pinned.String()), "%s: no test pins %q", template.Name, match[1])
		}
	}
	require.NotZero(t, found)
}
