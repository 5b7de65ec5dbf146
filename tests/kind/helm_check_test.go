//go:build cluster

package kind_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// helmCheck begins the names of the check's objects.
const helmCheck = "sample-check"

// fixtureWith is the values that run the fixture on one config file.
func fixtureWith(settings string) string { return taggedFixtureWith("dev", settings) }

func taggedFixtureWith(tag, settings string) string {
	return "image: {repository: localhost/xihan-fixture, tag: " + tag + "}\n" +
		"config: {contents: {appsettings.Production.json: " + settings + "}}\n"
}

func fixtureWithBanner(banner string) string {
	return fixtureWith("{Fixture: {Banner: " + banner + "}}")
}

// atomic is the flag that rolls a failed upgrade back.
func (r *helmRelease) atomic() string {
	if r.helm == cluster.Helm4 {
		return "--rollback-on-failure"
	}
	return "--atomic"
}

// forceConflicts is the flags that let an upgrade overwrite an edit by hand.
func (r *helmRelease) forceConflicts() []string {
	if r.helm == cluster.Helm4 {
		return []string{"--force-conflicts"}
	}
	return nil
}

func (r *helmRelease) liveConfig() *corev1.ConfigMap {
	r.t.Helper()
	found, err := r.Client.CoreV1().ConfigMaps(r.Name).Get(r.t.Context(), "sample-config", metav1.GetOptions{})
	require.NoError(r.t, err)
	return found
}

// checkLog returns the logs of the checks that failed.
func (r *helmRelease) checkLog() string {
	r.t.Helper()
	return r.Run(cluster.Kubectl, "logs", "--selector", "xihan.check="+sample, "--tail=-1")
}

// ranTheCheck reports whether the latest revision had the check among its hooks.
func (r *helmRelease) ranTheCheck() bool {
	r.t.Helper()
	return strings.Contains(r.Run(r.helm, "get", "hooks", sample), helmCheck)
}

func (r *helmRelease) awaitNoCheckLeft() {
	r.t.Helper()
	cluster.Await(r.t, func() error {
		if left := r.Run(cluster.Kubectl, "get", "jobs,pods,configmaps,secrets", "--output", "name"); strings.Contains(left, helmCheck) {
			return fmt.Errorf("the check is still among\n%s", left)
		}
		return nil
	})
}

// helmEntangled gives the app three things that the check cannot have: a claim, a directory that a migration fills, and Vault.
// It takes the name of the claim's volume.
const helmEntangled = `
podAnnotations: {vault.hashicorp.com/agent-inject: "true"}
initContainers:
  - name: migrate
    image: ` + cluster.BusyBoxImage + `
    command: [sh, -c, "echo Hello >/shared/mail.txt"]
    volumeMounts: [{name: shared, mountPath: /shared}]
environment: {Mail__Template: /shared/mail.txt}
extraVolumes: [{name: shared, emptyDir: {}}, {name: data, persistentVolumeClaim: {claimName: data}}]
extraVolumeMounts: [{name: shared, mountPath: /shared}, {name: data, mountPath: /data}]
` + helmClaim

// helmClaim makes the claim "data". It takes the name of its volume, which addVolume makes.
const helmClaim = `
extraObjects:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data}
    spec: {volumeName: %s, storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
`

// addVolume makes a PersistentVolume that is named like the namespace.
func (r *helmRelease) addVolume() {
	r.t.Helper()
	r.create(fmt.Sprintf(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: %s}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Mi}, hostPath: {path: /var/xihan-volume, type: DirectoryOrCreate}}
