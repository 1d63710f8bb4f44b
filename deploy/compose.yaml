# A sidecar with NATS and a Jaeger that forwards traces to it, open to this machine alone:
#   export CADMAS_TOKEN=$(openssl rand -hex 16)
#   docker compose -f deploy/compose.yaml up --build
name: cadmas

services:
  sidecar:
    build: {context: .., dockerfile: deploy/Dockerfile}
    environment:
      CADMAS_TOKEN: ${CADMAS_TOKEN:?set CADMAS_TOKEN to a secret of letters and digits}
      CADMAS_NATS_URL: nats://${CADMAS_TOKEN}@nats:4222
      OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318
    ports: ["127.0.0.1:7480:7480"]
    volumes: ["learned:/data"]
    read_only: true
    tmpfs: ["/tmp:mode=1777"]
    cap_drop: [ALL]
    restart: unless-stopped
    stop_grace_period: 30s
    depends_on: [jaeger, nats]

  jaeger:
    image: jaegertracing/jaeger:2.12.0
    command: [--config, /etc/jaeger/forward.yaml]
    environment:
      CADMAS_TOKEN: ${CADMAS_TOKEN}
    volumes: ["./jaeger.yaml:/etc/jaeger/forward.yaml:ro"]
    ports:
      - 127.0.0.1:16686:16686 # the UI
      - 127.0.0.1:4317:4317 # for your agents' spans, over gRPC
      - 127.0.0.1:4318:4318 # and over HTTP

  nats:
    image: nats:2
    command: [--jetstream, --store_dir, /data, --auth, "${CADMAS_TOKEN}"]
    ports: ["127.0.0.1:4222:4222"]
    volumes: ["streams:/data"]

volumes:
  learned:
  streams:
