"""A selector_func for SelectorGroupChat."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from autogen_agentchat.base import ChatAgent
from autogen_agentchat.messages import BaseChatMessage
from autogen_agentchat.teams._group_chat._selector_group_chat import SelectorGroupChatManager
from typing_extensions import Unpack

from cadmas._async import off_loop
from cadmas._conversation import Ask, Conversation
from cadmas._options import Options, never_raises
from cadmas._router import Router
from cadmas._sessions import route_alone
from cadmas.autogen._chat import handler, running, selected_in
from cadmas.autogen._messages import Message, member, text_in
from cadmas.autogen._teams import instrument


@dataclass
class _Selection:
    """One choice of a speaker. Pools that need the selector model's choice first wait in it."""

    waiting: list[Callable[[str], Awaitable[str | None]]] = field(default_factory=list)
    # Whether the model failed to name a speaker, so that the team fell back on any.
    unnamed: bool = False


_selection: ContextVar[_Selection | None] = ContextVar("cadmas_selection", default=None)


def selector(
    agents: Sequence[ChatAgent],
    *,
    after: str | Collection[str] = (),
    existing: Callable[[Sequence[Message]], str | Awaitable[str | None] | None] | None = None,
    **options: Unpack[Options],
) -> Callable[[Sequence[Message]], Awaitable[str | None]]:
    """Return a selector_func that picks among `agents` when it is their turn.

    It is their turn when the team's `existing` selector_func names one of them. Where that
    names nobody and the last speaker is in `after` ("user" for the task itself), it is their
    turn unless the selector's model names somebody else. Every other turn is left as it was.
    """
    if not after and existing is None:
        raise ValueError('say when it is this pool\'s turn: after="user", or existing=your_func')
    cues = {after} if isinstance(after, str) else set(after)
    router = Router([member(agent) for agent in agents], options)
    for agent in agents:
        vars(agent)["_cadmas_routers"] = {**selected_in(agent), router.names: router}
    instrument()
    _instrument_manager()

    async def select(thread: Sequence[Message]) -> str | None:
        choice = existing(thread) if existing else None
        proposed = await choice if inspect.isawaitable(choice) else choice
        last = thread[-1] if thread else None
        if not isinstance(last, BaseChatMessage):  # a tool call in progress
            return proposed
        if proposed and proposed not in router.names:
            return proposed
        called, selection = handler(), _selection.get()
        chat = running.get(called.key) if called else None
        if not (chat and selection):
            cued = proposed or last.source in cues
            return await off_loop(route_alone, _ask(router, thread, proposed)) if cued else None
        conversation = chat.conversation
        outsiders = chat.participants.keys() - {*router.names, last.source}
        if proposed or (last.source in cues and not outsiders):
            return await _route(conversation, _ask(router, thread, proposed))

        async def after_the_model(named: str) -> str | None:
            inside = named in router.names
            if last.source in cues and (inside or selection.unnamed):
                return await _route(conversation, _ask(router, thread, named if inside else None))
            if inside:
                await conversation.recall_async(router)
                if conversation.held(router):  # a member in the middle of a job goes on with it
                    return await _route(conversation, _ask(router, thread, named))
            return None

        selection.waiting.append(after_the_model)
        return None

    return select


def _ask(router: Router, thread: Sequence[Message], proposed: str | None) -> Ask:
    news = list(takewhile(lambda m: m.source not in router.names, reversed(thread)))
    text, sender = text_in(reversed(news)) or text_in(thread[-1:]), thread[-1].source
    # A name from a selector_func bypasses allow_repeated_speaker, so the sender is barred.
    return Ask(router, text, sender, proposed, [sender])


async def _route(conversation: Conversation, ask: Ask) -> str | None:
    with never_raises("a turn was not routed"):
        return await conversation.route_async(ask) or ask.proposed
    return ask.proposed


@functools.cache
def _instrument_manager() -> None:
    """Show the pools whom the model chose, which a selector_func runs too early to see."""
    manager: Any = SelectorGroupChatManager
    select_speaker, mentioned_agents = manager.select_speaker, manager._mentioned_agents

    @functools.wraps(select_speaker)
    async def select_then_route(self: Any, thread: Sequence[Message]) -> Any:
        token = _selection.set(selection := _Selection())
        try:
            speakers = await select_speaker(self, thread)
        finally:
            _selection.reset(token)
        for pool in selection.waiting:
            if chosen := await pool(speakers if isinstance(speakers, str) else speakers[0]):
                self._previous_speaker = chosen
                return [chosen]
        return speakers

    @functools.wraps(mentioned_agents)
    def noted_mentions(self: Any, *arguments: Any) -> Any:
        mentions = mentioned_agents(self, *arguments)
        if selection := _selection.get():
            selection.unnamed = not mentions
        return mentions

    manager.select_speaker, manager._mentioned_agents = select_then_route, noted_mentions
