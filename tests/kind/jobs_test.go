//go:build cluster

package kind_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/jobs"
	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// fromJobsPage returns the code block of the manual's page that contains text.
func fromJobsPage(t *testing.T, text string) string {
	t.Helper()
	for _, block := range codeBlock.FindAllStringSubmatch(readPage(t, "docs/jobs.md"), -1) {
		if code := block[3]; strings.Contains(code, text) {
			return code
		}
	}
	t.Fatalf("no code block of docs/jobs.md has %q", text)
	return ""
}

// operate runs the kubectl line of the manual's page that contains text.
func (d *deployment) operate(text string) string {
	d.t.Helper()
	line := strings.Replace(fromJobsPage(d.t, text), "lease billing", "lease "+fixtureLease+" --namespace "+d.Name, 1)
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", line)
	cmd.Env = d.Env
	return cluster.Run(d.t, cmd)
}

func (d *deployment) awaitRecord(job string, wanted func(recordedRun) bool) (found recordedRun) {
	d.t.Helper()
	cluster.Await(d.t, func() error {
		if found = recordIn(d.lease())[job]; !wanted(found) {
			return fmt.Errorf("the record of %s is %+v", job, found)
		}
		return nil
	})
	return found
}

func hasSucceeded(r recordedRun) bool { return r.State == "succeeded" }

func TestRunOutlivesADeployWhileTheRelayGoesOn(t *testing.T) {
	t.Parallel()
	const cutAfter = 12 * time.Second
	const values = `{shutdown: {graceSeconds: 15}, environment: {Fixture__RunMilliseconds: "0", Fixture__InvoiceSeconds: "%d"}}`
	d := newDeployment(t, fixture).install(fmt.Sprintf(values, 600))
	leader, _ := d.awaitLeader(2)
	d.operate("xihan.run")
	first := d.log.Await(leader, "run started", time.Time{})
	assert.NotContains(t, d.lease().Annotations, jobs.RunNote)
	assert.Regexp(t, `(?m)^invoices +running +- +1 +`+first.Attr("slot")+` +`+leader, d.operate("LAST-SUCCESS"))

	// Only the new version is quick, so the run is sure to be cut.
	d.install(fmt.Sprintf(values, 2))
	done := d.awaitRecord("invoices", hasSucceeded)
	finished := d.log.Await("", "run finished", time.Time{})

	assert.NotEqual(t, leader, finished.Pod)
	assert.Greater(t, done.Attempt, 1)
	assert.Equal(t, []string{first.Attr("slot")}, slices.Compact(attrs(d.log.Lines("", "run started"), "slot")))
	assert.Len(t, d.log.Lines("", "run finished"), 1)
	assert.Zero(t, d.log.AwaitExit(leader).ExitCode)
	assert.Regexp(t, `(?m)^invoices +succeeded +- +[0-9]+ +\S+ +`+finished.Pod+`( +[0-9]\S*){2} +-$`, d.operate("LAST-SUCCESS"))

	relayed := d.log.Lines("", "relaying")
	var longest time.Duration
	for i, line := range relayed[1:] {
		longest = max(longest, line.Time.Sub(relayed[i].Time))
	}
	t.Logf("the relay's longest pause: %v", longest)
	assert.Less(t, longest, cutAfter/2, "the relay paused while the leader waited for its run")
}

func TestUpgradeReschedulesAndSuspendsAJob(t *testing.T) {
	t.Parallel()
	const job = "environment: {Fixture__RunMilliseconds: '0', Fixture__InvoiceSeconds: '1'}\n"
	settings := func(jobs string) string {
		return job + "config: {contents: {appsettings.Production.json: {XiHan: {Jobs: " + jobs + "}}}}"
	}
	d := newDeployment(t, fixture).install(settings("{invoices: {Schedule: every 2s}}"))
	pods := d.AwaitReady(fixture, 2)
	d.awaitRecord("invoices", hasSucceeded)

	misspelt := d.Command(cluster.Helm3, "upgrade", fixture, "charts/xihan-app", "--values", "tests/kind/fixture/values.yaml", "--values", "-")
	misspelt.Stdin = strings.NewReader(settings("{invoice: {Suspend: true}}"))
	_, err := cluster.Output(misspelt)
	require.ErrorContains(t, err, "no job is named")

	// The page's schedule is too rare to tell a suspended job from an idle one.
	d.install(job + strings.Replace(fromJobsPage(t, "Suspend"), "0 4 * * *", "every 2s", 1))
	suspended := d.awaitRecord("invoices", func(r recordedRun) bool { return r.Suspended && hasSucceeded(r) })
	time.Sleep(5 * time.Second)
	assert.Equal(t, suspended, recordIn(d.lease())["invoices"])

	d.operate("xihan.run")
	d.awaitRecord("invoices", func(r recordedRun) bool { return r.Run != suspended.Run && hasSucceeded(r) })
	assert.ElementsMatch(t, pods, d.AwaitReady(fixture, 2))
}

func TestRolloutFromEachReleaseAndBackRepeatsNoSlot(t *testing.T) {
	t.Parallel()
	for _, release := range cluster.Releases {
		t.Run(release.Version, func(t *testing.T) {
			t.Parallel()
			release.Load(t)
			d := newDeployment(t, fixture)
			for _, tag := range []string{release.Version, "dev", release.Version, "dev"} {
				d.install(fmt.Sprintf("image: {tag: %q}", tag))
				d.Run(cluster.Kubectl, "rollout", "status", "deployment/"+fixture, fmt.Sprint("--timeout=", cluster.Patience))
				d.AwaitReady(fixture, 2)
				d.log.Await("", "run finished", time.Now().Add(time.Second))
			}
			assert.IsIncreasing(t, attrs(d.log.Lines("", "run started"), "slot"))
			for _, line := range d.log.Lines("", "unhealthy") {
				assert.NotEqual(t, "jobs", line.Attr("part"), line.Text)
				assert.NotContains(t, line.Attr("error"), "of the app")
			}
		})
	}
}

func TestAlertRulesOfTheJobsPage(t *testing.T) {
	t.Parallel()
	cases, err := os.ReadFile("testdata/job-alerts.yaml")
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "cases.yaml"), cases, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), []byte(fromJobsPage(t, "alert:")), 0o600))
	cluster.Run(t, exec.Command(cluster.Path(".bin/promtool"), "test", "rules", filepath.Join(dir, "cases.yaml")))
}
