"""The Cadmas plugin SDK: write a class with `tag` or `judge`, and serve it.

Methods are called from many threads at once. What they log or print appears in the sidecar's log.
"""

import json
import logging
import math
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol

import grpc
from google.protobuf import message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorProto

_PACKAGE = "cadmas.plugin.v1"
_MAX_MESSAGE = 64 << 20
_TAGGING_THREADS = 32
_MAX_CALLS = 300

_log = logging.getLogger(__name__)
_trace_id: ContextVar[str] = ContextVar("trace_id", default="")


@dataclass(frozen=True)
class Task:
    """A piece of work. Its text is untrusted."""

    text: str
    metadata: Mapping[str, Any] = field(default_factory=dict)
    skills: Sequence[str] = ()
    """The skills that the registry's agents declare. There may be none."""
    traceparent: str = ""
    """The W3C trace context of the call, to pass on or to start spans under."""


@dataclass(frozen=True)
class Tag:
    """What kind of work a task is. A chain asks its next tagger when confidence is low."""

    skill: str
    context: Mapping[str, str | bool | int] = field(default_factory=dict)
    confidence: float = 0.0
    rules: Sequence[str] = ()


@dataclass(frozen=True)
class Subtask:
    """One step of a task. Without a tag, the sidecar has the text tagged."""

    text: str
    tag: Tag | None = None


@dataclass(frozen=True)
class Message:
    """One entry of a transcript. The name is that of the agent or tool that wrote it, if known."""

    role: str
    content: str
    name: str = ""


@dataclass(frozen=True)
class Result:
    """What an agent made of a task. All of it is untrusted."""

    text: str = ""
    files: Mapping[str, str] = field(default_factory=dict)
    transcript: Sequence[Message] = ()
    """The conversation that led to the text, oldest first, if the caller sent it."""


@dataclass(frozen=True)
class Verdict:
    """A score from 0 to 1, and the reason for people."""

    score: float
    detail: str = ""
    cost: float = 0.0
    """What judging cost, in money, like the outcomes' costs."""
    at_fault: str = ""
    """The agent whose fault a failure was, when the transcript shows several."""
    abstained: bool = False

    @classmethod
    def abstain(cls, detail: str = "", cost: float = 0.0) -> "Verdict":
        """Say that the judge cannot tell, or leaves this result out of its sample."""
        return cls(0.0, detail, cost, abstained=True)


class Tagger(Protocol):
    """It may also have `decompose(task) -> list[Subtask]`, empty for a single step."""

    def tag(self, task: Task) -> Tag:
        """After an exception, the handoff is answered from the default rules."""


class Judge(Protocol):
    """Grades results."""

    def judge(self, task: Task, result: Result) -> Verdict:
        """After an exception nothing is learned, and the judge is shown as failing."""


def serve_tagger(build: Callable[..., Tagger]) -> None:
    """Run a tagger until the sidecar stops. Its settings are build's keyword arguments."""
    _Server("KIND_TAGGER", build).serve()


def serve_judge(build: Callable[..., Judge]) -> None:
    """Run a judge until the sidecar stops. Its settings are build's keyword arguments."""
    _Server("KIND_JUDGE", build).serve()


def _load_messages() -> dict[str, Any]:
    # Generated code would tie the plugin to one version of protobuf.
    protocol = FileDescriptorProto.FromString(Path(__file__).with_suffix(".binpb").read_bytes())
    return message_factory.GetMessages([protocol])


