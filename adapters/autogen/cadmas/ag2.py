"""Learned routing for AG2 classic, the `autogen` package."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from autogen import Agent, ConversableAgent, GroupChat, GroupChatManager, UserProxyAgent
from autogen.agentchat.eligibility_policy import SelectionContext
from typing_extensions import Unpack

from cadmas._router import Member, Options, Router
from cadmas._run import Run
from cadmas._text import text_of
from cadmas._turn import Turn

__all__ = ["Run", "selector"]

_Method = Callable[[Agent, GroupChat], Agent | str | None]


@dataclass(frozen=True)
class _Job:
    turn: Turn
    router: Router
    # The message that the turn answers.
    cue: object


# A chat selects and replies in one thread or task, so this keeps chats apart.
_job: ContextVar[_Job | None] = ContextVar("cadmas_ag2_job", default=None)


def selector(
    agents: Sequence[ConversableAgent],
    *,
    after: str | Collection[str] = (),
    existing: str | _Method = "auto",
    **options: Unpack[Options],
) -> _Method:
    """Return a speaker_selection_method that picks among `agents` when it is their turn.

    It is their turn when the chat's `existing` method is a function that returns
    one of them, or when it would leave the choice to AG2 and the last speaker's
    name is in `after`. Every other turn is left as it was.
    """
    if not after and isinstance(existing, str):
        raise ValueError('say when it is this pool\'s turn: after="user", or existing=your_func')
    cues = {after} if isinstance(after, str) else set(after)
    router = Router([_member(agent) for agent in agents], options)
    pool = {agent.name: agent for agent in agents}
    for agent in agents:
        if not isinstance(getattr(agent.generate_reply, "__self__", None), _Watch):
            _Watch(agent)

    def select(last_speaker: Agent, groupchat: GroupChat) -> Agent | str | None:
        choice = existing if isinstance(existing, str) else existing(last_speaker, groupchat)
        messages = groupchat.messages
        busy = _at_work(router, messages)
        if choice is None or choice == "manual" or not messages or _calls_tool(messages[-1]):
            return choice
        proposed = None if isinstance(choice, str) else choice.name
        if not (proposed in pool if proposed else last_speaker.name in cues):
            return choice
        if messages[-1].get("tool_responses") or messages[-1].get("role") == "function":
            return pool[busy] if busy else choice  # a result goes to the agent that asked for it
        news = list(takewhile(lambda m: m.get("name") not in pool, reversed(messages)))
        turn = router.open(
            text_of([m["content"] for m in news[::-1] or messages[-1:] if not _calls_tool(m)]),
            sender=last_speaker.name,
            proposed=proposed,
            barred=[a.name for a in agents if not _may_follow(a, last_speaker, groupchat)],
        )
        _job.set(_Job(turn, router, messages[-1]))
        return pool.get(turn.decision.agent or "", choice)

    return select


def _at_work(router: Router, messages: Sequence[object]) -> str | None:
    """Return the agent that is still in its routed turn, and forget a turn that is over."""
    job = _job.get()
    if job is None or job.router is not router:
        return None
    if job.turn.running and any(message is job.cue for message in messages):
        return job.turn.agent
    if job.turn.agent is None:  # the turn went to someone outside the pool
        job.turn.close(status="cancelled")
    _job.set(None)
    return None


def _member(agent: ConversableAgent) -> Member:
    entries = agent.llm_config["config_list"] if agent.llm_config else []
    human = agent.human_input_mode == "ALWAYS" or (
        isinstance(agent, UserProxyAgent) and agent.human_input_mode != "NEVER"
    )
    return Member(agent.name, agent.description, entries[0]["model"] if entries else None, human)


def _calls_tool(message: object) -> bool:
    return isinstance(message, Mapping) and bool(
        message.get("tool_calls") or message.get("function_call")
    )


def _may_follow(agent: Agent, last: Agent, chat: GroupChat) -> bool:
    """Apply the chat's own rules, which AG2 skips for an agent that a function returns."""
    moment = SelectionContext(
        round=len(chat.messages), last_speaker=last.name, participants=tuple(chat.agent_names)
    )
    transitions: Mapping[Any, list[Agent]] = chat.allowed_speaker_transitions_dict
    return agent in transitions.get(last, chat.agents) and all(
        policy.is_eligible(agent, moment) for policy in chat.eligibility_policies
    )


class _Watch:
    """Wraps an agent's replies: a selector sees neither the last turn nor an error."""

    def __init__(self, agent: ConversableAgent) -> None:
        self._agent = agent
        self._reply, self._a_reply = agent.generate_reply, agent.a_generate_reply
        self._begun = self._ended = 0
        vars(agent).update(generate_reply=self.reply, a_generate_reply=self.a_reply)

    def reply(self, *args: Any, **kwargs: Any) -> Any:
        with self._following(kwargs.get("sender")) as turn:
            reply = self._reply(*args, **kwargs)
        if turn and not _calls_tool(reply):
            turn.answered(_answer(reply))
        return reply

    async def a_reply(self, *args: Any, **kwargs: Any) -> Any:
        with self._following(kwargs.get("sender")) as turn:
            reply = await self._a_reply(*args, **kwargs)
        if turn and not _calls_tool(reply):
            await turn.answered_async(_answer(reply))
        return reply

    @contextmanager
    def _following(self, sender: object) -> Iterator[Turn | None]:
        job = self._claim() if isinstance(sender, GroupChatManager) else None
        alone, begun, before = self._begun == self._ended, self._begun + 1, self._usage()
        self._begun = begun
        try:
            yield job.turn if job else None
        except BaseException as error:
            if job:
                job.turn.failed(error)
            raise
        finally:
            self._ended += 1
        # AG2 keeps one total for an agent, so overlapping replies have no cost of their own.
        if job and alone and self._begun == begun:
            used = {key: total - before[key] for key, total in self._usage().items()}
            if "prices" in job.router.options:
                job.turn.used(int(used["prompt_tokens"]), int(used["completion_tokens"]))
            else:
                job.turn.spent(used["cost"])

    def _claim(self) -> _Job | None:
        job, name = _job.get(), self._agent.name
        if job is None or job.turn.closed or name not in job.router.names:
            return None
        if job.turn.agent is None:
            job.turn.start(name)
        return job if job.turn.running and job.turn.agent == name else None

    def _usage(self) -> dict[str, float]:
        summary: Mapping[str, object] = self._agent.get_actual_usage() or {}
        models = [usage for usage in summary.values() if isinstance(usage, Mapping)]
        keys = ("cost", "prompt_tokens", "completion_tokens")
        return {key: sum(usage[key] for usage in models) for key in keys}


def _answer(reply: object) -> str:
    return text_of(reply.get("content") if isinstance(reply, Mapping) else reply)
