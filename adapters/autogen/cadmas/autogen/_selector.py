"""A selector_func for SelectorGroupChat."""

import inspect
from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import partial
from itertools import takewhile

from autogen_agentchat.base import ChatAgent
from autogen_agentchat.messages import BaseChatMessage
from typing_extensions import Unpack

from cadmas._options import Options
from cadmas._recorder import route_alone
from cadmas.autogen._agents import router_for
from cadmas.autogen._choices import selection
from cadmas.autogen._messages import Message, text_in
from cadmas.autogen._run import handled_run
from cadmas.autogen._teams import PATCHES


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
    router, routes = router_for(agents, options), PATCHES.apply()
    for agent in agents:
        vars(agent)["_cadmas_router"] = router

    async def select(thread: Sequence[Message]) -> str | None:
        choice = existing(thread) if existing else None
        proposed = await choice if inspect.isawaitable(choice) else choice
        # A tool call in progress, and a turn for anybody else, stay as they are.
        if not (routes and thread and isinstance(thread[-1], BaseChatMessage)):
            return proposed
        if proposed and proposed not in router.names:
            return proposed
        news = list(takewhile(lambda m: m.source not in router.names, reversed(thread)))
        text, sender = text_in(reversed(news)) or text_in(thread[-1:]), thread[-1].source
        run, begun, cued = handled_run(), selection.get(), sender in cues
        if not (run and begun):
            alone = partial(route_alone, router, text, proposed, sender=sender, barred=[sender])
            return await alone() if proposed or cued else None
        if proposed or (cued and not run.participants.keys() - {*router.names, sender}):
            return await run.route(router, text, sender, proposed)

        async def after_the_model(named: str) -> str | None:
            inside = named if named in router.names else None
            if inside and not cued:
                await run.recorder.jobs.recall(router)
            # A member in the middle of a job goes on with it.
            held = inside and run.recorder.jobs.held(router)
            if held or (cued and (inside or begun.unnamed)):
                return await run.route(router, text, sender, inside)
            return None

        begun.waiting.append(after_the_model)
        return None

    return select