class _Server:
    def __init__(self, kind: str, build: Callable[..., Any]) -> None:
        self.kind, self.build = kind, build
        self.plugin: Any = None
        self.messages = _load_messages()

    def serve(self) -> None:
        if os.environ.get("CADMAS_PLUGIN") != "tagger-or-judge":
            sys.exit("This is a Cadmas plugin, which the sidecar starts. Try: sidecar plugin test")
        # The sidecar reads only the handshake from the standard output, and stops reading at a
        # long line. So child processes and C libraries must write to the log as well.
        handshake = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        handler = logging.StreamHandler()
        handler.setFormatter(_JSONFormatter())
        logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
        logging.getLogger("__main__").setLevel(
            logging.DEBUG
        )  # not libraries, which may log secrets
        server = grpc.server(
            ThreadPoolExecutor(_MAX_CALLS),
            options=[("grpc.max_receive_message_length", _MAX_MESSAGE)],
        )
        for service, name, handle, method in [
            ("Plugin", "Start", grpc.unary_stream_rpc_method_handler, self.start),
            ("Tagger", "Tag", grpc.stream_stream_rpc_method_handler, self.tag),
            ("Tagger", "Decompose", grpc.unary_unary_rpc_method_handler, self.decompose),
            ("Judge", "Judge", grpc.unary_unary_rpc_method_handler, self.judge),
        ]:
            read = self.messages[f"{_PACKAGE}.{name}Request"].FromString
            methods = {name: handle(method, read, lambda message: message.SerializeToString())}
            handlers = grpc.method_handlers_generic_handler(f"{_PACKAGE}.{service}", methods)
            server.add_generic_rpc_handlers([handlers])
        socket = Path(os.environ["PLUGIN_UNIX_SOCKET_DIR"], "plugin")
        server.add_insecure_port(f"unix:{socket}")
        server.start()
        print(f"1|1|unix|{socket}|grpc", file=handshake, flush=True)
        server.wait_for_termination()

    def message(self, name: str, **fields: Any) -> Any:
        return self.messages[f"{_PACKAGE}.{name}"](**fields)

    def start(self, request: Any, context: Any) -> Iterator[Any]:
        try:
            settings = json.loads(request.config_json)
            self.plugin = self.build(**settings)
        except Exception as error:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        context.add_callback(lambda: os._exit(0))  # the sidecar has gone
        decomposes = hasattr(self.plugin, "decompose")
        yield self.message("StartResponse", kind=self.kind, decomposes=decomposes)
        threading.Event().wait()

    def tag(self, requests: Iterator[Any], _context: Any) -> Iterator[Any]:
        answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threads = ThreadPoolExecutor(_TAGGING_THREADS)

        def receive() -> None:
            with suppress(grpc.RpcError):  # the sidecar has ended the stream
                for request in requests:
                    for call in request.calls:
                        deadline = time.monotonic() + call.timeout_ms / 1000
                        threads.submit(answer, call, deadline)

        def answer(call: Any, deadline: float) -> None:
            if time.monotonic() < deadline:  # or nobody waits any more
                answers.put(self.answer(call))

        threading.Thread(target=receive, daemon=True).start()
        while True:
            batch = [answers.get()]
            batch += [answers.get() for _ in range(answers.qsize())]
            yield self.message("TagResponse", answers=batch)

    def answer(self, call: Any) -> Any:
        try:
            tag = _wire_tag(self.plugin.tag(_enter(call)))
            return self.message("TagAnswer", id=call.id, tag=tag)
        except Exception as error:
            _log.exception("tagging failed")
            return self.message("TagAnswer", id=call.id, error=ascii(error))

    def decompose(self, request: Any, _context: Any) -> Any:
        subtasks = [
            {"text": subtask.text, "tag": _wire_tag(subtask.tag or Tag(""))}
            for subtask in self.plugin.decompose(_enter(request))
        ]
        return self.message("DecomposeResponse", subtasks=subtasks)

    def judge(self, request: Any, _context: Any) -> Any:
        transcript = tuple(Message(m.role, m.content, m.name) for m in request.transcript)
        result = Result(request.text, dict(request.files), transcript)
        verdict = self.plugin.judge(_enter(request), result)
        return self.message(
            "JudgeResponse",
            score=math.nan if verdict.abstained else float(verdict.score),
            detail=verdict.detail,
            cost=float(verdict.cost),
            at_fault=verdict.at_fault,
            abstained=verdict.abstained,
        )


def _enter(call: Any) -> Task:
    """Return a call's task, and put what this thread logs into the call's trace."""
    _trace_id.set(call.traceparent[3:35])
    metadata = json.loads(call.task.metadata_json or "{}")
    return Task(call.task.text, metadata, list(call.task.skills), call.traceparent)


def _wire_tag(tag: Tag) -> dict[str, Any]:
    return asdict(tag) | {"context": {name: str(value) for name, value in tag.context.items()}}


class _JSONFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = {"WARNING": "WARN", "CRITICAL": "ERROR"}.get(record.levelname, record.levelname)
        line = {"level": level, "msg": super().format(record)}
        if trace_id := _trace_id.get():
            line["trace_id"] = trace_id
        return json.dumps(line)
