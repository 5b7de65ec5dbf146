//go:build cluster

package kind_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// A goodUpgrade changes the banner, and brings something else that could upset the check. In its values, NAMESPACE is the test's.
type goodUpgrade struct {
	// before and after are values, over those of a fixture with one Pod.
	before, after string
	// both are values of before and after.
	both string
	// prepare runs before the install.
	prepare func(*helmRelease)
	// unchecked means that the chart leaves this upgrade to its rollout.
	unchecked bool
	// refusal is what the check says if this is one of its known limits.
	refusal string
}

const (
	mailSecret = `{apiVersion: v1, kind: Secret, metadata: {name: sample-mail}, stringData: {password: secret, Mail__Password: secret, uri: "smtp://mail"}}`
	newSecret  = "extraObjects: [" + mailSecret + "]\n"
	// passwordFromSecret is what the Validate of the fixture's section "Mail" needs once there is a Host.
	passwordFromSecret = "extraEnv: [{name: Mail__Password, valueFrom: {secretKeyRef: {name: sample-mail, key: password}}}]\n"
	sleeper            = `image: ` + cluster.BusyBoxImage + `, command: [sh, -c, "trap exit TERM; sleep 600 & wait"]`
	fetchesMail        = `
initContainers:
  - {name: fetch, image: ` + cluster.BusyBoxImage + `, command: [sh, -c, "echo >/tmp/mail"], volumeMounts: [{name: tmp, mountPath: /tmp}]}
`
)

func settings(sections string) string {
	return "config: {contents: {appsettings.Production.json: {" + sections + "}}}\n"
}

// A name has no comma, since it goes into the paths of values files.
var goodUpgrades = map[string]goodUpgrade{
	"a new Secret as a variable": {after: newSecret + passwordFromSecret + "environment: {Mail__Host: mail}"},
	"a new Secret as a binding":  {after: newSecret + "bindings: {mail: {}}"},
	"a new Secret read whole":    {after: newSecret + "envFrom: [{secretRef: {name: sample-mail}}]\nenvironment: {Mail__Host: mail}"},
	"a new Secret in volumes": {after: newSecret + `
environment: {Mail__Template: /single/password}
extraVolumes:
  - {name: single, secret: {secretName: sample-mail, items: [{key: password, path: password}]}}
  - {name: several, projected: {sources: [{secret: {name: sample-mail}}, {serviceAccountToken: {path: token}}]}}
extraVolumeMounts: [{name: single, mountPath: /single/password, subPath: password}, {name: several, mountPath: /several}]`},
	"a new key of a Secret": {
		before: "extraObjects: [{apiVersion: v1, kind: Secret, metadata: {name: sample-mail}, stringData: {login: shop}}]",
		after:  newSecret + passwordFromSecret + "environment: {Mail__Host: mail}",
	},
	"a new ConfigMap in an argument": {after: `
extraObjects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: counts}, data: {count: "3"}}]
extraEnv: [{name: COUNT, valueFrom: {configMapKeyRef: {name: counts, key: count}}}]
args: ["--Fixture:Count=$(COUNT)"]`},
	"a new pull Secret":    {after: "imagePullSecrets: [{name: registry}]", unchecked: true},
	"a new ServiceAccount": {after: "serviceAccount: {name: renamed}"},
	"a new ServiceAccount of extraObjects": {
		after: "serviceAccount: {create: false, name: own}\nextraObjects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: own}}]",
	},
	"a new claim": {
		prepare: (*helmRelease).addVolume,
		after: strings.Replace(helmClaim, "%s", "NAMESPACE", 1) +
			"extraVolumes: [{name: data, persistentVolumeClaim: {claimName: data}}]\nextraVolumeMounts: [{name: data, mountPath: /data}]",
	},
	"a new PriorityClass": {
		after:     "priorityClassName: NAMESPACE\nextraObjects: [{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: NAMESPACE}, value: 0}]",
		unchecked: true,
	},
	"a sidecar whose limit the app reads": {after: `
sidecars: [{name: proxy, resources: {limits: {memory: 32Mi}}, ` + sleeper + `}]
extraEnv: [{name: PROXY_MEMORY, valueFrom: {resourceFieldRef: {containerName: proxy, resource: limits.memory}}}]`},
	"a sidecar with an AppArmor annotation": {both: "replicas: 0", after: `
sidecars: [{name: proxy, ` + sleeper + `}]
podAnnotations: {container.apparmor.security.beta.kubernetes.io/proxy: runtime/default}`},
	"a file from an init container": {after: fetchesMail + "environment: {Mail__Template: /tmp/mail}"},
	"no replicas":                   {both: "replicas: 0"},
	"a tight memory limit":          {both: "resources: {limits: {memory: 32Mi}}"},
	"a command and a mount path":    {after: "command: [/bin/fixture]\nconfig: {mountPath: /settings}"},
	"the first files":               {before: "config: {contents: null}"},
	"restartOnChange":               {both: "config: {restartOnChange: true}"},
	"a closed NetworkPolicy":        {both: "networkPolicy: {enabled: true, egress: []}"},
	"a new section for a sidecar":   {after: settings("Proxy: {Port: 1}")},
	"a key that was always unread":  {both: settings("Shop: {Retired: 1}")},
	"a section that goes":           {before: settings("Shop: {Price: 1}")},
	"a key that moves to another file": {
		before: settings("Shop: {Price: 1, Retired: 1}"),
		after:  "config: {contents: {shop.json: {Shop: {Price: 1, Retired: 1}}}}",
	},
	"a new file that setup reads": {
		after: "config: {contents: {mail.txt: Hello, appsettings.Production.json: {Mail: {Template: /etc/xihan/mail.txt}}}}",
	},
	"a new image and a renamed key": {
		before: settings("Shop: {Price: 1}"),
		after:  "image: {tag: next}\n" + settings("Shop: {PriceCents: 100}"),
	},
	"one Pod on each node by anti-affinity": {both: `
replicas: 2
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app.kubernetes.io/name: sample}}}`},
	"one Pod on each node by a label of its own": {both: `
replicas: 2
podLabels: {app: shop}
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: shop}}}]`},
	"a strict spread": {both: `
replicas: 2
topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor}]`},
	"a quota with room for one Pod": {prepare: func(r *helmRelease) { r.limitPods(2) }},

	// The check's known limits.
	"a full quota": {prepare: func(r *helmRelease) { r.limitPods(1) }, both: "strategy: {type: Recreate}", refusal: "DeadlineExceeded"},
	"a key that makes the app need a new Secret": {
		after:   newSecret + passwordFromSecret + settings("Mail: {Host: mail}"),
		refusal: "a Host needs a Password",
	},
	"a key that names a file of an init container": {
		after:   fetchesMail + settings("Mail: {Template: /tmp/mail}"),
		refusal: "/tmp/mail",
	},
	"a key for the next image": {after: settings("Shop: {PriceCents: 100}"), refusal: "Shop:PriceCents"},
	"a section that goes and one for a sidecar": {
		before:  settings("Shop: {Price: 1}"),
		after:   settings("Proxy: {Port: 1}"),
		refusal: "Proxy",
	},
}

