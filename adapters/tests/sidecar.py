"""The real sidecar, as a child process."""

import copy
import functools
import os
import re
import signal
import subprocess
import time
from pathlib import Path
from uuid import uuid4

from cadmas import RefusedError

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 60


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value


class Sidecar:
    def __init__(self, binary, folder, *arguments, **environment):
        self._command = [binary, "serve", *arguments]
        self._folder = folder
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("CADMAS_", "OTEL_"))}
        self._environment = inherited | environment
        self.url = "http://127.0.0.1:0"
        self.start()

    def start(self, data="data"):
        """Start, on the same port as before."""
        log = self._folder / "log"
        where = ["--listen", self.url.removeprefix("http://"), "--data", self._folder / data]
        with log.open("w") as stderr:
            self._process = subprocess.Popen(
                self._command + where, stderr=stderr, env=self._environment
            )

        def listening():
            assert self._process.poll() is None, log.read_text()
            return re.search(r"url=(http://127\.0\.0\.1:\d+)\s", log.read_text())

        self.url = until(listening)[1]

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)
        os.waitpid(self._process.pid, os.WUNTRACED)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def stop(self):
        self.thaw()
        self._process.terminate()
        self._process.wait(PATIENCE)


def counts(client, **filters):
    """Return how many scored outcomes each agent has, once all are delivered."""
    assert client.flush(PATIENCE)
    totals = {}
    for belief in client.list_beliefs(**filters):
        totals[belief.agent] = totals.get(belief.agent, 0) + belief.observations
    return totals


def outcomes(client):
    """Return (agent, score or status) for every outcome, the oldest decision first."""
    assert client.flush(PATIENCE)
    return [
        (outcome.agent, outcome.status or outcome.score)
        for decision in reversed(client.list_decisions(limit=1000))
        for outcome in decision.outcomes
    ]


def lesson(teach):
    """Make a function that teaches a namespace do so once, and import the result from then on."""
    exports = {}

    @functools.wraps(teach)
    def taught(client, *args, **kwargs):
        if (key := repr((args, kwargs))) not in exports:
            pupil = copy.copy(client)
            pupil.namespace = uuid4().hex
            teach(pupil, *args, **kwargs)
            exports[key] = pupil.export_learning()
        try:
            client.import_learning(exports[key])
        except RefusedError:  # the namespace has learned something already
            teach(client, *args, **kwargs)

    return taught


@lesson
def favour(client, good, bad, each=20, skill="work"):
    """Teach the sidecar that one agent always succeeds and the others never do."""
    task = {"skill": skill, "context": {}}
    for _ in range(each):
        for agent in (good, *bad):
            client.outcome(agent=agent, task=task, success=agent == good)
