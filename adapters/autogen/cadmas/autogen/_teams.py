"""Follows the runs of teams and agents that are watched or have a pool, and of those inside them.

A team shows a selector or an agent neither the other turns, nor errors, nor the end of a
run. So this wraps a few methods, which leave every other team and agent alone.
"""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, TypeVar

from autogen_agentchat.agents import AssistantAgent, BaseChatAgent
from autogen_agentchat.base import ChatAgent, Response, TaskResult
from autogen_agentchat.messages import BaseChatMessage, TextMessage
from autogen_agentchat.teams import (
    BaseGroupChat,
    GraphFlow,
    MagenticOneGroupChat,
    RoundRobinGroupChat,
    Swarm,
)
from autogen_core import CancellationToken
from typing_extensions import Unpack

from cadmas._conversations import Conversation
from cadmas._coroutines import within
from cadmas._errors import never_raises, warn_once
from cadmas._options import Settings, WatchOptions
from cadmas._patches import Patches
from cadmas._pool_job import History
from cadmas._recorder import Recorder, current, current_turn, start
from cadmas._text import text_of
from cadmas.autogen import _choices
from cadmas.autogen._agents import router_of, unwrapped
from cadmas.autogen._run import Order, Stream, TeamRun, handled_run, running

T = TypeVar("T", bound=BaseGroupChat | BaseChatAgent)

_SESSION_KEY = "cadmas_session"
_ORDERS: dict[type, Order] = {
    Swarm: "handoffs",
    RoundRobinGroupChat: "fixed",
    GraphFlow: "fixed",
    MagenticOneGroupChat: "tasks",
    BaseGroupChat: "selection",
}


@dataclass
class Memory:
    """What is kept with a team or an agent between its runs."""

    watch: Settings | None = None
    conversation: Conversation | None = None
    # The session and the messages of the state that it was loaded from.
    loaded: str | None = None
    history: History = ()

    @property
    def session(self) -> str | None:
        return self.conversation.session if self.conversation else self.loaded

    def start(self, task: Sequence[BaseChatMessage]) -> Recorder:
        asked = [{"role": "user", "name": "user", "content": text_of(m.to_text())} for m in task]
        history = [*self.history, *asked]
        recorder = start(self.watch, session=self.loaded, own=self.conversation, history=history)
        self.conversation = recorder.conversation
        return recorder

    def reset(self, session: str | None = None, history: History = ()) -> None:
        self.conversation, self.loaded, self.history = None, session, history


def memory_of(owner: object) -> Memory:
    memory: Memory = vars(owner).setdefault("_cadmas", Memory())
    return memory


def watch(team: T, **options: Unpack[WatchOptions]) -> T:
    """Record the runs of a team or of a lone agent, and return it."""
    if not isinstance(team, BaseGroupChat | BaseChatAgent):
        raise TypeError(f"watch takes a team or an agent, not {type(team).__name__}")
    settings = Settings(options, WatchOptions)
    if PATCHES.apply():
        memory_of(team).watch = settings
        if isinstance(team, BaseChatAgent):
            tap(team)
    return team


def _is_routed_or_watched(team: BaseGroupChat) -> bool:
    return bool(memory_of(team).watch) or any(map(router_of, team._participants))


def _is_called() -> bool:
    """Say whether a run that starts now is part of a watched one, and not a selector's helper."""
    recorder = current()
    return bool(recorder and recorder.watch and not _choices.selection.get())


def _run_stream(own: Any, team: BaseGroupChat, **arguments: Any) -> Stream:
    task, stream = arguments.get("task") or [], own(team, **arguments)
    task = TextMessage(source="user", content=task) if isinstance(task, str) else task
    messages = task if isinstance(task, list) else [task]
    stream = _follow(team, messages, stream)
    if outer := handled_run(team):
        return outer.speak(team, messages, CancellationToken(), stream)
    return stream


async def _follow(team: BaseGroupChat, task: Sequence[BaseChatMessage], stream: Stream) -> Stream:
    run = None
    with never_raises():
        if (_is_routed_or_watched(team) or _is_called()) and not team._is_running:  # else it raises
            run = running[team._team_id] = _start(team, task)
            stream = run.until_its_end(within(run.recorder.active, stream), TaskResult)
    try:
        async with aclosing(stream):
            async for item in stream:
                yield item
    finally:
        if run and running.get(team._team_id) is run:
            del running[team._team_id]


def _start(team: BaseGroupChat, task: Sequence[BaseChatMessage]) -> TeamRun:
    order = next(order for kind, order in _ORDERS.items() if isinstance(team, kind))
    recorder = memory_of(team).start(task)
    run = TeamRun(recorder, team._participants, order, team._group_chat_manager_name)
    run.hear(task)
    if recorder.nested and (tool := vars(team).get("_cadmas_tool")):
        recorder.turn(tool).stop()
    for participant in team._participants:
        if isinstance(participant, ChatAgent):
            tap(participant)
        if recorder.acts:
            _choices.tap_model(unwrapped(participant))
    return run


