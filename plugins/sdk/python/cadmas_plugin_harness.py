"""Call a plugin from its own tests as the sidecar does: in a child process, over gRPC.

with start("tagger.py", keyword="refund") as plugin:
    assert plugin.tag(Task("I want a refund")).skill == "billing"
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import grpc
from cadmas_plugin import _PACKAGE, Result, Subtask, Tag, Task, Verdict, _load_messages

_TIMEOUT = 60
_messages = _load_messages()


class PluginError(Exception):
    """The plugin did not start, rejected its settings, raised, or broke the protocol."""


class Plugin:
    """A running plugin."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._channel = channel

    def tag(self, task: Task) -> Tag:
        """Return a tagger's answer."""
        call = {"id": 1, "task": _wire_task(task), "timeout_ms": _TIMEOUT * 1000}
        answer = self._call("Tagger", "Tag", calls=[call]).answers[0]
        if answer.error:
            raise PluginError(answer.error)
        tag = _read_tag(answer.tag)
        if not (tag.skill.strip() and 0 <= tag.confidence <= 1):
            raise PluginError(f"{tag} needs a skill, and a confidence from 0 to 1")
        return tag

    def decompose(self, task: Task) -> list[Subtask]:
        """Return the steps into which a tagger splits a task."""
        steps = self._call("Tagger", "Decompose", task=_wire_task(task)).subtasks
        return [Subtask(s.text, _read_tag(s.tag) if s.tag.skill else None) for s in steps]

    def judge(self, task: Task, result: Result) -> Verdict:
        """Return a judge's answer."""
        said = self._call(
            "Judge",
            "Judge",
            task=_wire_task(task),
            text=result.text,
            files=result.files,
            transcript=[asdict(message) for message in result.transcript],
        )
        verdict = Verdict(said.score, said.detail, said.cost, said.at_fault)
        if said.abstained:
            verdict = Verdict.abstain(said.detail, said.cost)
        if not (0 <= verdict.score <= 1 and 0 <= verdict.cost < math.inf):
            raise PluginError(f"{verdict} needs a score from 0 to 1, and a finite cost from 0 up")
        return verdict

    def _call(self, service: str, method: str, **fields: Any) -> Any:
        with _stream(self._channel, service, method, _TIMEOUT, fields) as response:
            return response


@contextmanager
def start(script: str, /, **settings: Any) -> Iterator[Plugin]:
    """Run a script that is beside the SDK, with these settings as its `config` section.

    What it logs goes to the standard error. Unlike the sidecar, this passes on the environment.
    """
    with ExitStack() as stack:
        sockets = stack.enter_context(tempfile.TemporaryDirectory())
        env = os.environ | {"CADMAS_PLUGIN": "tagger-or-judge", "PLUGIN_UNIX_SOCKET_DIR": sockets}
        command = [sys.executable, str(Path(__file__).parent / script)]
        process = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)
        stack.enter_context(process)
        stack.callback(process.kill)
        channel = stack.enter_context(grpc.insecure_channel(f"unix:{_await_socket(process)}"))
        config = {"config_json": json.dumps(settings)}
        stack.enter_context(_stream(channel, "Plugin", "Start", None, config))
        yield Plugin(channel)


def _await_socket(process: "subprocess.Popen[str]") -> str:
    timer = threading.Timer(_TIMEOUT, process.kill)
    timer.start()
    handshake = process.stdout.readline() if process.stdout else ""
    timer.cancel()
    if not handshake.startswith("1|1|unix|"):
        raise PluginError(f"it must call serve_tagger or serve_judge first, but said {handshake!r}")
    return handshake.split("|")[3]


@contextmanager
def _stream(
    channel: grpc.Channel, service: str, method: str, timeout: float | None, fields: dict[str, Any]
) -> Iterator[Any]:
    """Send one request, yield the first response, and then end the call.

    On the wire, every kind of call is a stream.
    """
    request = _messages[f"{_PACKAGE}.{method}Request"](**fields).SerializeToString()
    call: Any = channel.stream_stream(f"/{_PACKAGE}.{service}/{method}")
    responses = call(iter([request]), timeout=timeout)
    try:
        first = next(responses)
    except grpc.RpcError as error:
        raise PluginError(error.details()) from None
    try:
        yield _messages[f"{_PACKAGE}.{method}Response"].FromString(first)
    finally:
        responses.cancel()


def _wire_task(task: Task) -> dict[str, Any]:
    metadata = json.dumps(dict(task.metadata))
    return {"text": task.text, "metadata_json": metadata, "skills": task.skills}


def _read_tag(tag: Any) -> Tag:
    return Tag(tag.skill, dict(tag.context), tag.confidence, tuple(tag.rules))
