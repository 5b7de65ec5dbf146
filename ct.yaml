# Offline: the chart is named instead of found by a git diff, and the lint rules are local.
charts:
  - charts/xihan-app
validate-maintainers: false
chart-yaml-schema: charts/lint/chart-schema.yaml
lint-conf: charts/lint/yamllint.yaml
helm-extra-args: --timeout 120s
