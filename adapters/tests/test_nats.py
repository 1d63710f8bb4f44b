import json
import multiprocessing
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import trace

import cadmas
from sidecar import PATIENCE, ROOT, Sidecar, counts, until


def embedded(binary, folder, **environment):
    """Return a sidecar with a NATS server in it, which keeps its port over a restart."""
    running = Sidecar(
        binary, folder, "--nats", "embedded", CADMAS_NATS_LISTEN="127.0.0.1:0", **environment
    )
    address = re.search(r'NATS server" address=(\S+)', (folder / "log").read_text())[1]
    running._environment["CADMAS_NATS_LISTEN"] = address
    return running, f"nats://{address}"


@pytest.fixture
def served(binary, tmp_path):
    running, url = embedded(binary, tmp_path)
    yield running, url
    running.stop()


@pytest.fixture
def restricted(binary, tmp_path):
    """A sidecar, and a NATS server whose user `agent` has only what the fleet guide allows."""
    program = shutil.which("nats-server") or tmp_path / "nats-server"
    if not shutil.which(program):
        build = ["go", "build", "-o", program, "github.com/nats-io/nats-server/v2"]
        subprocess.run(build, cwd=ROOT, check=True)
    allowed = {"publish": ["cadmas.v1.*"], "subscribe": ["_INBOX.>"]}
    users = [
        {"user": "sidecar", "password": "one"},
        {"user": "agent", "password": "two", "permissions": allowed},
    ]
    settings, log = tmp_path / "nats.conf", tmp_path / "nats.log"
    settings.write_text(json.dumps({"authorization": {"users": users}}))
    log.touch()
    command = [program, "-c", settings, "-a", "127.0.0.1", "-p", "-1", "-l", log]
    with subprocess.Popen(command) as server:
        try:
            address = until(lambda: re.search(r"client connections on (\S+)\n", log.read_text()))[1]
            running = Sidecar(binary, tmp_path, "--nats", f"nats://sidecar:one@{address}")
            yield running, f"nats://agent:two@{address}"
            running.stop()
        finally:
            server.terminate()
    assert "Violation" not in log.read_text()


def learned(sidecar, **options):
    with cadmas.Client(sidecar.url, timeout=PATIENCE, **options) as client:
        return counts(client)


def test_the_client_routes_and_learns_from_threads_and_forks(served):
    sidecar, url = served
    with cadmas.Client(url, timeout=PATIENCE) as client:

        def work(_=None):
            decision = client.handoff("Fix the bug", candidates=["客服"])
            client.outcome(decision_id=decision.id, success=True)

        with ThreadPoolExecutor(8) as threads:
            list(threads.map(work, range(24)))
        child = multiprocessing.get_context("fork").Process(target=work)
        child.start()
        child.join(PATIENCE)
        span = trace.SpanContext(0xABC, 0x1, is_remote=False, trace_flags=trace.TraceFlags(1))
        with trace.use_span(trace.NonRecordingSpan(span)):
            assert int(client.handoff("Fix the bug").trace_id, 16) == 0xABC
        assert client.plan_team("Fix the bug", backbone="m").roles
        assert client.health().status == "ok"
    assert learned(sidecar) == {"客服": 25}


@pytest.mark.parametrize(
    ("call", "code"),
    [
        (lambda c: c.outcome(decision_id="unknown", success=True), "decision_not_found"),
        (lambda c: c.outcome(decision_id="d", result={"text": "x" * 2**23}), "request_too_large"),
        (lambda c: c.list_agents(), "route_not_found"),
    ],
)
def test_refusals_are_those_of_http(served, call, code):
    with cadmas.Client(served[1], timeout=PATIENCE) as client:
        with pytest.raises(cadmas.RefusedError) as refusal:
            call(client)
        assert refusal.value.code == code


def test_a_conversation_is_recorded_and_reviewed(served):
    sidecar, url = served
    steps = [
        {"type": "user", "text": "I want my money back"},
        {"type": "handoff", "agent": "triage", "to": "sales"},
    ]
    with cadmas.Client(url, timeout=PATIENCE) as client, cadmas.Client(sidecar.url) as reader:
        client.record("chat-1", steps, specialists=["sales", "refunds"])
        assert client.steps("chat-1", [{"type": "reply", "agent": "sales"}]).stored == 1
        [job] = reader.list_decisions(agent="sales")
        reviewed = client.review(job.id, agent="refunds")

    assert [outcome.better_agent for outcome in reviewed.outcomes] == ["refunds"]


def test_an_outage_is_waited_out_and_no_secret_is_logged(binary, tmp_path, caplog):
    sidecar, url = embedded(binary, tmp_path, CADMAS_TOKEN="secret", CADMAS_NATS_PREFIX="staging")
    url = url.replace("//", "//secret@")
    try:
        with cadmas.Client(url, timeout=PATIENCE) as production:
            assert production.handoff("Fix the bug").reason == "sidecar_unavailable"
        with cadmas.Client(url + "/staging", timeout=PATIENCE) as client:
            assert client.handoff("Fix the bug").id
            sidecar.stop()
            decision = until(lambda: (d := client.handoff("Fix", proposed="a")).id is None and d)
            client.report(decision, success=True)
            sidecar.start()
            assert client.flush(PATIENCE)
        assert learned(sidecar, token="secret") == {"a": 1}
    finally:
        sidecar.stop()
    assert "no sidecar listens on cadmas.v1.handoffs" in caplog.text
    assert "secret" not in caplog.text


def test_an_agent_with_few_permissions_recovers_and_keeps_its_credentials(restricted, monkeypatch):
    sidecar, url = restricted
    monkeypatch.setenv("CADMAS_TOKEN", "meant-for-http")
    with cadmas.Client(url, timeout=PATIENCE) as client:
        until(lambda: client.handoff("Fix the bug").id)
        sidecar.stop()
        decision = client.handoff("Fix the bug", proposed="ada")
        client.report(decision, success=True)
        sidecar.start()

        assert decision.reason == "sidecar_unavailable"
        assert client.flush(PATIENCE)
        assert client.health().status == "ok"
    with cadmas.Client(sidecar.url, timeout=PATIENCE) as client:
        assert counts(client) == {"ada": 1}
        assert len(client.list_decisions()) == 1  # probes leave none


def test_a_wrong_url_says_what_one_looks_like():
    with pytest.raises(ValueError, match=r"must look like nats://.*'nats://host/a/b'"):
        cadmas.Client("nats://user:password@host/a/b")
