"""Watching and learned routing for the OpenAI Agents SDK."""

import copy
import functools
import zlib
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import aclosing
from contextvars import ContextVar
from typing import Any

from agents import (
    Agent,
    AgentHookContext,
    Handoff,
    InputGuardrailTripwireTriggered,
    ItemHelpers,
    ModelResponse,
    RunConfig,
    RunContextWrapper,
    RunResult,
    RunResultStreaming,
    RunState,
    Tool,
    TResponseInputItem,
    handoff,
)
from agents.lifecycle import RunHooksBase
from agents.run import AgentRunner
from agents.run_internal import run_loop
from pydantic_core import to_json
from typing_extensions import Unpack

from cadmas import _sessions
from cadmas._agents_models import ModelPool
from cadmas._agents_triage import TriagedModel, specialist
from cadmas._conversation import Ask
from cadmas._job import Job
from cadmas._options import Options, WatchOptions, never_raises
from cadmas._router import Member, Router
from cadmas._run import Run
from cadmas._text import text_of, transcript_of
from cadmas._watch import Watch

__all__ = ["ModelPool", "Run", "route_handoffs", "watch"]

_Hooks = RunHooksBase[Any, Agent[Any]]

# Tools that run at the provider, where no hook sees them.
_HOSTED_CALLS = {
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "mcp_call",
}

_STORED_HISTORY = ("conversation_id", "previous_response_id", "auto_previous_response_id")

_watch = Watch()
# Each run has its own, even one that a tool of another run starts.
_chat: ContextVar["_Chat | None"] = ContextVar("cadmas_agents_chat", default=None)


def watch(**options: Unpack[WatchOptions]) -> Watch:
    """Record every run in this process. By default it changes nothing in them."""
    _instrument()
    _instrument_models()
    return _watch._start(options)


def route_handoffs(
    source: Agent[Any], agents: Sequence[Agent[Any]], **options: Unpack[Options]
) -> None:
    """Send `source`'s handoffs to any of `agents` to the best of them.

    Each handoff keeps its tool name, input type, callback and filter. If
    `source` has none to these agents, it gains one to the first.
    """
    router = Router([_member(agent) for agent in agents], options)
    _instrument()
    pool = {agent.name: agent for agent in agents}
    for agent in agents:
        vars(agent)["_cadmas_router"] = router
    entries = list(source.handoffs)
    if not any(_target(entry) in pool for entry in entries):
        entries.append(agents[0])
    routed = [_routed(e, source, pool, router) if _target(e) in pool else e for e in entries]
    # No model sees these. They let a saved RunState find the agent that it stopped in.
    hidden = pool.keys() - {source.name, *map(_target, entries)}
    source.handoffs = routed + [_handoff(pool[name], enabled=False) for name in sorted(hidden)]


def _member(agent: Agent[Any]) -> Member:
    if not isinstance(agent, Agent):
        raise TypeError(f"a pool's members must be agents, not {type(agent).__name__}")
    return Member(agent.name, agent.handoff_description, getattr(agent.model, "model", agent.model))


def _target(entry: Agent[Any] | Handoff[Any, Any]) -> str:
    return entry.agent_name if isinstance(entry, Handoff) else entry.name


def _handoff(agent: Agent[Any], *, enabled: bool = True) -> Handoff[Any, Any]:
    # The SDK turns each non-ASCII letter into "_", so that different names collide.
    name = None if agent.name.isascii() else f"transfer_to_{zlib.crc32(agent.name.encode()):08x}"
    return handoff(agent, tool_name_override=name, is_enabled=enabled)


def _routed(
    entry: Agent[Any] | Handoff[Any, Any],
    source: Agent[Any],
    pool: Mapping[str, Agent[Any]],
    router: Router,
) -> Handoff[Any, Any]:
    routed = copy.copy(entry) if isinstance(entry, Handoff) else _handoff(entry)
    invoke = routed.on_invoke_handoff

    async def reroute(context: RunContextWrapper[Any], arguments: str) -> Agent[Any]:
        proposed: Agent[Any] = await invoke(context, arguments)
        chosen = None
        if proposed.name in pool and (chat := _chat.get()):
            with never_raises("a handoff was not routed"):
                chosen = await chat.route(router, source, proposed.name)
        return pool[chosen] if chosen and chosen != proposed.name else proposed

    routed.on_invoke_handoff = reroute
    vars(routed)["_cadmas_router"] = router
    return routed


