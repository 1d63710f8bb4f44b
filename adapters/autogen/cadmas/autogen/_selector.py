"""A selector_func for SelectorGroupChat."""

import inspect
from collections.abc import Awaitable, Callable, Collection, Sequence
from itertools import takewhile

from autogen_agentchat.base import ChatAgent
from autogen_agentchat.messages import BaseChatMessage
from typing_extensions import Unpack

from cadmas._async import off_loop
from cadmas._router import Options, Router
from cadmas.autogen._messages import Message, member, text_in
from cadmas.autogen._watch import Job, offer


def selector(
    agents: Sequence[ChatAgent],
    *,
    after: str | Collection[str] = (),
    existing: Callable[[Sequence[Message]], str | Awaitable[str | None] | None] | None = None,
    **options: Unpack[Options],
) -> Callable[[Sequence[Message]], Awaitable[str | None]]:
    """Return a selector_func that picks among `agents` when it is their turn.

    It is their turn when the team's `existing` selector_func names one of them,
    or when that names nobody and the last speaker is in `after` ("user" for the
    task itself). Every other turn is left as it was.
    """
    if not after and existing is None:
        raise ValueError('say when it is this pool\'s turn: after="user", or existing=your_func')
    cues = {after} if isinstance(after, str) else set(after)
    router = Router([member(agent) for agent in agents], options)

    async def select(thread: Sequence[Message]) -> str | None:
        choice = existing(thread) if existing else None
        proposed = await choice if inspect.isawaitable(choice) else choice
        last = thread[-1] if thread else None
        if not isinstance(last, BaseChatMessage):  # a tool call in progress
            return proposed
        if not (proposed in router.names if proposed else last.source in cues):
            return proposed
        news = list(takewhile(lambda m: m.source not in router.names, reversed(thread)))
        turn = await off_loop(
            router.open,
            text_in(reversed(news)) or text_in([last]),
            sender=last.source,
            proposed=proposed,
            chat=thread[0].id,
            barred=[last.source],  # a name from here bypasses allow_repeated_speaker
        )
        offer(Job(turn, router.names), last, agents)
        return turn.decision.agent

    return select
