package chart_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

// awkwardTexts break charts that paste text into YAML or run it through tpl.
var awkwardTexts = []string{
	"", " ", "\n", "pa$$word $(HOME) $", "{{ .Name }} {{ fail \"ran\" }}", "<no value>", `'single' "double" \back\`,
	"a\n---\nkind: Secret\n", "line\r\nbreaks\r\n", "\ufeffbom", "  leading\n\ttab", "曦寒 😀", "trailing\n\n\n", "no newline",
	"null", "0123", "1e6", "off", "# hash", "a: b", "\x7f\u0085\u2028\ufffe", strings.Repeat("long words ", 40),
}

func TestConfigFilesKeepTheirBytes(t *testing.T) {
	in, want := input{SetFile: map[string]string{}}, map[string]string{
		"appsettings.json": "\ufeff{\r\n\t// 注释\r\n\t\"A\": \"<no value> {{ . }}\",\r\n}",
	}
	for i, text := range awkwardTexts {
		want[fmt.Sprint(i, ".txt")] = text
	}
	for name, text := range want {
		in.SetFile[contentsKey(name)] = text
	}
	in.SetFile[contentsKey("logo.png")] = "\x89PNG\x00\xff"

	configMap := one[*corev1.ConfigMap](t, render(t, in))
	delete(configMap.Data, markKey)
	require.Equal(t, want, configMap.Data)
	require.Equal(t, map[string][]byte{"logo.png": []byte("\x89PNG\x00\xff")}, configMap.BinaryData)
}

func TestEnvironmentTextReachesTheProcessExactly(t *testing.T) {
	in, want := input{SetFile: map[string]string{}}, map[string]string{}
	for i, text := range awkwardTexts {
		name := fmt.Sprint("V", i)
		in.SetFile["environment."+name], want[name] = text, text
	}
	require.Subset(t, environment(render(t, in).container(t)), want)
}

func TestTextInsideStructuresStaysText(t *testing.T) {
	const text = "<no value> {{ .Name }}\n---\n'a': \"b\"\n\n"
	quoted, err := json.Marshal(text)
	require.NoError(t, err)
	out := render(t, input{Values: fmt.Sprintf(`
args: [%[1]s]
podAnnotations: {note: %[1]s}
extraEnv: [{name: NOTE, value: %[1]s}]
config: {contents: {a.json: {Note: %[1]s}}}
extraObjects: [{apiVersion: v1, kind: Secret, metadata: {name: extra}, stringData: {note: %[1]s}}]
`, quoted)})
	require.Equal(t, []string{text}, out.container(t).Args)
	require.Equal(t, text, environment(out.container(t))["NOTE"])
	require.Equal(t, text, one[*appsv1.Deployment](t, out).Spec.Template.Annotations["note"])
	require.Equal(t, text, one[*corev1.Secret](t, out).StringData["note"])
	require.JSONEq(t, fmt.Sprintf(`{"Note": %s}`, quoted), one[*corev1.ConfigMap](t, out).Data["a.json"])
}

// JSON leaves these bare. YAML reads the first as a line break, and refuses the others.
func TestControlCharactersInsideStructuresStayText(t *testing.T) {
	t.Parallel()
	for _, character := range []string{"\u0085", "\x7f", "\ufffe"} {
		t.Run(fmt.Sprintf("%+q", character), func(t *testing.T) {
			text := "/a" + character + "b"
			out := render(t, file(fmt.Sprintf(`
command: [%+[1]q]
config: {contents: {a.json: {}}}
extraVolumes: [{name: keys, secret: {secretName: keys, items: [{key: a, path: %+[1]q}]}}]
extraVolumeMounts: [{name: keys, mountPath: /keys}]
extraObjects: [{apiVersion: v1, kind: Secret, metadata: {name: extra}, stringData: {note: %+[1]q}}]
ingress: {enabled: true, hosts: [{paths: [{path: %+[1]q}]}]}
`, text)))
			job, _ := checkOf(t, out)
			check := job.Spec.Template
			assert.Equal(t, text, one[*corev1.Secret](t, out).StringData["note"])
			assert.Equal(t, text, one[*networkingv1.Ingress](t, out).Spec.Rules[0].HTTP.Paths[0].Path)
			assert.Equal(t, []string{text}, check.Spec.Containers[0].Command)
			assert.Equal(t, text, volumeOf(t, check.Spec, "keys").Secret.Items[0].Path)
		})
	}
}

func TestAConfigChangeRestartsNoPod(t *testing.T) {
	before := render(t, input{Values: `config: {contents: {a.json: {Banner: old}}}`})
	after := render(t, input{Values: `config: {contents: {a.json: {Banner: new}, b.json: {}}}`})
	require.NotEqual(t, one[*corev1.ConfigMap](t, before).Data, one[*corev1.ConfigMap](t, after).Data)
	require.Equal(t, one[*appsv1.Deployment](t, before), one[*appsv1.Deployment](t, after))
}

func TestExistingConfigMap(t *testing.T) {
	out := render(t, input{Values: `config: {existingConfigMap: theirs, watch: true, files: [appsettings.json]}`})
	require.Empty(t, all[*corev1.ConfigMap](out))
	require.Equal(t, "theirs", out.pod(t).Volumes[1].ConfigMap.Name)
	require.Subset(t, environment(out.container(t)), map[string]string{
		"XIHAN_CONFIG_PATH": "/etc/xihan", "XiHan__Configuration__Kubernetes__ConfigMap": "theirs", "POD_NAMESPACE": "metadata.namespace",
	})
}

func TestConfigUpToTheLimitIsAccepted(t *testing.T) {
	full := strings.Repeat("\n", 1<<20)
	require.Len(t, one[*corev1.ConfigMap](t, render(t, withFile("full.txt", full))).Data["full.txt"], len(full))
}

func TestWatchIsOnWhereItIsFree(t *testing.T) {
	t.Parallel()
	const free = `{leader: {lease: jobs}, config: {contents: {a.json: {}}}}`
	for overlay, want := range map[string]bool{
		`runtime: go`: true,
		`config: {contents: null, existingConfigMap: theirs}`: true,
		`config: {watch: false}`:                              false,
		`config: {contents: null}`:                            false,
		`leader: null`:                                        false,
		`runtime: other`:                                      false,
		`project: Shop.csproj`:                                false,
	} {
		t.Run(overlay, func(t *testing.T) {
			out := render(t, input{Values: free, Overlay: overlay})
			_, told := environment(out.container(t))["XiHan__Configuration__Kubernetes__ConfigMap"]
			require.Equal(t, want, told)
			require.Equal(t, want, slices.Contains(out.ids(), "RoleBinding/demo-config"))
		})
	}
}

func TestANullInsideAFileStaysThere(t *testing.T) {
	t.Parallel()
	out := render(t, input{
		Values:  `config: {contents: {a.json: {A: null, B: {C: 1, D: 2}}}}`,
		Overlay: `config: {contents: {a.json: {B: {C: null}}}}`,
	})
	require.JSONEq(t, `{"A": null, "B": {"C": null, "D": 2}}`, one[*corev1.ConfigMap](t, out).Data["a.json"])
}

func TestTheOutputIsBlockYAML(t *testing.T) {
	t.Parallel()
	for name, values := range map[string]string{
		"contract": readFile(t, chartDir+"/ci/contract-values.yaml"),
		"platform": readFile(t, chartDir+"/ci/platform-values.yaml"),
		"routes":   sparse,
		"a script": `initContainers: [{name: migrate, command: [sh, -c, "cd /tmp\necho 曦寒 >done\n"]}]`,
	} {
		t.Run(name, func(t *testing.T) {
			for line := range strings.Lines(render(t, file(values)).text) {
				require.NotContains(t, line, `{"`)
				require.NotContains(t, line, `\n`)
				require.NotRegexp(t, `^ +\n`, line)
				require.Less(t, len(line), 120, line)
			}
		})
	}
}