@functools.cache
def _instrument() -> None:
    """Give every run a _Chat as its hooks. Hooks alone see neither errors nor a run's end."""
    run, run_streamed = AgentRunner.run, AgentRunner.run_streamed

    @functools.wraps(run)
    async def followed_run(
        self: AgentRunner,
        starting_agent: Agent[Any],
        input: Any,  # noqa: A002  # the SDK's name
        **kwargs: Any,
    ) -> RunResult:
        chat = _start(input, kwargs)
        token = _chat.set(chat)
        try:
            if not chat:
                return await run(self, starting_agent, input, **kwargs)
            with chat.conversation.activated():
                result = await run(self, starting_agent, input, **{**kwargs, "hooks": chat})
        except BaseException as error:
            if chat:
                chat.fail(error)
            raise
        finally:
            _chat.reset(token)
        await chat.end(result)
        return result

    @functools.wraps(run_streamed)
    def followed_stream(
        self: AgentRunner,
        starting_agent: Agent[Any],
        input: Any,  # noqa: A002
        **kwargs: Any,
    ) -> RunResultStreaming:
        chat = _start(input, kwargs)
        token = _chat.set(chat)
        try:
            if not chat:
                return run_streamed(self, starting_agent, input, **kwargs)
            with chat.conversation.activated():
                result = run_streamed(self, starting_agent, input, **{**kwargs, "hooks": chat})
        except BaseException as error:
            if chat:
                chat.fail(error)
            raise
        finally:
            _chat.reset(token)
        vars(result)["stream_events"] = functools.partial(chat.follow, result)
        return result

    AgentRunner.run = followed_run  # type: ignore[method-assign]
    AgentRunner.run_streamed = followed_stream  # type: ignore[method-assign]


@functools.cache
def _instrument_models() -> None:
    """Put the sidecar's triage in front of the models of a run whose watch allows it to act."""
    loop: Any = run_loop
    get_model = loop.get_model

    @functools.wraps(get_model)
    def triaged_model(agent: Agent[Any], config: RunConfig) -> Any:
        model, chat = get_model(agent, config), _chat.get()
        if chat and (watch := chat.conversation.watch) and watch.acts and len(agent.handoffs) > 1:
            return TriagedModel(model, chat.conversation, agent, config, stored=chat.stored)
        return model

    loop.get_model = triaged_model


def _start(given: Any, arguments: Mapping[str, Any]) -> "_Chat | None":
    if isinstance(arguments.get("hooks"), RunHooksBase | None):  # else the SDK refuses the run
        with never_raises():
            return _Chat(given, arguments)
    return None


def _session_in(arguments: Mapping[str, Any]) -> str | None:
    """Return the name that the SDK has for the conversation, if it has one."""
    config = arguments.get("run_config")
    group = (
        config.get("group_id") if isinstance(config, dict) else getattr(config, "group_id", None)
    )
    stored = getattr(arguments.get("session"), "session_id", None)
    return stored or arguments.get("conversation_id") or group


def _paused_at(interruptions: Sequence[Any]) -> _sessions.Key:
    return _sessions.Key(("approval", *(item.call_id for item in interruptions)))


