environment:
  OTEL_SERVICE_NAME: shop
  OTEL_EXPORTER_OTLP_ENDPOINT: http://otel-collector.monitoring:4318
