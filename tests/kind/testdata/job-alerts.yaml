# promtool's cases for the alert rules in docs/jobs.md. Time starts at 0.
rule_files: [rules.yaml]
evaluation_interval: 5m
tests:
  - name: a failure alerts until the next success
    interval: 5m
    input_series:
      - {series: 'xihan_job_last_success_timestamp_seconds{namespace="shop", name="sweep"}', values: 1 1 1 1 1200}
      - {series: 'xihan_job_last_failure_timestamp_seconds{namespace="shop", name="sweep"}', values: 0 0 600 600 600}
    alert_rule_test:
      - {eval_time: 5m, alertname: JobFailed}
      - {eval_time: 15m, alertname: JobFailed, exp_alerts: [exp_labels: {namespace: shop, name: sweep}]}
      - {eval_time: 20m, alertname: JobFailed}

  - name: a daily job succeeds twice and then stops, across a change of Pod
    interval: 5m
    input_series:
      - {series: 'xihan_job_last_success_timestamp_seconds{namespace="shop", name="invoices", pod="a"}', values: 1x287 86400x100}
      - {series: 'xihan_job_last_success_timestamp_seconds{namespace="shop", name="invoices", pod="b"}', values: _x380 86400x300}
    alert_rule_test:
      - {eval_time: 27h, alertname: JobHasNotSucceededLately}
      - {eval_time: 49h, alertname: JobHasNotSucceededLately}
      - {eval_time: 51h, alertname: JobHasNotSucceededLately, exp_alerts: [exp_labels: {namespace: shop, name: invoices}]}

  - name: a suspended job does not alert
    interval: 5m
    input_series:
      - {series: 'xihan_job_last_success_timestamp_seconds{namespace="shop", name="invoices"}', values: 1x400}
      - {series: 'xihan_job_suspended{namespace="shop", name="invoices"}', values: 1x400}
    alert_rule_test:
      - {eval_time: 30h, alertname: JobHasNotSucceededLately}

  - name: a daily job is stuck for three days, and its series has a gap of ten minutes every 20 hours
    interval: 1m
    input_series:
      - {series: 'xihan_job_last_success_timestamp_seconds{namespace="shop", name="invoices"}', values: 1x1189 _x10 1x1189 _x10 1x1189 _x10 1x720}
      - {series: 'xihan_job_suspended{namespace="shop", name="invoices"}', values: 0x1189 _x10 0x1189 _x10 0x1189 _x10 0x720}
    alert_rule_test:
      - {eval_time: 25h, alertname: JobHasNotSucceededLately}
      - {eval_time: 27h, alertname: JobHasNotSucceededLately, exp_alerts: [exp_labels: {namespace: shop, name: invoices}]}
      - {eval_time: 39h55m, alertname: JobHasNotSucceededLately, exp_alerts: [exp_labels: {namespace: shop, name: invoices}]}
      - {eval_time: 72h, alertname: JobHasNotSucceededLately, exp_alerts: [exp_labels: {namespace: shop, name: invoices}]}
      - {eval_time: 72h, alertname: JobHasNeverSucceeded}

  - name: a job appears after two days and never succeeds, with the same gaps
    interval: 1m
    input_series:
      - {series: 'xihan_job_last_success_timestamp_seconds{namespace="shop", name="invoices"}', values: _x2880 0x1189 _x10 0x1189 _x10 0x1189}
    alert_rule_test:
      - {eval_time: 73h, alertname: JobHasNeverSucceeded}
      - {eval_time: 73h, alertname: JobHasNotSucceededLately}
      - {eval_time: 75h, alertname: JobHasNeverSucceeded, exp_alerts: [exp_labels: {namespace: shop, name: invoices}]}
      - {eval_time: 87h55m, alertname: JobHasNeverSucceeded, exp_alerts: [exp_labels: {namespace: shop, name: invoices}]}
      - {eval_time: 93h55m, alertname: JobHasNeverSucceeded, exp_alerts: [exp_labels: {namespace: shop, name: invoices}]}

  - name: a job that was suspended from the start does not alert
    interval: 5m
    input_series:
      - {series: 'xihan_job_last_success_timestamp_seconds{namespace="shop", name="invoices"}', values: 0x400}
      - {series: 'xihan_job_suspended{namespace="shop", name="invoices"}', values: 1x400}
    alert_rule_test:
      - {eval_time: 30h, alertname: JobHasNeverSucceeded}
