package metrics_test

import (
	"context"
	"errors"
	"io"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
	"github.com/xihan-app/xihan-app/runtime/jobs"
	"github.com/xihan-app/xihan-app/runtime/metrics"
	"github.com/xihan-app/xihan-app/runtime/xihan"
	"github.com/xihan-app/xihan-app/runtime/xihantest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestMeasuresARunningApp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, registry := &testkit.API{}, prometheus.NewPedanticRegistry()
		app, err := xihan.New(xihan.Options{
			Env:          []string{"KUBERNETES_SERVICE_HOST=api.test", "POD_NAMESPACE=ns"},
			Args:         []string{"--XiHan:Configuration:Kubernetes:ConfigMap=app", "--XiHan:Scheduling:AllowInProcessElection=true"},
			HTTPListener: testkit.NewListener(), Logger: new(testkit.Journal).Logger(), Cluster: api.Cluster(new(testkit.Link).Network),
		})
		require.NoError(t, err)
		require.NoError(t, metrics.Register(app, registry))
		app.Schedule(jobs.Job{Name: "sweep", When: jobs.Every(10 * time.Second), Run: func(_ context.Context, slot time.Time) error {
			time.Sleep(2 * time.Second)
			if slot.Second() == 20 {
				return errors.New("no luck")
			}
			return nil
		}})
		app.Schedule(jobs.Job{Name: "nightly", When: jobs.Cron("0 2 * * *", ""), Run: func(context.Context, time.Time) error { return nil }})
		testkit.Background(t, func(ctx context.Context) { assert.NoError(t, app.Run(ctx)) })
		api.Set(&testkit.Object{Data: map[string]string{"a.json": "bad"}})
		testkit.Pass(35 * time.Second)

		page := httptest.NewRecorder()
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest("GET", "/metrics", nil))
		assert.Subset(t, strings.Split(page.Body.String(), "\n"), []string{
			`xihan_state{state="Degraded"} 1`, `xihan_state{state="Ready"} 0`, `xihan_leader 1`, `xihan_config_rejected 1`,
			`xihan_degraded{part="config"} 1`,
			`xihan_config_reloads_total{result="failure"} 1`, `xihan_config_reloads_total{result="success"} 0`,
			`xihan_job_runs_total{name="sweep",result="failure"} 1`, `xihan_job_runs_total{name="sweep",result="success"} 2`,
			`xihan_job_duration_seconds_sum{name="sweep"} 6`,
			`xihan_job_last_success_timestamp_seconds{name="sweep"} 9.46684832e+08`, `xihan_job_last_failure_timestamp_seconds{name="sweep"} 9.46684822e+08`,
			`xihan_job_runs_total{name="nightly",result="failure"} 0`, `xihan_job_last_success_timestamp_seconds{name="nightly"} 0`,
		})
	})
}

func TestEachAppOfATestBinaryMayUseTheDefaultRegistry(t *testing.T) {
	setup := func(app *xihan.App) error {
		app.HandleAdmin(promhttp.Handler())
		return metrics.Register(app, prometheus.DefaultRegisterer)
	}
	require.NoError(t, xihantest.Start(t, setup).Stop())
	second := xihantest.Start(t, setup)

	response, err := second.Client.Get(second.AdminURL + "/metrics")
	require.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, string(page), `xihan_state{state="Ready"} 1`, "the latest app is measured")
}
