import gc
import json
import os
import ssl
import subprocess
import sys
from uuid import uuid4

import pytest

import cadmas
import scripted
from cadmas import _conversations, _errors, _model_call, _router, _run
from sidecar import PATIENCE, ROOT, Sidecar

# Without these, LiteLLM fetches files.
for _file in (
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "MODEL_COST_MAP",
    "POLICY_TEMPLATES",
):
    os.environ[f"LITELLM_LOCAL_{_file}"] = "True"


# The frameworks are millions of objects that stay for good, which each full collection would visit.
gc.set_threshold(100_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(autouse=True)
def _no_certificates(monkeypatch):
    """All is plain HTTP here, and each OpenAI client would spend 50 ms loading them."""
    for loader in ("load_verify_locations", "set_default_verify_paths"):
        monkeypatch.setattr(ssl.SSLContext, loader, lambda *_, **__: None)


@pytest.fixture(scope="session")
def binary(tmp_path_factory):
    if built := os.environ.get("SIDECAR_BINARY"):
        return built
    path = tmp_path_factory.mktemp("bin") / "sidecar"
    subprocess.run(["go", "build", "-o", path, "./cmd/sidecar"], cwd=ROOT, check=True)
    return path


@pytest.fixture(scope="session")
def sidecar(binary, tmp_path_factory):
    """A sidecar whose judge, `python`, runs an answer as a program."""
    folder = tmp_path_factory.mktemp("sidecar")
    config = {"command": [sys.executable, "-S", "solution.py"], "sandbox": False}
    settings = folder / "cadmas.yaml"
    settings.write_text(json.dumps({"judges": {"python": {"plugin": "tests", "config": config}}}))
    running = Sidecar(binary, folder, "--config", settings)
    yield running
    running.stop()


@pytest.fixture
def own_sidecar(binary, tmp_path):
    """A sidecar that the test may stop."""
    running = Sidecar(binary, tmp_path)
    yield running
    running.stop()


@pytest.fixture
def client(sidecar):
    """A client with a namespace to itself."""
    with cadmas.Client(sidecar.url, namespace=uuid4().hex, timeout=PATIENCE) as connected:
        yield connected


@pytest.fixture
def own_client(own_sidecar):
    with cadmas.Client(own_sidecar.url, timeout=PATIENCE) as connected:
        yield connected


@pytest.fixture(autouse=True)
def _as_a_new_process(monkeypatch):
    """Keep one test's conversations, warnings and watching from the next."""
    monkeypatch.setattr(_conversations, "waiting", _conversations.Table())
    monkeypatch.setattr(_model_call, "_open", _conversations.Table())
    monkeypatch.setattr(_router, "_used", {})
    _errors._warned.clear()
    _run._clients.clear()
    yield
    for name in ("cadmas.swarm", "cadmas.agents"):
        if name in sys.modules:
            sys.modules[name].watching.stop()


@pytest.fixture
def warnings_logged(caplog):
    """Return a function that lists what Cadmas has warned of."""
    return lambda: [r.getMessage() for r in caplog.records if r.name == "cadmas"]


class Model(scripted.Model):
    """Gives each model name its replies in order, and then repeats the last."""

    def __init__(self):
        super().__init__(self._answer)
        self.replies = {}
        self.requests = []

    def _answer(self, request):
        self.requests.append(request)
        if len(self.requests) > 500:  # Swarm lets a team go round for ever
            return 400
        name = request["model"]
        replies = self.replies.get(name, [f"{name} did it"])
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        reply = reply(request) if callable(reply) else reply
        if "handoff_to_" in str(request.get("tools")):  # Agent Framework's name for the same tool
            reply = json.loads(json.dumps(reply).replace("transfer_to_", "handoff_to_"))
        return {"content": reply} if isinstance(reply, str) else reply

    @property
    def speakers(self):
        return [request["model"] for request in self.requests]


@pytest.fixture
def model():
    server = Model()
    server.replies["triage"] = [lambda _: scripted.calling("transfer_to_ada")]
    yield server
    server.shutdown()
    server.server_close()
