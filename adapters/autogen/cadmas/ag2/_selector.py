"""A speaker_selection_method for GroupChat."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import takewhile
from typing import Any

from autogen import Agent, ConversableAgent, GroupChat
from autogen.agentchat.eligibility_policy import SelectionContext
from typing_extensions import Unpack

from cadmas._conversation import Ask
from cadmas._models import Decision
from cadmas._options import Options, never_raises
from cadmas._router import Member, Router
from cadmas._sessions import route_alone
from cadmas._text import text_of
from cadmas.ag2._chat import Chat, calls_in, current_chat, instrument, is_human, is_tool_result

_Method = Callable[[Agent, GroupChat], Agent | str | None]


def selector(
    agents: Sequence[ConversableAgent],
    *,
    after: str | Collection[str] = (),
    existing: str | _Method = "auto",
    **options: Unpack[Options],
) -> _Method:
    """Return a speaker_selection_method that picks among `agents` when it is their turn.

    It is their turn when the chat's `existing` method is a function that returns one of
    them. Where it leaves the choice to AG2 and the last speaker's name is in `after`, it is
    their turn unless AG2 chooses somebody else. Every other turn is left as it was.
    """
    if not after and isinstance(existing, str):
        raise ValueError('say when it is this pool\'s turn: after="user", or existing=your_func')
    cues = {after} if isinstance(after, str) else set(after)
    router = Router([_member(agent) for agent in agents], options)
    pool = {agent.name: agent for agent in agents}
    for agent in agents:
        vars(agent)["_cadmas_router"] = router
    instrument()
    _instrument_selection()

    def select(last_speaker: Agent, groupchat: GroupChat) -> Agent | str | None:
        choice = existing if isinstance(existing, str) else existing(last_speaker, groupchat)
        messages, chat = groupchat.messages, current_chat(groupchat)
        if choice is None or choice == "manual" or not messages or calls_in(messages[-1]):
            return choice
        proposed = None if isinstance(choice, str) else choice.name
        if proposed and proposed not in pool:
            return choice
        cued = bool(proposed) or last_speaker.name in cues
        held = chat and chat.conversation.held(router)
        if is_tool_result(messages[-1]) and cued:  # it goes to the agent that asked for it
            return (
                pool[held.agent]
                if held and held.agent and not _in_shadow(held.decision)
                else choice
            )

        def ask(named: str | None) -> Ask:
            news = list(takewhile(lambda m: m.get("name") not in pool, reversed(messages)))
            said = [m["content"] for m in news[::-1] or messages[-1:] if not calls_in(m)]
            barred = [a.name for a in agents if not _may_follow(a, last_speaker, groupchat)]
            return Ask(router, text_of(said), last_speaker.name, named, barred)

        if not chat:
            return pool.get(route_alone(ask(proposed)) or "", choice) if cued else choice
        if proposed or (cued and not _others_may_speak(chat, choice, last_speaker, pool)):
            with never_raises("a turn was not routed"):
                return pool.get(chat.conversation.route(ask(proposed)) or "", choice)
        elif cued or held:  # a member in the middle of a job goes on with it
            chat.waiting.append(lambda named: ask(named) if named in pool else None)
        return choice

    return select


def _in_shadow(decision: Decision | None) -> bool:
    return bool(decision and decision.id and not decision.live)


def _others_may_speak(chat: Chat, method: object, last: Agent, pool: Collection[str]) -> bool:
    """Say whether AG2, left to itself, could give the turn to an agent outside the pool."""
    if method == "auto" and not chat.manager.llm_config:
        return False
    groupchat = chat.manager.groupchat
    others = (agent for agent in groupchat.agents if agent.name not in pool and agent is not last)
    return any(_may_follow(agent, last, groupchat) for agent in others)


def _member(agent: ConversableAgent) -> Member:
    if not isinstance(agent, ConversableAgent):
        raise TypeError(f"a pool's members must be ConversableAgents, not {type(agent).__name__}")
    entries = agent.llm_config["config_list"] if agent.llm_config else []
    model = entries[0]["model"] if entries else None
    return Member(agent.name, agent.description, model, is_human(agent))


def _may_follow(agent: Agent, last: Agent, chat: GroupChat) -> bool:
    """Apply the chat's own rules, which AG2 skips for an agent that a function returns."""
    moment = SelectionContext(
        round=len(chat.messages), last_speaker=last.name, participants=tuple(chat.agent_names)
    )
    transitions: Mapping[Any, list[Agent]] = chat.allowed_speaker_transitions_dict
    return agent in transitions.get(last, chat.agents) and all(
        policy.is_eligible(agent, moment) for policy in chat.eligibility_policies
    )


def _waiting_for(groupchat: GroupChat, named: Agent) -> tuple[Chat, Ask] | None:
    """Return the pool that was waiting for AG2's own choice, if that choice is a member."""
    if not (chat := current_chat(groupchat)):
        return None
    waiting, chat.waiting = chat.waiting, []
    return next(((chat, ask) for pool in waiting if (ask := pool(named.name))), None)


@functools.cache
def _instrument_selection() -> None:
    """Show the pools whom AG2 chose, which a selection method runs too early to see."""
    base: Any = GroupChat
    select, a_select = base.select_speaker, base.a_select_speaker

    @functools.wraps(select)
    def select_then_route(self: GroupChat, *args: Any, **kwargs: Any) -> Any:
        named = select(self, *args, **kwargs)
        with never_raises("a turn was not routed"):
            if found := _waiting_for(self, named):
                chat, ask = found
                return self.agent_by_name(chat.conversation.route(ask) or "") or named
        return named

    @functools.wraps(a_select)
    async def a_select_then_route(self: GroupChat, *args: Any, **kwargs: Any) -> Any:
        named = await a_select(self, *args, **kwargs)
        with never_raises("a turn was not routed"):
            if found := _waiting_for(self, named):
                chat, ask = found
                return self.agent_by_name(await chat.conversation.route_async(ask) or "") or named
        return named

    base.select_speaker, base.a_select_speaker = select_then_route, a_select_then_route
