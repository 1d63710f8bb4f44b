"""Tells a job what models and tools do while a node, or a pool's member, runs."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage
from langchain_core.outputs import LLMResult
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tracers.context import register_configure_hook
from langgraph.constants import TAG_NOSTREAM
from langgraph.errors import GraphBubbleUp

from cadmas._job import Job
from cadmas._options import never_raises
from cadmas._reply import is_transfer
from cadmas._text import text_of
from cadmas.langgraph._agents import DESTINATION
from cadmas.langgraph._state import Output, as_json, hosted_calls, targets_of

if TYPE_CHECKING:
    from cadmas.langgraph._chat import Chat

# LangChain adds this variable's value to the callbacks of every model and tool.
current: ContextVar["Turn | None"] = ContextVar("cadmas_langgraph_turn", default=None)
register_configure_hook(current, inheritable=True)


@contextmanager
def running_as(turn: "Turn | None", config: RunnableConfig | None) -> Iterator[None]:
    """Set what the models and tools that are called inherit."""
    tokens = current.set(turn), var_child_runnable_config.set(config)
    try:
        yield
    finally:
        current.reset(tokens[0])
        var_child_runnable_config.reset(tokens[1])


def outside_the_graph() -> AbstractContextManager[None]:
    """Keep a judge's own model calls out of the graph's stream, checkpoints and costs."""
    return running_as(None, None)


def unstreamed(config: RunnableConfig) -> RunnableConfig:
    """Return a config under which a model's tokens stay out of the graph's stream."""
    return {**config, "tags": [*config.get("tags", ()), TAG_NOSTREAM]}


@dataclass(frozen=True)
class _Call:
    tool: str
    arguments: str
    # Whether its name or metadata says that it is for nothing but a handoff.
    is_handoff: bool


class Turn(BaseCallbackHandler):
    """One run of a node, or of a pool's member in it.

    A node is an agent once it calls a model or a tool, or speaks. One that is `serving` runs
    the tool calls of the agent before it, whose job gets them.
    """

    run_inline = True
    ignore_chain = True

    def __init__(self, chat: "Chat", node: str, state: object, job: Job | None = None) -> None:
        self.chat, self.node, self.state, self.job = chat, node, state, job
        self.serving = False
        # The job that a pool did within this turn.
        self.member: Job | None = None
        # The tools that the latest model call was given, in its provider's format.
        self.offered: object = None
        self._running: dict[UUID, _Call] = {}
        self._last_was_work = self._has_said = False

    @contextmanager
    def listening(self, config: RunnableConfig) -> Iterator[None]:
        with running_as(self, config), self.chat.conversation.activated():
            yield

    def holds_floor(self) -> bool:
        """Say whether the code that is running is the own of the agent that has the floor."""
        own = self.job is self.chat.conversation.floor.holder
        return bool(self.job and own and not (self.serving or self._running))

    def can_host(self) -> bool:
        """Say whether a pool that is called now works as this node, and not for an agent in it."""
        return not self._running and (self.serving or not self.job)

    def say(self, words: str) -> None:
        """Note the words of the latest reply, once."""
        if self.job and not self._has_said:
            self.job.said(words)
            self._has_said = True

    def begin(self) -> Job:
        """Return the job of the node's own agent."""
        if self.serving or not self.job:
            self.serving, self.job = False, self.chat.begin(self.node)
        return self.job

    def finish(self, returned: object) -> Output:
        """Note what was returned, or the command that was sent to the parent graph."""
        output = Output(self.state, returned)
        if self.chat.is_users(output.reply, self):
            output.heard = output.messages.pop()
        if not (self.serving or self.member) and not self.job and _speaks(output):
            self.begin()
        if not self.job or self.serving:
            return output
        if (structured := output.structured) is not None:
            self.job.gave(structured)
        # Words beside a tool call only announce it.
        elif not (self._last_was_work and getattr(output.reply, "tool_calls", None)):
            self.say(output.words(self.chat.names))
        return output

    @contextmanager
    def _noting(self) -> Iterator[bool]:
        """Say whether an event is this turn's. That of a run nested in it is also sent here."""
        with never_raises(), self.chat.lock:
            yield current.get() is self

    def on_chat_model_start(self, *_: Any, **details: Any) -> None:
        with self._noting() as mine:
            if mine and not self._running:
                self.begin()
                self._last_was_work = self._has_said = False
                self.offered = (details.get("invocation_params") or {}).get("tools")

    on_llm_start = on_chat_model_start

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        with self._noting() as mine:
            if mine and self.job:
                for choices in response.generations:
                    message: BaseMessage | None = getattr(choices[0], "message", None)
                    usage = getattr(message, "usage_metadata", None) or {}
                    self.job.used(usage.get("input_tokens"), usage.get("output_tokens"))
                    for tool, arguments in hosted_calls(message) if message else ():
                        self.job.called(tool, arguments)

    def on_tool_start(
        self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **details: Any
    ) -> None:
        with self._noting() as mine:
            if not mine:
                return
            if not (self.serving or self.job):
                self.begin()
            tool, inputs = serialized.get("name", ""), details.get("inputs")
            names_a_node = is_transfer(tool) and any(name in tool for name in self.chat.names)
            self._running[run_id] = _Call(
                tool,
                input_str if inputs is None else as_json(inputs),
                names_a_node or DESTINATION in (details.get("metadata") or ()),
            )

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        with self._noting():
            call = self._running.pop(run_id, None)
            if call and not (call.is_handoff or (targets_of(output) and is_transfer(call.tool))):
                self._worked(call, output)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        with self._noting():
            call = self._running.pop(run_id, None)
            if call and not isinstance(error, GraphBubbleUp):
                self._worked(call, repr(error))

    def _worked(self, call: _Call, output: object) -> None:
        self._last_was_work = True
        if isinstance(output, ToolMessage):
            output = output.content
        text = text_of(output) or ("" if output is None else text_of(str(output)))
        if self.job:
            self.job.called(call.tool, call.arguments, text)
        else:  # the agent that asked for it spoke in another process
            self.chat.unclaimed.append((call.tool, call.arguments, text))


def _speaks(output: Output) -> bool:
    return any(not isinstance(m, HumanMessage | ToolMessage) for m in output.messages)
