package metrics

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/xihan-app/xihan-app/runtime/jobs"
	"github.com/xihan-app/xihan-app/runtime/xihan"
)

var (
	runningDesc     = jobDesc("xihan_job_running", "1 while the job runs.")
	suspendedDesc   = jobDesc("xihan_job_suspended", "1 while the job is suspended.")
	lastSuccessDesc = jobDesc("xihan_job_last_success_timestamp_seconds", "When a run last succeeded, or 0.")
	lastFailureDesc = jobDesc("xihan_job_last_failure_timestamp_seconds", "When a slot last failed or was missed, or 0.")
)

func jobDesc(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"name"}, nil)
}

// jobMetrics counts this instance's attempts, and reads the rest from the job record, which outlives any Pod.
// A job's label is "name", since Prometheus sets "job" itself.
type jobMetrics struct {
	app       *xihan.App
	runs      *prometheus.CounterVec
	durations *prometheus.HistogramVec
}

func newJobMetrics(app *xihan.App) *jobMetrics {
	return &jobMetrics{
		app: app,
		runs: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "xihan_job_runs_total", Help: "Attempts that ended on this instance, by result. A slot that is given up is a failure.",
		}, []string{"name", "result"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "xihan_job_duration_seconds", Help: "How long attempts took.", Buckets: prometheus.ExponentialBuckets(0.01, 4, 10),
		}, []string{"name"}),
	}
}

func (m *jobMetrics) observe(run jobs.Result) {
	outcome := result(run.Err)
	if errors.Is(run.Err, jobs.ErrInterrupted) {
		outcome = "interrupted"
	}
	m.runs.WithLabelValues(run.Job, outcome).Inc()
	if run.Attempt > 0 {
		m.durations.WithLabelValues(run.Job).Observe(run.Duration.Seconds())
	}
}

func (m *jobMetrics) Describe(out chan<- *prometheus.Desc) {
	m.runs.Describe(out)
	m.durations.Describe(out)
	out <- runningDesc
	out <- suspendedDesc
	out <- lastSuccessDesc
	out <- lastFailureDesc
}

func (m *jobMetrics) Collect(out chan<- prometheus.Metric) {
	for _, status := range m.app.Jobs() {
		// Every series exists before the first run, or increase() would miss that run.
		for _, outcome := range []string{"success", "failure", "interrupted"} {
			m.runs.WithLabelValues(status.Job, outcome)
		}
		m.durations.WithLabelValues(status.Job)

		gauge := func(desc *prometheus.Desc, value float64) {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, status.Job)
		}
		gauge(runningDesc, bit(status.Running))
		gauge(suspendedDesc, bit(status.Suspended))
		gauge(lastSuccessDesc, seconds(status.LastSuccess))
		gauge(lastFailureDesc, seconds(status.LastFailure))
	}
	m.runs.Collect(out)
	m.durations.Collect(out)
}

func seconds(t time.Time) float64 { return float64(max(t.UnixMilli(), 0)) / 1000 }
