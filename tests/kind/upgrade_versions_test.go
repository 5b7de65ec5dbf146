//go:build cluster

package kind_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// Each version of the fixture makes rightTotal of its own files, and another number of the other's.
var (
	firstVersion = fixtureWith("{Fixture: {Banner: first}, Shop: {Price: 19, Shipping: 5}}")
	nextVersion  = taggedFixtureWith("next", "{Fixture: {Banner: next}, Shop: {PriceCents: 1900, Shipping: 500}}")
)

const (
	rightTotal = "2400"
	// heldBack begins the message of a Pod that meets another version's files.
	heldBack = "config is held back"
	// heldStarts keeps each container starting until the test releases it, so a rollout is stuck for as long as the test likes.
	heldStarts = "environment: {Fixture__HoldStart: 'true'}\n"
)

// eachDelivery runs a test once with files that come through the API server, and once through the mount alone.
// How files reach a Pod does not depend on Helm, so each way takes one version of it.
func eachDelivery(t *testing.T, test func(t *testing.T, r *helmRelease, watch string)) {
	t.Helper()
	cluster.LoadNextFixture(t)
	for name, c := range map[string]struct {
		helm  cluster.Tool
		watch string
	}{
		"API server": {cluster.Helm4, "--set=config.watch=true"},
		"mount":      {cluster.Helm3, "--set=config.watch=false"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newHelmRelease(t, c.helm), c.watch)
		})
	}
}

func TestEachVersionKeepsItsOwnFiles(t *testing.T) {
	t.Parallel()
	eachDelivery(t, func(t *testing.T, r *helmRelease, watch string) {
		r.apply("install", firstVersion+heldStarts, watch)
		first := r.awaitNewPod()
		r.releaseStart(first)
		stopAsking := r.askForTotals()

		t.Log("the rollout is stuck, and an old container restarts")
		r.apply("upgrade", nextVersion+heldStarts, watch)
		next := r.awaitNewPod(first)
		r.assertKeepsItsFiles(first, "PriceCents")

		t.Log("the rollout finishes")
		r.releaseStart(next)
		r.AwaitReady(sample, 1)

		t.Log("the rollback is stuck, and a new container restarts")
		r.Run(r.helm, "rollback", sample)
		back := r.awaitNewPod(next)
		r.assertKeepsItsFiles(next, "first")

		t.Log("the rollback finishes")
		r.releaseStart(back)
		r.AwaitReady(sample, 1)

		totals := stopAsking()
		t.Logf("answers by total: %v", totals)
		assert.Positive(t, totals[rightTotal])
		assert.Len(t, totals, 1, "some answers were wrong: %v", totals)
		for _, pod := range []string{first, next} {
			assert.Equal(t, []string{rightTotal, rightTotal}, attrs(r.log.Lines(pod, "shop set up"), "total"), "the starts of %s", pod)
		}
	})
}

// assertKeepsItsFiles lets a Pod meet the other version's files, which contain text, and then restarts its container.
func (r *helmRelease) assertKeepsItsFiles(pod, text string) {
	r.t.Helper()
	assertTotal := func(when string) {
		response, err := r.Get(pod, "/total")
		require.NoError(r.t, err)
		assert.Equal(r.t, rightTotal, strings.TrimSpace(response.Body), "%s, %s", pod, when)
	}
	r.awaitMount(pod, text)
	assert.Contains(r.t, r.awaitVerdict(pod, time.Time{}), heldBack)
	assertTotal("with the other files in its mount")

	r.Kill(pod)
	r.awaitRestarts(pod, 1)
	r.releaseStart(pod)
	assertTotal("after a restart")
	r.awaitAnswer(pod, "/health/config", http.StatusOK, "")
}

// The steps share one install, and each starts from what the last one left.
func TestNoPodIsLeftDeafToEdits(t *testing.T) {
	t.Parallel()
	eachDelivery(t, func(t *testing.T, r *helmRelease, watch string) {
		r.apply("install", firstVersion, watch)
		pod := r.AwaitReady(sample, 1)[0]

		t.Log("kubectl edit restarts nothing")
		generation := r.workload().Generation
		r.requireHearsAnEdit(pod, "edited")
		require.Equal(t, generation, r.workload().Generation)
		require.Zero(t, r.Pod(pod).Status.ContainerStatuses[0].RestartCount)

		t.Log("after kubectl set image")
		r.Run(cluster.Kubectl, "set", "image", "deployment/"+sample, "app="+cluster.NextFixtureImage)
		pod = r.awaitReplacement(pod)
		r.requireHearsAnEdit(pod, "image-set")

		t.Log("after kubectl rollout undo of a finished upgrade")
		r.apply("upgrade", nextVersion, append(r.forceConflicts(), watch)...)
		pod = r.awaitReplacement(pod)
		r.Run(cluster.Kubectl, "rollout", "undo", "deployment/"+sample)
		pod = r.awaitReplacement(pod)
		r.requireHearsAnEdit(pod, "undone")

		t.Log("after the ConfigMap is made anew by hand")
		r.Run(cluster.Kubectl, "delete", "configmap", "sample-config")
		r.Run(cluster.Kubectl, "create", "configmap", "sample-config", "--from-literal", `appsettings.Production.json={"Fixture": {"Banner": "by-hand"}}`)
		r.awaitBanner(pod, "by-hand")
		r.requireHearsAnEdit(pod, "edited-by-hand")
	})
}