`, r.Name))
}

func TestHelmRefusesBadConfig(t *testing.T) {
	t.Parallel()
	eachHelm(t, func(t *testing.T, r *helmRelease) {
		r.addVolume()
		entangled := fmt.Sprintf(helmEntangled, r.Name)
		good := fixtureWith("{Fixture: {Banner: good}, Shop: {Price: 19}}") + entangled
		r.apply("install", fixtureWith("{Fixture: {Banner: first}, Shop: {Price: 19}}")+entangled)
		pod := r.AwaitReady(sample, 1)[0]
		r.apply("upgrade", good)
		require.True(t, r.ranTheCheck())
		r.awaitAnswer(pod, "/banner", http.StatusOK, "good")
		r.awaitNoCheckLeft()
		live := r.liveConfig()

		for _, c := range []struct {
			name     string
			settings string
			want     []string
		}{
			{
				name:     "values of the wrong type",
				settings: "{Fixture: {Count: nineteen}, Shop: {Price: 19}, Logging: {LogLevel: {Default: Verbose}}}",
				want:     []string{"problem: Fixture:Count", "problem: Logging:LogLevel:Default"},
			},
			{
				name:     "a value that Validate refuses",
				settings: "{Fixture: {Banner: never}, Shop: {Price: -19}}",
				want:     []string{"the Price must not be negative"},
			},
			{
				name:     "a misspelt key",
				settings: "{Fixture: {Banner: never}, Shop: {Pirce: 19}}",
				want:     []string{"Shop:Pirce", "appsettings.Production.json"},
			},
			{
				name:     "a misspelt section",
				settings: "{Fixture: {Banner: never}, Shpo: {Price: 19}}",
				want:     []string{"Shpo", "appsettings.Production.json"},
			},
			{
				name:     "a schedule that only setup reads",
				settings: `{Fixture: {Cron: "61 * * * *"}, Shop: {Price: 19}}`,
				want:     []string{"61 * * * *"},
			},
		} {
			t.Run(c.name, func(t *testing.T) {
				_, err := cluster.Output(r.command("upgrade", fixtureWith(c.settings)+entangled))
				for _, text := range c.want {
					assert.ErrorContains(t, err, text)
				}
			})
		}
		require.Equal(t, live.Data, r.liveConfig().Data)
		require.Equal(t, []string{pod}, r.AwaitReady(sample, 1))
		require.Equal(t, []string{"good"}, attrs(r.log.Lines(pod, "banner changed"), "banner"))

		t.Log("the same values repair a bad edit")
		r.editConfig(`{"Fixture": {"Count": "nineteen"}}`)
		r.awaitAnswer(pod, "/health/config", http.StatusServiceUnavailable, "")
		r.apply("upgrade", good, r.forceConflicts()...)
		r.awaitAnswer(pod, "/health/config", http.StatusOK, "")

		t.Log("a new Pod template with the same files needs no check")
		r.apply("upgrade", good, "--set", "podLabels.team=shop")
		require.False(t, r.ranTheCheck())
	})
}

func TestHelmCheckMeetsThePoliciesThatTheAppMeets(t *testing.T) {
	t.Parallel()
	const values = `
