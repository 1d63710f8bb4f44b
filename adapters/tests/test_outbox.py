"""Queued writes arrive: from workers and forks, and past a write that cannot."""

import json
import multiprocessing
import random
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import urllib3

from cadmas import Client
from sidecar import PATIENCE, counts, until

WORKERS = """
import concurrent.futures, hashlib, multiprocessing, os, signal, sys, time
import cadmas

url, namespace, method, style = sys.argv[1:]
client = cadmas.Client(url, namespace=namespace, timeout=30)

def work(_=None):
    for decision in [client.handoff("Fix it", candidates=["ada"]) for _ in range(10)]:
        client.report(decision, success=True)

def work_then_stay_in_c(ready):
    work()
    ready.send(True)
    hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)

def work_and_be_terminated_holding_the_lock():
    class Signalling(list):
        def __iter__(self):
            signal.raise_signal(signal.SIGTERM)
            return super().__iter__()

    with client._outbox._changed:  # nothing is delivered yet
        work()
        client._outbox.wait_for(Signalling())
    time.sleep(60)

if __name__ == "__main__":
    context = multiprocessing.get_context(method)
    if style == "pool":
        with context.Pool(2) as pool:
            pool.map(work, range(2))
    elif style == "executor":
        with concurrent.futures.ProcessPoolExecutor(2, context) as pool:
            list(pool.map(work, range(2)))
    elif style == "locked":
        work()
        worker = context.Process(target=work_and_be_terminated_holding_the_lock, daemon=True)
        worker.start()
        worker.join()
        assert worker.exitcode
    elif style == "busy":
        work()
        ours, theirs = context.Pipe()
        worker = context.Process(target=work_then_stay_in_c, args=[theirs], daemon=True)
        worker.start()
        ours.recv()
        time.sleep(0.1)
        worker.terminate()
        worker.join(30)
        alive = worker.is_alive()
        worker.kill()
        assert not alive
"""


@pytest.mark.parametrize(
    ("method", "style"),
    [
        ("fork", "pool"),
        ("spawn", "pool"),
        ("fork", "executor"),
        ("spawn", "executor"),
        ("fork", "busy"),
        ("fork", "locked"),
    ],
)
def test_workers_deliver_before_they_end(method, style, sidecar, client, tmp_path):
    script = tmp_path / "workers.py"
    script.write_text(WORKERS)
    command = [sys.executable, script, sidecar.url, client.namespace, method, style]
    subprocess.run(command, check=True, timeout=2 * PATIENCE)

    assert counts(client) == {"ada": 20}


TERMINATED = """
import signal, sys, time
import cadmas

url, namespace, handler = sys.argv[1:]
if handler == "before":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
client = cadmas.Client(url, namespace=namespace, timeout=30)
if handler == "after":
    found = signal.signal(signal.SIGTERM, lambda *a: (callable(found) and found(*a), sys.exit(7)))
client.report(client.handoff("Fix it", candidates=["ada"], proposed="ada"), success=True)
signal.raise_signal(signal.SIGTERM)
time.sleep(60)
"""


@pytest.mark.parametrize(
    ("handler", "code"), [("none", -signal.SIGTERM), ("before", 7), ("after", 7)]
)
@pytest.mark.parametrize("up", [True, False], ids=["up", "down"])
def test_a_terminated_program_delivers_or_says_what_it_lost_and_ends_as_it_would(
    handler, code, up, sidecar, client
):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = sidecar.url if up else f"http://127.0.0.1:{closed.getsockname()[1]}"
        command = [sys.executable, "-c", TERMINATED, url, client.namespace, handler]
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=PATIENCE, check=False
        )

    assert done.returncode == code
    assert counts(client) == ({"ada": 1} if up else {})
    assert done.stderr.count("could not deliver 1 reports") == (not up)


def test_a_forked_child_takes_neither_the_locks_nor_the_queue(own_sidecar, own_client):
    def child():
        signal.alarm(PATIENCE)
        assert own_client.flush(0)
        own_client.report(own_client.handoff("Fix it", candidates=["bo"]), success=True)

    def hold():
        with own_client._outbox._changed, own_client._link._lock:
            held.set()
            release.wait()

    decision = own_client.handoff("Fix it", candidates=["ada"])
    held, release = threading.Event(), threading.Event()
    own_sidecar.freeze()
    own_client.report(decision, success=True)
    threading.Thread(target=hold).start()
    held.wait()
    worker = multiprocessing.get_context("fork").Process(target=child)
    worker.start()
    release.set()
    own_sidecar.thaw()
    worker.join()

    assert worker.exitcode == 0
    assert counts(own_client) == {"ada": 1, "bo": 1}


