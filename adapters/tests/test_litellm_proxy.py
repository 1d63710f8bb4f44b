"""A real LiteLLM proxy with the example's settings, asked with curl."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

import cadmas
from jaeger import Jaeger, listens, unused_addresses
from programs import needs
from sidecar import PATIENCE, ROOT, Sidecar, favour, until

pytestmark = needs("jaeger", "curl")

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
KEY = f"sk-{secrets.token_hex(32)}"


@pytest.fixture
def jaeger(tmp_path):
    running = Jaeger(shutil.which("jaeger"), tmp_path)
    yield running
    running.stop()


@pytest.fixture
def traced(binary, jaeger, tmp_path):
    running = Sidecar(binary, tmp_path, OTEL_EXPORTER_OTLP_ENDPOINT=jaeger.endpoint)
    yield running
    running.stop()


@pytest.fixture
def proxy(traced, model, tmp_path):
    config = yaml.safe_load((ROOT / "examples/litellm/config.yaml").read_text())
    config["callback_settings"]["cadmas"] |= {"skill": "work", "context": {}, "explore": False}
    (tmp_path / "litellm.yaml").write_text(json.dumps(config))
    [address] = unused_addresses(1)
    host, port = address.split(":")
    program = Path(sys.executable).with_name("litellm")
    settings = {"CADMAS_URL": traced.url, "OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "none"}
    with subprocess.Popen(
        [program, "--config", "litellm.yaml", "--host", host, "--port", port],
        env=os.environ | settings | {"LITELLM_MASTER_KEY": KEY},
        cwd=tmp_path,
    ) as process:
        try:
            deadline = time.monotonic() + 5 * PATIENCE  # its imports are slow on a busy machine
            while process.poll() is None and not listens(address):
                assert time.monotonic() < deadline, "the proxy never listened"
                time.sleep(0.2)
            yield f"http://{address}"
        finally:
            process.terminate()


def curl(url, body):
    """Return the headers and the JSON of the answer."""
    headers = [
        "-H",
        "Content-Type: application/json",
        "-H",
        f"Authorization: Bearer {KEY}",
        "-H",
        f"traceparent: 00-{TRACE}-{'1' * 16}-01",
    ]
    command = ["curl", "-si", "--fail", "--noproxy", "*", *headers, url, "-d", json.dumps(body)]
    head, answer = subprocess.check_output(command, text=True, timeout=PATIENCE).split("\n\n", 1)
    return dict(line.split(": ", 1) for line in head.splitlines()[1:]), json.loads(answer)


def test_a_request_is_routed_rated_and_traced_and_outlives_the_sidecar(proxy, traced, jaeger):
    ask = {"model": "assistant", "messages": [{"role": "user", "content": "Do it"}]}
    with cadmas.Client(traced.url, timeout=PATIENCE) as client:
        favour(client, "openai/gpt-4o-mini", ["openai/gpt-4o"])
        answers = [curl(f"{proxy}/v1/chat/completions", ask) for _ in range(8)]
        headers, _ = answers[0]
        rated = headers["x-cadmas-decision-id"]
        curl(f"{traced.url}/v1/outcomes", {"decision_id": rated, "success": True})
        until(lambda: client.get_decision(rated).cost)
        decision = client.get_decision(rated)

    assert {a["choices"][0]["message"]["content"] for _, a in answers} == {"gpt-4o-mini did it"}
    assert decision.cost == pytest.approx(float(headers["x-litellm-response-cost"]))
    assert decision.trace_id == TRACE

    def scores():
        spans = (span for trace in jaeger.search(f"cadmas.decision.id:{rated}") for span in trace)
        return [tags["cadmas.score"] for _, tags in spans if "cadmas.score" in tags]

    assert until(scores) == [1]

    traced.stop()
    headers, answer = curl(f"{proxy}/v1/chat/completions", ask)
    assert answer["choices"][0]["message"]["content"].endswith("did it")
    assert "x-cadmas-decision-id" not in headers