func TestLongCheckPassesGoodUpgrades(t *testing.T) {
	cluster.LoadNextFixture(t)
	for name, upgrade := range goodUpgrades {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			upgrade.try(newHelmRelease(t, cluster.Helm3))
		})
	}
}

func (u goodUpgrade) try(r *helmRelease) {
	files := func(own string) (args []string) {
		for _, values := range []string{u.both, own} {
			args = append(args, "--values", r.file(strings.ReplaceAll(values, "NAMESPACE", r.Name)))
		}
		return args
	}
	if u.prepare != nil {
		u.prepare(r)
	}
	r.apply("install", fixtureWithBanner("first"), files(u.before)...)
	// A release can hold objects that are in no namespace.
	r.t.Cleanup(func() { r.Run(r.helm, "uninstall", sample) })
	replicas := int(*r.workload().Spec.Replicas)
	r.AwaitReady(sample, replicas)

	after := append(files(u.after), "--set", "config.checkTimeoutSeconds=40", "--wait")
	if u.refusal == "" {
		r.apply("upgrade", fixtureWithBanner("second"), after...)
		require.Equal(r.t, !u.unchecked, r.ranTheCheck())
	} else {
		_, err := cluster.Output(r.command("upgrade", fixtureWithBanner("second"), after...))
		require.ErrorContains(r.t, err, u.refusal)
		r.apply("upgrade", fixtureWithBanner("second"), append(after, "--set", "config.check=false")...)
	}
	for _, pod := range r.AwaitReady(sample, replicas) {
		r.awaitAnswer(pod, "/banner", http.StatusOK, "second")
	}
}
