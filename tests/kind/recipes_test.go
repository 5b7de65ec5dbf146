//go:build cluster

package kind_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// It is long because the image's build starts with an empty Go cache.
func TestLongBillingFolderDeploysFromACopy(t *testing.T) {
	t.Parallel()
	cluster.Pull(t, "golang:1.26")
	b := &billingService{deployment: newDeployment(t, billing)}
	b.db = b.StartPostgres()
	b.db.SQL(`CREATE ROLE billing LOGIN PASSWORD 'secret'; GRANT ALL ON SCHEMA public TO billing`)

	newReader(t, b.Namespace, "DATABASE_URI="+b.db.URI(billing, "secret")).follow(readPage(t, billingDir+"/README.md"))

	b.awaitRows(`SELECT account, cents FROM balances`, "ada|1190")
}

func TestWebAndWorkerShareTheirConfig(t *testing.T) {
	t.Parallel()
	const web, worker = "billing-web", "billing-worker"
	for heading, values := range map[string]string{"As two releases": "values.yaml", "As an umbrella chart": "umbrella/values.yaml"} {
		t.Run(heading, func(t *testing.T) {
			t.Parallel()
			b := newBillingService(t, "v1")
			r := newReader(t, b.Namespace)
			r.shell(`cp -R "$XIHAN_APP/sample/billing/." . && helm package "$XIHAN_APP/charts/xihan-app"`)
			recipe := readSection(t, "docs/recipes.md", heading)
			r.follow(recipe)
			webPods, workerPods := b.AwaitReady(web, 2), b.AwaitReady(worker, 2)

			require.Equal(t, http.StatusAccepted, b.charge(webPods[0], "first", 1000))
			b.awaitRows(`SELECT tax_cents FROM charges JOIN feed ON charge = id`, "190")
			assert.Equal(t, http.StatusNotFound, b.charge(workerPods[0], "stray", 1000))
			assert.Equal(t, worker, b.Run(cluster.Kubectl, "get", "leases", "--output", "jsonpath={.items[*].metadata.name}"))

			r.shell(`sed -i.old 's/TaxPercent: 19/TaxPercent: 7/' ` + values)
			r.follow(recipe)
			for _, pod := range append(webPods, workerPods...) {
				b.log.Await(pod, "config reloaded", b.Pod(pod).CreationTimestamp.Time)
				b.awaitAnswer(pod, "/health/ready", http.StatusOK, "Ready")
			}
			require.Equal(t, http.StatusAccepted, b.charge(webPods[0], "second", 1000))
			b.awaitRows(`SELECT tax_cents FROM charges WHERE id = 'second'`, "70")

			r.shell(`sed -i.old 's/TaxPercent: 7/TaxPercent: 190/' ` + values)
			// The ! keeps the shell going after a refusal.
			assert.Contains(t, r.follow(strings.ReplaceAll(recipe, "helm upgrade", "! helm upgrade")), "from 0 to 100")
			assert.NotContains(t, b.Run(cluster.Kubectl, "get", "configmaps", web+"-config", worker+"-config", "--output", "jsonpath={..data}"), ": 190")
		})
	}
}

func TestRolloutWaitsForADependency(t *testing.T) {
	t.Parallel()
	const (
		app    = "shop"
		values = `
image: {repository: localhost/xihan-dependency, tag: dev}
probes: {startupPeriodSeconds: 1}
shutdown: {drainDelaySeconds: 0}
`
	)
	cluster.LoadImage(t, "localhost/xihan-dependency:dev", cluster.Build(t, "tests/recipes/dependency"))
	d := newDeployment(t, app)
	d.Install("rates", helmBase, "--wait")
	d.Install(app, values)
	old := d.AwaitReady(app, 1)[0]

	d.Run(cluster.Kubectl, "scale", "deployment/rates", "--replicas", "0")
	d.awaitAnswer(old, "/health/ready", http.StatusOK, "Degraded")
	d.Install(app, values+"podLabels: {version: next}")
	d.awaitDescribed("start feature rates", "--selector", "version=next")
	assert.True(t, cluster.IsReady(d.Pod(old)), "the old Pod goes on serving")

	d.Run(cluster.Kubectl, "scale", "deployment/rates", "--replicas", "1")
	d.Run(cluster.Kubectl, "rollout", "status", "deployment/"+app, fmt.Sprint("--timeout=", cluster.Patience))
	assert.NotEqual(t, old, d.AwaitReady(app, 1)[0])
}