func TestPodThatSurvivesAStuckRolloutHasTwoWaysOut(t *testing.T) {
	t.Parallel()
	eachDelivery(t, func(t *testing.T, r *helmRelease, watch string) {
		r.apply("install", firstVersion, watch)
		pod := r.AwaitReady(sample, 1)[0]
		getStuck := func() {
			began := time.Now()
			r.apply("upgrade", nextVersion+heldStarts, append(r.forceConflicts(), watch)...)
			r.awaitMount(pod, "PriceCents")
			require.Contains(t, r.awaitVerdict(pod, began), heldBack)
		}

		t.Log("helm rollback")
		getStuck()
		r.Run(r.helm, "rollback", sample)
		r.requireHearsAnEdit(pod, "rolled-back")

		t.Log("deleting the mark")
		getStuck()
		r.editBanner("unheard")
		r.awaitMount(pod, "unheard")
		require.Equal(t, "rolled-back", cluster.GetJSON[string](r.Namespace, pod, "/banner"))
		r.Run(cluster.Kubectl, "patch", "configmap", "sample-config", "--patch", `{"data": {".pod-template": null}}`)
		r.awaitBanner(pod, "unheard")
		r.requireHearsAnEdit(pod, "unmarked")
	})
}

// awaitVerdict returns the message with which a Pod met new files after a time.
func (d *deployment) awaitVerdict(pod string, after time.Time) (message string) {
	d.t.Helper()
	cluster.Await(d.t, func() error {
		for _, line := range d.log.Lines(pod) {
			isVerdict := strings.HasPrefix(line.Msg, heldBack) || line.Msg == "config reloaded" || line.Msg == "config rejected"
			if isVerdict && line.Time.After(after) {
				message = line.Msg
				return nil
			}
		}
		return fmt.Errorf("%s has not met the new files", pod)
	})
	return message
}

// editBanner changes the banner with `kubectl edit`, whose editor is sed.
func (r *helmRelease) editBanner(banner string) {
	r.t.Helper()
	script := r.file(`s/\(Banner\\*": \\*"\)[a-z-]*/\1` + banner + `/`)
	edit := r.Command(cluster.Kubectl, "edit", "configmap", "sample-config", "--output", "json")
	edit.Env = append(slices.Clone(edit.Env), "KUBE_EDITOR=sed -i.old -f "+script, "TMPDIR="+r.t.TempDir())
	cluster.Run(r.t, edit)
}

func (r *helmRelease) requireHearsAnEdit(pod, banner string) {
	r.t.Helper()
	r.editBanner(banner)
	r.awaitBanner(pod, banner)
}

// awaitBanner hurries the kubelet, and waits until a Pod serves a banner.
func (d *deployment) awaitBanner(pod, banner string) {
	d.t.Helper()
	d.awaitMount(pod, banner)
	d.awaitAnswer(pod, "/banner", http.StatusOK, banner)
}

// awaitNewPod returns a Pod other than the known ones, whatever its state.
func (r *helmRelease) awaitNewPod(known ...string) (name string) {
	r.t.Helper()
	cluster.Await(r.t, func() error {
		for _, pod := range r.Pods(sample) {
			if pod.DeletionTimestamp == nil && !slices.Contains(known, pod.Name) {
				name = pod.Name
				return nil
			}
		}
		return errors.New("there is no new Pod")
	})
	return name
}

// awaitReplacement waits until the only Pod is a ready one other than old.
func (r *helmRelease) awaitReplacement(old string) string {
	r.t.Helper()
	r.awaitNewPod(old)
	return r.AwaitReady(sample, 1)[0]
}

// releaseStart lets a Pod under heldStarts finish its start.
func (r *helmRelease) releaseStart(pod string) {
	r.t.Helper()
	r.awaitAnswer(pod, "/health/live", http.StatusOK, "Starting")
	cluster.Await(r.t, func() error {
		if r.Pod(pod).Status.ContainerStatuses[0].State.Running == nil {
			return fmt.Errorf("the status of %s does not name its container yet", pod)
		}
		return nil
	})
	r.Signal(pod, "SIGUSR1")
	r.awaitAnswer(pod, "/health/ready", http.StatusOK, "")
	r.Run(cluster.Kubectl, "wait", "pod/"+pod, "--for", "condition=Ready", "--timeout", cluster.Patience.String())
}

// askForTotals keeps asking every Pod for its total. stop returns how often each one was given.
func (r *helmRelease) askForTotals() (stop func() map[string]int) {
	ctx, cancel := context.WithCancel(r.t.Context())
	totals := map[string]int{}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			pods, err := r.Client.CoreV1().Pods(r.Name).List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=" + sample})
			if err != nil {
				continue
			}
			for _, pod := range pods.Items {
				// A Pod that is starting or was killed gives no answer, which is not a wrong one.
				if response, err := r.Get(pod.Name, "/total"); err == nil && response.Status == http.StatusOK {
					totals[strings.TrimSpace(response.Body)]++
				}
			}
		}
	}()
	return func() map[string]int {
		cancel()
		<-done
		return totals
	}
}