class Proxy(ThreadingHTTPServer):
    """Passes POSTs on to a sidecar, except those for which `refuse` gives a status and a body."""

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), Forward)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream = upstream
        self.refuse = lambda _: None
        self.passed = []


class Forward(BaseHTTPRequestHandler):
    def do_GET(self):
        self._reply(200, b"{}")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if refusal := self.server.refuse(json.loads(body)):
            return self._reply(*refusal)
        headers = {"Content-Type": "application/json"}
        url = self.server.upstream + self.path
        answer = urllib3.request("POST", url, body=body, headers=headers, timeout=PATIENCE)
        self.server.passed.append(json.loads(body).get("id"))
        return self._reply(answer.status, answer.data)

    def _reply(self, status, body):
        if status:  # or else hang up
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(sidecar):
    with Proxy(sidecar.url) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def proxied(proxy, client):
    with Client(proxy.url, namespace=client.namespace, timeout=PATIENCE) as connected:
        yield connected


QUEUE_FULL = 503, json.dumps({"code": "judge_queue_full", "detail": "try again"}).encode()


@pytest.mark.parametrize("refusal", [QUEUE_FULL, (502, b"<html>"), (0, b"")], ids=lambda r: r[0])
def test_a_failing_report_holds_back_only_its_own_job(refusal, proxy, proxied, client):
    stuck, free = (client.handoff("Fix it", candidates=["ada", "bo"], session="s") for _ in "ab")
    proxy.refuse = lambda body: body["id"] == "first" and refusal
    proxied.report(stuck, id="first", agent="ada", status="unavailable")
    proxied.report(stuck, id="second", agent="bo", success=True)
    proxied.report(free, id="other", agent="bo", success=True)

    assert until(lambda: proxy.passed) == ["other"]
    proxy.refuse = lambda _: None
    assert proxied.flush(PATIENCE)
    assert proxy.passed == ["other", "first", "second"]


def test_steps_say_anew_when_each_try_was_sent(proxy, proxied):
    tries = []
    proxy.refuse = lambda body: tries.append(body) or (len(tries) == 1 and QUEUE_FULL)
    proxied.record("chat-1", [{"type": "user", "text": "Hello"}])

    assert proxied.flush(PATIENCE)
    first, second = tries
    assert first["steps"] == second["steps"]
    assert first["sent_at"] < second["sent_at"]


def test_a_report_too_large_for_a_proxy_is_dropped_with_a_warning(proxy, proxied, client, caplog):
    decision = client.handoff("Fix it", candidates=["ada"])
    proxy.refuse = lambda body: "result" in body and (413, b"<html>")
    proxied.report(decision, result={"text": "long"})
    proxied.report(decision, success=True)

    assert proxied.flush(PATIENCE)
    assert counts(client) == {"ada": 1}
    assert "413" in caplog.text


@pytest.mark.parametrize("seed", range(3))
def test_each_jobs_reports_keep_their_order_whatever_fails(
    seed, proxy, proxied, client, monkeypatch
):
    monkeypatch.setattr("cadmas._outbox._RETRY_PAUSE", 0.002)
    faults, choices = random.Random(seed), random.Random(seed)
    proxy.refuse = lambda _: faults.random() < 0.3 and QUEUE_FULL
    decisions = [client.handoff("Fix it", candidates=["ada"]) for _ in range(5)]
    sent = []
    for number in range(40):
        job = choices.randrange(5)
        sent.append(f"{job}-{number}")
        proxied.report(decisions[job], id=sent[-1], status="unavailable")

    assert proxied.flush(PATIENCE)
    assert sorted(proxy.passed, key=lambda name: name[0]) == sorted(sent, key=lambda name: name[0])


def test_a_report_is_what_it_was_when_it_was_made(own_sidecar, own_client):
    context = {"language": "go"}
    own_sidecar.stop()
    decision = own_client.handoff({"skill": "code", "context": context}, proposed="ada")
    own_client.report(decision, success=True)
    context["language"] = "rust"
    own_sidecar.start()

    assert counts(own_client, context={"language": "go"}) == {"ada": 1}
