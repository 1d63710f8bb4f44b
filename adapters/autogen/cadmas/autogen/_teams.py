"""Follows the runs of teams that are watched, or that have a pool.

A team shows a selector or an agent neither the other turns, nor errors, nor the end of a
run. So this wraps a few methods of BaseGroupChat, which leave every other team alone.
"""

import functools
import warnings
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, TypeVar

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.base import ChatAgent, TaskResult
from autogen_agentchat.messages import BaseChatMessage
from autogen_agentchat.teams import BaseGroupChat, GraphFlow, RoundRobinGroupChat, Swarm
from autogen_core import CancellationToken
from typing_extensions import Unpack

from cadmas import _sessions
from cadmas._conversation import Conversation
from cadmas._options import Settings, WatchOptions, never_raises, warn_once
from cadmas._text import text_of
from cadmas.autogen._chat import Chat, chat_calling, running, selected_in, unwrapped
from cadmas.autogen._front import Front
from cadmas.autogen._messages import Item, text_in
from cadmas.autogen._triage import instrument_selector, tap_model

T = TypeVar("T", bound=BaseGroupChat)

_SESSION_KEY = "cadmas_session"


@dataclass
class _Memory:
    """What is kept with a team between its runs."""

    watch: Settings | None = None
    conversation: Conversation | None = None
    # The session and the messages of the state that it was loaded from.
    session: str | None = None
    history: _sessions.History = ()


def watch(team: T, **options: Unpack[WatchOptions]) -> T:
    """Record the team's runs, and return it. By default it changes nothing in them."""
    if not isinstance(team, BaseGroupChat):
        raise TypeError(f"watch takes a team, such as a Swarm, not {type(team).__name__}")
    _memory(team).watch = Settings(options, WatchOptions)
    instrument()
    instrument_selector()
    return team


def _memory(team: BaseGroupChat) -> _Memory:
    memory: _Memory = vars(team).setdefault("_cadmas", _Memory())
    return memory


def _is_followed(team: BaseGroupChat) -> bool:
    return "_cadmas" in vars(team) or any(
        isinstance(participant, Front) or selected_in(participant)
        for participant in team._participants
    )


@functools.cache
def instrument() -> None:
    """Wrap the methods of every team. Only a team that is followed notices."""
    base: Any = BaseGroupChat
    run_stream, reset, dump = base.run_stream, base.reset, base.dump_component
    save_state, load_state = base.save_state, base.load_state

    @functools.wraps(run_stream)
    def followed_stream(self: BaseGroupChat, **arguments: Any) -> AsyncGenerator[Any, None]:
        stream: AsyncGenerator[Any, None] = run_stream(self, **arguments)
        if _is_followed(self):
            stream = _follow(self, arguments.get("task"), stream)
        if (outer := chat_calling(self.name)) and outer.participants[self.name] is self:
            stream = outer.participate(self, arguments.get("task") or (), stream)
        return stream

    @functools.wraps(reset)
    async def followed_reset(self: BaseGroupChat) -> None:
        await reset(self)
        if _is_followed(self):
            vars(self)["_cadmas"] = _Memory(_memory(self).watch)

    @functools.wraps(save_state)
    async def followed_save(self: BaseGroupChat) -> Mapping[str, Any]:
        state: Mapping[str, Any] = await save_state(self)
        memory = vars(self).get("_cadmas") or _Memory()
        session = memory.conversation.session if memory.conversation else memory.session
        return {**state, _SESSION_KEY: session} if session else state

    @functools.wraps(load_state)
    async def followed_load(self: BaseGroupChat, state: Mapping[str, Any]) -> None:
        await load_state(self, state)
        if _is_followed(self):
            with never_raises():
                session, history = state.get(_SESSION_KEY), _history_in(self, state)
                vars(self)["_cadmas"] = _Memory(_memory(self).watch, None, session, history)

    @functools.wraps(dump)
    def followed_dump(self: BaseGroupChat) -> Any:
        if _is_followed(self):
            message = (
                f"the dump of {self.name} holds neither routing nor watch. "
                "Add them in code after loading it."
            )
            warn_once(message)
            warnings.warn(f"Cadmas: {message}", stacklevel=2)
        return dump(self)

    base.run_stream, base.reset, base.dump_component = (
        followed_stream,
        followed_reset,
        followed_dump,
    )
    base.save_state, base.load_state = followed_save, followed_load


def _history_in(team: BaseGroupChat, state: Mapping[str, Any]) -> _sessions.History:
    agents = set(team._participant_names)
    thread = state["agent_states"][team._group_chat_manager_name].get("message_thread", ())
    said = ((message["source"], text_of(message.get("content"))) for message in thread)
    return [
        {"role": "assistant" if source in agents else "user", "name": source, "content": text}
        for source, text in said
        if text
    ]


async def _follow(
    team: BaseGroupChat, task: Any, stream: AsyncGenerator[Any, None]
) -> AsyncGenerator[Any, None]:
    chat = None
    if not team._is_running:  # else the stream raises
        with never_raises():
            chat = _start(team, task)
    async with aclosing(stream):
        if not chat:
            async for item in stream:
                yield item
            return
        conversation = chat.conversation
        running[team._team_id] = chat
        try:
            while True:
                with conversation.activated():  # not across the yield, where the caller's code runs
                    item = await anext(stream, None)
                if item is None:
                    return
                if isinstance(item, TaskResult):
                    # In a Swarm, an agent that has called a tool was about to speak again.
                    conversation.end(
                        interrupted=chat.by_handoffs and conversation.floor.after_tool()
                    )
                    await conversation.floor.judge_async()
                yield item
        except BaseException as error:
            conversation.end(error)
            raise
        finally:
            running.pop(team._team_id, None)


def _start(team: BaseGroupChat, task: Any) -> Chat:
    memory = _memory(team)
    messages = task if isinstance(task, list) else [task]
    said = text_of(task) if isinstance(task, str) else text_in(filter(None, messages))
    asked = [{"role": "user", "name": "user", "content": said}] if task else []
    memory.conversation = conversation = _sessions.start(
        memory.watch,
        session=memory.session,
        own=memory.conversation,
        history=[*memory.history, *asked],
    )
    if task:
        conversation.user_said(said)
    by_handoffs = isinstance(team, Swarm)
    chooses = not (by_handoffs or isinstance(team, RoundRobinGroupChat | GraphFlow))
    chooser = team._group_chat_manager_name if chooses else None
    chat = Chat(conversation, team._participants, by_handoffs=by_handoffs, chooser=chooser)
    for participant in team._participants:
        if isinstance(participant, Front):
            participant.join(chat)
        if isinstance(participant, ChatAgent):
            _tap(participant)
        agent = unwrapped(participant)
        if memory.watch and memory.watch.acts and isinstance(agent, AssistantAgent):
            tap_model(agent)
    return chat


def _tap(agent: ChatAgent) -> None:
    """Pass the turns that a followed team asks of an agent through that team's Chat."""
    if "_cadmas_tapped" in vars(agent):
        return
    own = agent.on_messages_stream

    def on_messages_stream(
        messages: Sequence[BaseChatMessage], cancellation_token: CancellationToken
    ) -> AsyncGenerator[Item, None]:
        stream = own(messages, cancellation_token)
        chat = chat_calling(agent.name)
        if chat and chat.participants[agent.name] is agent:
            return chat.participate(agent, messages, stream)
        return stream

    vars(agent).update(_cadmas_tapped=True, on_messages_stream=on_messages_stream)