def tap(agent: ChatAgent) -> None:
    """Pass an agent's turns through the run that asks for them, or else through one of their own."""
    if "_cadmas_tapped" in vars(agent):
        return
    own, answer, reset = agent.on_messages_stream, agent.on_messages, agent.on_reset
    # An agent of the program's own may have only `on_messages`, which `run` calls directly.
    streams = type(agent).on_messages_stream is not BaseChatAgent.on_messages_stream

    async def answered(messages: Sequence[BaseChatMessage], token: CancellationToken) -> Stream:
        response = await answer(messages, token)
        for item in (*(response.inner_messages or ()), response):
            yield item

    def on_messages_stream(messages: Sequence[BaseChatMessage], cancellation_token: Any) -> Stream:
        stream = (own if streams else answered)(messages, cancellation_token)
        turn = current_turn()
        if run := handled_run(agent):
            return run.speak(agent, messages, cancellation_token, stream)
        is_pool, has_turn = hasattr(agent, "_cadmas_take_turn"), turn and turn.agent == agent.name
        if is_pool or ((memory_of(agent).watch or _is_called()) and not has_turn):
            return _run_alone(agent, messages, cancellation_token, stream)
        return stream

    async def on_messages(messages: Sequence[BaseChatMessage], cancellation_token: Any) -> Response:
        return await response_of(on_messages_stream(messages, cancellation_token))

    async def on_reset(cancellation_token: CancellationToken) -> None:
        memory_of(agent).reset()
        await reset(cancellation_token)

    vars(agent).update(
        _cadmas_tapped=True, on_messages_stream=on_messages_stream, on_reset=on_reset
    )
    if not streams:
        vars(agent)["on_messages"] = on_messages


async def response_of(stream: Stream) -> Response:
    items = [item async for item in stream]
    if not (items and isinstance(items[-1], Response)):
        raise RuntimeError("an agent gave no final response")
    return items[-1]


async def _run_alone(
    agent: ChatAgent, messages: Sequence[BaseChatMessage], token: CancellationToken, own: Stream
) -> Stream:
    stream = own
    with never_raises():
        run = TeamRun(memory_of(agent).start(messages), [agent])
        run.hear(messages)
        stream = run.until_its_end(run.speak(agent, messages, token, own), Response)
    async with aclosing(stream):
        async for item in stream:
            yield item


def _tapping(own: Any, agent: AssistantAgent, *given: Any, **arguments: Any) -> Any:
    if _is_called():
        tap(agent)
    return own(agent, *given, **arguments)


async def _reset(own: Any, team: BaseGroupChat) -> None:
    await own(team)
    memory_of(team).reset()


async def _save_state(own: Any, team: BaseGroupChat) -> Mapping[str, Any]:
    state, session = await own(team), memory_of(team).session
    return {**state, _SESSION_KEY: session} if session else state


async def _load_state(own: Any, team: BaseGroupChat, state: Mapping[str, Any]) -> None:
    await own(team, state)
    with never_raises():
        if _is_routed_or_watched(team):
            memory_of(team).reset(state.get(_SESSION_KEY), _history_in(team, state))


def _history_in(team: BaseGroupChat, state: Mapping[str, Any]) -> History:
    agents = {participant.name for participant in team._participants}
    thread = state["agent_states"][team._group_chat_manager_name].get("message_thread", ())
    said = ((message["source"], text_of(message.get("content"))) for message in thread)
    return [
        {"role": "assistant" if source in agents else "user", "name": source, "content": text}
        for source, text in said
        if text
    ]


def _dump_component(own: Any, team: BaseGroupChat) -> Any:
    if _is_routed_or_watched(team):
        message = f"the dump of {team.name} holds neither routing nor watch. Add them in code."
        warn_once(message)
        warnings.warn(f"Cadmas: {message}", stacklevel=3)
    return own(team)


_TEAM = "autogen_agentchat.teams:BaseGroupChat"
_AGENTS = "autogen_agentchat.agents"
_SELECTOR = "autogen_agentchat.teams._group_chat._selector_group_chat:SelectorGroupChatManager"
_ASSISTANT = ("_call_llm", "_handoffs", "_model_client", "_system_messages", "_tools", "_workbench")

PATCHES = Patches(
    "AutoGen",
    wraps={
        f"{_TEAM}.run_stream": _run_stream,
        f"{_TEAM}.reset": _reset,
        f"{_TEAM}.save_state": _save_state,
        f"{_TEAM}.load_state": _load_state,
        f"{_TEAM}.dump_component": _dump_component,
        f"{_AGENTS}:BaseChatAgent.run": _tapping,
        f"{_AGENTS}:BaseChatAgent.run_stream": _tapping,
        f"{_SELECTOR}.select_speaker": _choices.routed_selection,
        f"{_SELECTOR}._select_speaker": _choices.triaged_selection,
        f"{_SELECTOR}._mentioned_agents": _choices.noted_mentions,
    },
    needs=[
        *(f"{_TEAM}.{n}" for n in ("_participants", "_team_id", "_group_chat_manager_name")),
        f"{_TEAM}._is_running",
        f"{_SELECTOR}._previous_speaker",
        *(f"{_AGENTS}:AssistantAgent.{name}" for name in _ASSISTANT),
        f"{_AGENTS}:MessageFilterAgent._wrapped_agent",
        "autogen_agentchat.tools:AgentTool._task_runner",
    ],
)