podLabels: {team: shop}
priorityClassName: %s
extraEnv: [{name: Mail__Password, valueFrom: {fieldRef: {fieldPath: "metadata.labels['team']"}}}]
`
	eachHelm(t, func(t *testing.T, r *helmRelease) {
		r.create(fmt.Sprintf("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, value: 0}", r.Name))
		r.admitOnly(`object.spec.containers.all(c, has(c.readinessProbe) && has(c.livenessProbe))
			&& has(object.metadata.ownerReferences)
			&& has(object.metadata.labels.team)
			&& has(object.spec.priorityClassName)`)
		r.apply("install", fixtureWithBanner("first")+fmt.Sprintf(values, r.Name))
		pod := r.AwaitReady(sample, 1)[0]

		// With a Host, Validate needs the variable that comes from the label.
		r.apply("upgrade", fixtureWith("{Fixture: {Banner: second}, Mail: {Host: mail}}")+fmt.Sprintf(values, r.Name))
		require.True(t, r.ranTheCheck())
		r.awaitAnswer(pod, "/banner", http.StatusOK, "second")
	})
}

func TestHelmCheckThatFindsNoNodeFailsAtItsDeadline(t *testing.T) {
	t.Parallel()
	const tooLarge = "resources: {requests: {cpu: 1000}}\n"
	eachHelm(t, func(t *testing.T, r *helmRelease) {
		r.apply("install", fixtureWithBanner("first")+tooLarge)
		_, err := cluster.Output(r.command("upgrade", fixtureWithBanner("second")+tooLarge, "--set", "config.checkTimeoutSeconds=3", "--timeout", "1m"))
		require.ErrorContains(t, err, "pre-upgrade hooks failed")
		// Helm 4 does not say why a Job failed.
		require.Contains(t, r.Run(cluster.Kubectl, "describe", "jobs", "--selector", "xihan.check="+sample), "DeadlineExceeded")
		require.Contains(t, r.liveConfig().Data["appsettings.Production.json"], "first")

		r.apply("upgrade", fixtureWithBanner("second")+tooLarge, "--set", "config.check=false")
		require.Contains(t, r.liveConfig().Data["appsettings.Production.json"], "second")
	})
}

func TestHelmTemplateCanBeAppliedAgainWithOtherConfig(t *testing.T) {
	t.Parallel()
	eachHelm(t, func(t *testing.T, r *helmRelease) {
		apply := func(values string) {
			manifest := cluster.Run(t, r.command("template", values))
			r.Run(cluster.Kubectl, "apply", "--warnings-as-errors", "--filename", r.file(manifest))
		}
		apply(fixtureWithBanner("first"))
		pod := r.AwaitReady(sample, 1)[0]

		apply(fixtureWithBanner("second"))
		r.awaitAnswer(pod, "/banner", http.StatusOK, "second")

		apply(fixtureWithBanner("second") + "environment: {Fixture__Banner: third}")
		r.awaitAnswer(r.awaitReplacement(pod), "/banner", http.StatusOK, "third")
	})
}

// Argo CD renders with `helm template`, and runs the pre-upgrade hooks before it has applied anything else.
func TestHelmCheckPassesInAnEmptyNamespace(t *testing.T) {
	t.Parallel()
	const absent = `
bindings: {db: {}}
envFrom: [{secretRef: {name: from-an-operator}}]
extraEnv: [{name: Mail__Password, valueFrom: {secretKeyRef: {name: mail, key: password}}}]
extraVolumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
extraVolumeMounts: [{name: data, mountPath: /data}]
`
	r := newHelmRelease(t, cluster.Helm3)
	hooks := cluster.Run(t, r.command("template", fixtureWith("{Mail: {Host: mail}}")+absent, "--show-only", "templates/check.yaml"))
	r.Run(cluster.Kubectl, "create", "--warnings-as-errors", "--filename", r.file(hooks))
	r.Run(cluster.Kubectl, "wait", "jobs", "--all", "--for", "condition=Complete", "--timeout", cluster.Patience.String())
}

func TestHelmRestartOnChangeLeavesOldPodsTheirFiles(t *testing.T) {
	t.Parallel()
	r := newHelmRelease(t, cluster.Helm3)
	restart := []string{"--set", "config.restartOnChange=true"}
	r.apply("install", fixtureWithBanner("first"), restart...)
	old := r.AwaitReady(sample, 1)[0]

	t.Log("while a rollout is stuck, even a replacement for an old Pod has the old files")
	r.apply("upgrade", fixtureWith("{Fixture: {Banner: stuck, HoldStart: true}}"), restart...)
	r.Run(cluster.Kubectl, "delete", "pod", old)
	r.awaitAnswer(r.awaitServing(), "/banner", http.StatusOK, "first")

	r.apply("upgrade", fixtureWithBanner("second"), append(restart, "--wait")...)
	r.awaitAnswer(r.AwaitReady(sample, 1)[0], "/banner", http.StatusOK, "second")
	require.Empty(t, r.log.Lines("", "banner changed"), "a Pod reloaded")
}

// awaitServing returns a ready Pod, whatever state the others are in.
func (r *helmRelease) awaitServing() (name string) {
	r.t.Helper()
	cluster.Await(r.t, func() error {
		for _, pod := range r.Pods(sample) {
			if cluster.IsReady(&pod) {
				name = pod.Name
				return nil
			}
		}
		return fmt.Errorf("no Pod of %s is ready", sample)
	})
	return name
}
