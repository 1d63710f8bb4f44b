"""A real Jaeger v2 that keeps traces in memory and listens on loopback only."""

import json
import socket
import subprocess
from contextlib import ExitStack
from urllib.parse import urlencode

import urllib3

from sidecar import PATIENCE, until


def unused_addresses(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]


def listens(address):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(address.split(":")[1]))) == 0


class Jaeger:
    def __init__(self, program, folder):
        self._query, grpc, otlp = unused_addresses(3)
        self.endpoint = f"http://{otlp}"
        config = {
            "extensions": {
                "jaeger_storage": {"backends": {"traces": {"memory": {"max_traces": 1000}}}},
                "jaeger_query": {
                    "storage": {"traces": "traces"},
                    "http": {"endpoint": self._query},
                    "grpc": {"endpoint": grpc},
                },
            },
            "receivers": {"otlp": {"protocols": {"http": {"endpoint": otlp}}}},
            "exporters": {"jaeger_storage_exporter": {"trace_storage": "traces"}},
            "service": {
                "extensions": ["jaeger_storage", "jaeger_query"],
                "pipelines": {
                    "traces": {"receivers": ["otlp"], "exporters": ["jaeger_storage_exporter"]}
                },
                "telemetry": {"metrics": {"level": "none"}},
            },
        }
        path = folder / "jaeger.yaml"
        path.write_text(json.dumps(config))
        self._process = subprocess.Popen(
            [program, "--config", path], env={"OTEL_TRACES_SAMPLER": "always_off"}
        )
        try:
            until(lambda: listens(self._query) and listens(otlp))
        except BaseException:
            self.stop()
            raise

    def search(self, tag):
        """Return each trace that has the tag, as a list of (span name, tags)."""
        query = urlencode({"service": "cadmas", "tag": tag})
        traces = urllib3.request("GET", f"http://{self._query}/api/traces?{query}").json()["data"]
        return [
            [
                (s["operationName"], {t["key"]: t["value"] for t in s["tags"]})
                for s in trace["spans"]
            ]
            for trace in traces or ()
        ]

    def stop(self):
        self._process.terminate()
        self._process.wait(PATIENCE)
