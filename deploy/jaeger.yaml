# Jaeger with a memory store, which also forwards every span to Cadmas.
extensions:
  jaeger_storage:
    backends: {traces: {memory: {max_traces: 100000}}}
  jaeger_query:
    storage: {traces: traces}
    http: {endpoint: "0.0.0.0:16686"}
    grpc: {endpoint: "0.0.0.0:16685"}

receivers:
  otlp:
    protocols:
      grpc: {endpoint: "0.0.0.0:4317"}
      http: {endpoint: "0.0.0.0:4318"}

processors:
  batch: {send_batch_size: 1000, send_batch_max_size: 1000}

exporters:
  jaeger_storage_exporter: {trace_storage: traces}
  otlphttp:
    endpoint: http://sidecar:7480
    headers: {Authorization: "Bearer ${env:CADMAS_TOKEN}"}

service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces: {receivers: [otlp], processors: [batch], exporters: [jaeger_storage_exporter, otlphttp]}
  telemetry: {metrics: {level: none}}
