//go:build cluster

package kind_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

func TestConfigMapEditReloadsThroughTheMount(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, sample).install("{config: {watch: false}, probes: {startupPeriodSeconds: 1}}")
	pods := d.AwaitReady(sample, 2)

	// The chart sets the stop timeout in the environment.
	d.editConfig(`{"Sample": {"Banner": "Edited"}, "XiHan": {"Kernel": {"StopTimeoutSeconds": 7}}}`)
	for _, pod := range pods {
		d.refreshMounts(pod)
		d.awaitAnswer(pod, "/config", http.StatusOK, "Edited")
		response, err := d.Get(pod, "/config")
		require.NoError(t, err)
		assert.JSONEq(t, `{"banner": "Edited", "configPath": "/etc/xihan", "stopTimeoutSeconds": 25}`, response.Body)
		assert.Zero(t, d.Pod(pod).Status.ContainerStatuses[0].RestartCount)
	}
	assert.Equal(t, pods, d.AwaitReady(sample, 2))
}

func TestEnvironmentOutranksAnEditAndABadEditChangesNothing(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, sample).install("{config: {watch: false}, probes: {startupPeriodSeconds: 1}, environment: {Sample__Banner: Pinned}}")
	pod := d.AwaitReady(sample, 2)[0]

	for _, edit := range []struct{ content, message, state string }{
		{`{"Sample": `, "config rejected", "Degraded"},
		{`{"Sample": {"Banner": "Edited"}, "Other": 1}`, "config reloaded", "Ready"},
	} {
		edited := time.Now()
		d.editConfig(edit.content)
		d.refreshMounts(pod)
		d.log.Await(pod, edit.message, edited)
		d.awaitAnswer(pod, "/health/ready", http.StatusOK, edit.state)
		assert.Equal(t, "Pinned", cluster.GetJSON[struct{ Banner string }](d.Namespace, pod, "/config").Banner)
	}
}

func TestWatchedConfigOutrunsTheMount(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, fixture).install(`config: {contents: {appsettings.Production.json: {Fixture: {Banner: v000}}}}`) // its Lease turns the watch on
	pods := d.AwaitReady(fixture, 2)
	version, banner := 0, ""
	edit := func() {
		version++
		banner = fmt.Sprintf("v%03d", version)
		d.editConfig(fmt.Sprintf(`{"Fixture": {"Banner": %q}}`, banner))
	}
	// The kubelet may refresh a mount at any moment, so each step is tried until the mount was seen to be stale.
	mountsStale := func(pods ...string) error {
		for _, pod := range pods {
			if d.mountHolds(pod, banner) {
				return fmt.Errorf("%s served %s no sooner than its mount had it", pod, banner)
			}
		}
		return nil
	}

	cluster.Await(t, func() error {
		edit()
		for _, pod := range pods {
			d.awaitAnswer(pod, "/banner", http.StatusOK, banner)
		}
		return mountsStale(pods...)
	})

	// A frozen Pod wakes to two edits from the API server, and to a mount that has just changed to the older one.
	pod := pods[0]
	cluster.Await(t, func() error {
		resume := d.Freeze(pod)
		edit()
		d.awaitMount(pod, banner)
		edit()
		resume()
		d.awaitAnswer(pod, "/banner", http.StatusOK, banner)
		time.Sleep(2 * time.Second)
		return mountsStale(pod)
	})
	assert.Equal(t, banner, cluster.GetJSON[string](d.Namespace, pod, "/banner"))

	d.Run(cluster.Kubectl, "delete", "configmap", "fixture-config")
	d.Cut(pods[1])
	time.Sleep(ttl)
	for _, pod := range pods {
		assert.Equal(t, banner, cluster.GetJSON[string](d.Namespace, pod, "/banner"))
		served := attrs(d.log.Lines(pod, "banner changed"), "banner")
		assert.Contains(t, served, banner)
		assert.True(t, slices.IsSorted(served), "%s went back to an older value: %v", pod, served)
	}
}

// mountHolds reads a Pod's config file on the node, where a frozen Pod's can be read too.
func (d *deployment) mountHolds(pod, text string) bool {
	d.t.Helper()
	file := fmt.Sprintf("/var/lib/kubelet/pods/%s/volumes/kubernetes.io~configmap/*/appsettings.Production.json", d.Pod(pod).UID)
	return strings.Contains(d.NodeOf(pod).Run(d.t, "sh", "-c", "cat "+file), text)
}

// awaitMount hurries the kubelet until a Pod's mounted config file contains text.
func (d *deployment) awaitMount(pod, text string) {
	d.t.Helper()
	cluster.Await(d.t, func() error {
		d.refreshMounts(pod)
		if !d.mountHolds(pod, text) {
			return fmt.Errorf("the mount of %s lacks %s", pod, text)
		}
		return nil
	})
}