class _Chat(_Hooks):
    """One run, told to its conversation. It calls the hooks that the run already had."""

    def __init__(self, given: Any, arguments: Mapping[str, Any]) -> None:
        self._hooks: _Hooks = arguments.get("hooks") or RunHooksBase()
        # Whether the provider keeps the history. A resumed run's state may say so.
        self.stored = isinstance(given, RunState) or any(map(arguments.get, _STORED_HISTORY))
        key = None
        if isinstance(given, RunState):
            given, key = [], _paused_at(given.get_interruptions())
        elif previous := arguments.get("previous_response_id"):
            key = _sessions.Key(("response", previous))
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        self._history = transcript_of(item for item in items if isinstance(item, Mapping))
        self.conversation = _sessions.start_from(
            list(self._history), _watch._settings, session=_session_in(arguments), key=key
        )
        self._job: Job | None = None
        # Whether the handoff that is under way has gone through a pool.
        self._routed = False
        # What the model wrote in its last reply. It counts as coming after that reply's calls.
        self._said = ""

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_hooks"), name)

    async def route(self, router: Router, sender: Agent[Any], proposed: str) -> str | None:
        await self._hand_off(router.names)
        self._follow(sender, proposed)
        self._routed = True
        ask = Ask(router, self.conversation.request, sender.name, proposed, [sender.name])
        return await self.conversation.route_async(ask)

    def _follow(self, sender: Agent[Any], to: str) -> None:
        if self.conversation.watch:
            # A handoff that a function enables may have been out of reach this time.
            offered = (e for e in sender.handoffs if getattr(e, "is_enabled", True) is True)
            self.conversation.triage.follow(to, [specialist(entry) for entry in offered])

    async def follow(self, result: RunResultStreaming) -> AsyncIterator[Any]:
        """Stand in for `stream_events`, the only place where a streamed run's errors show."""
        events: Any = type(result).stream_events(result)
        try:
            async with aclosing(events):
                async for event in events:
                    yield event
        except BaseException as error:
            self.fail(error)
            raise
        await self.end(result)

    def fail(self, error: BaseException) -> None:
        job = self._job
        if job and job.open and isinstance(error, InputGuardrailTripwireTriggered):
            job.cancel()  # the request was at fault
        self.conversation.end(error)

    async def end(self, result: RunResult | RunResultStreaming) -> None:
        if not self.conversation.running:
            return
        with never_raises():
            self._note_words()
            self.conversation.end(interrupted=result.final_output is None)
            await self.conversation.floor.judge_async()
            if result.interruptions:
                _sessions.keep(self.conversation, _paused_at(result.interruptions))
                return
            _sessions.keep(self.conversation, _sessions.key_of(self._history))
            if response := result.last_response_id:
                _sessions.keep(self.conversation, _sessions.Key(("response", response)))

    async def _job_of(self, agent: Agent[Any]) -> Job:
        """Return the job of the agent that is running. A resumed run may begin at any hook."""
        if not self._job:
            if router := vars(agent).get("_cadmas_router"):
                await self.conversation.recall_async(router)
            self._job = self.conversation.begin(agent.name)
        return self._job

    def _note_words(self) -> None:
        if self._job:
            self._job.said(self._said)
        self._said = ""

    async def _hand_off(self, to: Sequence[str] = ()) -> None:
        self._note_words()
        if self._job and self._job.busy:
            self.conversation.floor.handed_off(self._job, to)
            await self.conversation.floor.judge_async()

    async def on_llm_start(
        self,
        context: RunContextWrapper[Any],
        agent: Agent[Any],
        system_prompt: str | None,
        input_items: list[TResponseInputItem],
    ) -> None:
        with never_raises():
            if self.conversation.shared and not self._job:  # a Session's history shows only here
                items: Any = input_items
                self.conversation.history = transcript_of(items)
            self._said = ""  # words beside a tool call only announce it
            (await self._job_of(agent)).start()
        await self._hooks.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        with never_raises():
            job = await self._job_of(agent)
            job.used(response.usage.input_tokens, response.usage.output_tokens)
            for item in response.output:
                if item.type in _HOSTED_CALLS:
                    job.called(item.type)
            self._said = text_of([ItemHelpers.extract_text(item) for item in response.output])
            if self._said:
                self._history.append({"role": "assistant", "name": "", "content": self._said})
        await self._hooks.on_llm_end(context, agent, response)

    async def on_tool_start(
        self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool
    ) -> None:
        with never_raises():
            (await self._job_of(agent)).start()
        await self._hooks.on_tool_start(context, agent, tool)

    async def on_tool_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool, result: object
    ) -> None:
        with never_raises():
            output = text_of(str(result))
            job = await self._job_of(agent)
            job.called(tool.name, getattr(context, "tool_arguments", ""), output)
            call = getattr(context, "tool_call_id", "")
            self._history.append({"role": "tool", "name": "", "content": output, "call": call})
        await self._hooks.on_tool_end(context, agent, tool, result)

    async def on_handoff(
        self, context: RunContextWrapper[Any], from_agent: Agent[Any], to_agent: Agent[Any]
    ) -> None:
        with never_raises():
            await self._job_of(from_agent)
            await self._hand_off()
            if not self._routed:
                self._follow(from_agent, to_agent.name)
            self._job, self._routed = self.conversation.begin(to_agent.name), False
        await self._hooks.on_handoff(context=context, from_agent=from_agent, to_agent=to_agent)

    async def on_agent_start(self, context: AgentHookContext[Any], agent: Agent[Any]) -> None:
        await self._hooks.on_agent_start(context, agent)

    async def on_agent_end(
        self, context: AgentHookContext[Any], agent: Agent[Any], output: Any
    ) -> None:
        with never_raises():
            if not isinstance(output, str):  # a typed output is a result, whatever it says
                text = to_json(output, fallback=str).decode()
                self._said = ""
                (await self._job_of(agent)).gave(text_of(text))
            elif output != self._said:  # a tool's output is the run's
                self._said = ""
                (await self._job_of(agent)).gave(text_of(output))
        await self._hooks.on_agent_end(context, agent, output)
