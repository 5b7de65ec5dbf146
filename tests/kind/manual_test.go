//go:build cluster

package kind_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// The module comes from the checkout's last commit, as it does for a reader.
func TestFirstServicePageWorksAsWritten(t *testing.T) {
	t.Parallel()
	ns := cluster.NewNamespace(t, "first-service")
	ns.Record()
	r := newReader(t, ns)
	page := readPage(t, "docs/first-service.md")
	_, expected := stepsOf(page)
	require.Contains(t, expected, "Hello from the cluster")

	assert.Contains(t, r.follow(page), "Hello from the cluster")

	graph := r.shell("go mod graph")
	assert.Contains(t, graph, "example.com/hello github.com/xihan-app/xihan-app@")
	assert.NotContains(t, graph, "helm.sh")
}

func TestReadmeInstallsTheSample(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, "shop")
	r := newReader(t, d.Namespace)
	r.shell(`ln -s "$XIHAN_APP/charts" charts`)

	r.follow(readSection(t, "README.md", "Deploy"))

	leader, _ := d.awaitLeader(2)
	d.awaitAnswer(leader, "/banner", http.StatusOK, "Hello from the values")
}

func TestTroubleshootingPageAnswersItsQuestions(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, sample).install("{probes: {startupPeriodSeconds: 1}}")
	leader, _ := d.awaitLeader(2)
	d.awaitRecord("heartbeat", hasSucceeded)

	output := newReader(t, d.Namespace).follow(readPage(t, "docs/troubleshooting.md"))

	assert.Contains(t, output, `"pod":"`+leader+`"`)
}
