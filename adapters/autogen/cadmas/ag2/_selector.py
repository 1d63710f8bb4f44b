"""A speaker_selection_method for GroupChat."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import takewhile
from typing import Any

from autogen import Agent, ConversableAgent, GroupChat
from autogen.agentchat.eligibility_policy import SelectionContext
from typing_extensions import Unpack

from cadmas._coroutines import block_on
from cadmas._errors import never_raises
from cadmas._options import Options
from cadmas._recorder import route_alone
from cadmas._router import Member, Router
from cadmas._text import text_of
from cadmas.ag2._chats import PATCHES, run_of
from cadmas.ag2._messages import calls_in, is_human, is_tool_result, model_of
from cadmas.ag2._run import ChatRun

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
    routes = PATCHES.apply()

    def select(last_speaker: Agent, groupchat: GroupChat) -> Agent | str | None:
        choice = existing if isinstance(existing, str) else existing(last_speaker, groupchat)
        messages, run = groupchat.messages, run_of(groupchat)
        if choice in (None, "manual") or not (routes and messages) or calls_in(messages[-1]):
            return choice
        proposed = choice.name if isinstance(choice, Agent) else None
        if proposed and proposed not in pool:
            return choice
        cued = bool(proposed) or last_speaker.name in cues
        held = run.recorder.jobs.held(router) if run else None
        if is_tool_result(messages[-1]) and cued:  # it goes to the agent that asked for it
            binds = held and (held.live or not held.decision.id)
            return pool.get(held.agent or "", choice) if held and binds else choice
        news = list(takewhile(lambda m: m.get("name") not in pool, reversed(messages)))
        text = text_of([m.get("content") for m in news[::-1] or messages[-1:] if not calls_in(m)])

        async def route(named: str | None) -> Agent | None:
            if named and named not in pool:
                return None
            ask = run.recorder.route if run else route_alone
            with never_raises("a turn was not routed"):
                barred = [a.name for a in agents if not _may_follow(a, last_speaker, groupchat)]
                chosen = await ask(
                    router, text, proposed=named, sender=last_speaker.name, barred=barred
                )
                return pool.get(chosen or "")
            return None

        if proposed or (cued and not (run and _others_may_speak(run, choice, last_speaker, pool))):
            return block_on(route(proposed)) or choice
        if run and (cued or held):  # a member in the middle of a job goes on with it
            run.waiting.append(route)
        return choice

    return select


def _others_may_speak(run: ChatRun, method: object, last: Agent, pool: Collection[str]) -> bool:
    """Say whether AG2, left to itself, could give the turn to an agent outside the pool."""
    if not run.manager or (method == "auto" and not run.manager.llm_config):
        return False
    others = (agent for name, agent in run.agents.items() if name not in pool and agent is not last)
    return any(_may_follow(agent, last, run.manager.groupchat) for agent in others)


def _member(agent: ConversableAgent) -> Member:
    if not isinstance(agent, ConversableAgent):
        raise TypeError(f"a pool's members must be ConversableAgents, not {type(agent).__name__}")
    return Member(agent.name, agent.description, model_of(agent), is_human(agent))


def _may_follow(agent: Agent, last: Agent, chat: GroupChat) -> bool:
    """Apply the chat's own rules, which AG2 skips for an agent that a function returns."""
    moment = SelectionContext(
        round=len(chat.messages), last_speaker=last.name, participants=tuple(chat.agent_names)
    )
    transitions: Mapping[Any, list[Agent]] = chat.allowed_speaker_transitions_dict
    return agent in transitions.get(last, chat.agents) and all(
        policy.is_eligible(agent, moment) for policy in chat.eligibility_policies
    )
