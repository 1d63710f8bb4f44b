"""Lets the sidecar say whose job a request is, as far as `watch(triage=...)` allows.

    skip(specialists, ...)         before a triage call; a name replaces the call
    correct(proposed, specialists) for each handoff or choice of a speaker, before `begin`
    follow(agent, specialists)     in its place, where the choice can no longer be changed

`skip` and `correct` block, but never at the default level. Each has a twin for asyncio.
"""

import secrets
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cadmas._async import off_loop
from cadmas._errors import CadmasError
from cadmas._job import Job
from cadmas._models import Decision, HandoffFields
from cadmas._options import never_raises, warn_once
from cadmas._reply import Reply, classify
from cadmas._router import DESCRIPTION_CHARS, Router

if TYPE_CHECKING:
    from cadmas._conversation import Conversation


@dataclass(frozen=True)
class Specialist:
    """An agent that a triage can hand a request to. A human is none."""

    name: str
    description: str | None = None
    # The pool that takes the requests which are handed to this name.
    pool: Router | None = None
    # Whether only the triage's model can make this handoff, because it takes arguments.
    needs_model: bool = False

    @property
    def human(self) -> bool:
        """Whether it stands for a person in a framework that has no type for one."""
        return "human" in self.name.lower() or self.name.lower() == "user"

    @property
    def label(self) -> str:
        """The name under which triage is learned. A pool has one, whichever member works."""
        if self.pool and self.name in self.pool.names:
            return f"{self.pool.names[0]} (pool)"
        return self.name


Handoffs = Mapping[str, Specialist]
"""An agent's handoffs, by the names of their tools."""


def tool_for(agent: str, handoffs: Handoffs) -> str:
    """Return the tool that hands off to a specialist which the sidecar has chosen."""
    return next(t for t, each in handoffs.items() if each.name == agent and not each.needs_model)


def call_id() -> str:
    """Return an id for a tool call. Nine letters and digits suit the strictest providers."""
    return "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(9))


@dataclass(frozen=True)
class Choice:
    """Where a triage has sent a request, until that specialist begins."""

    specialist: Specialist
    labels: Sequence[str]
    # None if the handoff is yet to be recorded.
    decision: Decision | None


class Triage:
    """The choices among specialists in one conversation."""

    def __init__(self, conversation: "Conversation") -> None:
        self._conversation = conversation
        self._choice: Choice | None = None
        # The turns that `skip` has asked about since the user spoke. A chooser's is None.
        self._asked: set[Job | None] = set()

    def may_skip(self, *, only_hands_off: bool, chooser: str | None = None) -> bool:
        """Say whether `skip` is worth asking about the floor's holder, or about `chooser`.

        `only_hands_off` says that the triage has no other tool and no guardrail.
        """
        watch, holder = self._conversation.watch, self._conversation.floor.holder
        if (
            not (watch and watch.triage == "skip" and self._may_act(chooser))
            or holder in self._asked
        ):
            return False
        if not holder:
            return only_hands_off or chooser in watch.skippable
        if holder.worked or holder.pool:
            return False
        # Any other agent that has only handoffs may be a specialist that would answer itself.
        return (only_hands_off and holder.agent in watch.entries) or holder.agent in watch.skippable

    def skip(self, specialists: Sequence[Specialist], *, chooser: str | None = None) -> str | None:
        """Return the specialist that the sidecar is sure of, if any. Ask `may_skip` first.

        The adapter then makes that handoff as the model would have, and goes on as ever.
        """
        self.drop()
        self._asked.add(self._conversation.floor.holder)
        if len(_labels(specialists)) > 1:
            self._choice = self._ask(None, specialists, chooser)
        return self._choice.specialist.name if self._choice else None

    async def skip_async(
        self, specialists: Sequence[Specialist], *, chooser: str | None = None
    ) -> str | None:
        return await off_loop(self.skip, specialists, chooser=chooser)

    def correct(
        self,
        proposed: str,
        specialists: Sequence[Specialist],
        *,
        chooser: str | None = None,
        said: str = "",
    ) -> str:
        """Return who gets a request that the floor's holder, or `chooser`, gives to `proposed`.

        `said` is what the holder wrote beside the handoff, if its job is yet to be told.
        """
        if target := self._to_correct(proposed, specialists, chooser, said):
            self.drop()
            self._choice = self._ask(target, specialists, chooser)
            proposed = self._choice.specialist.name if self._choice else proposed
        self.follow(proposed, specialists, chooser=chooser)
        return proposed

    async def correct_async(
        self,
        proposed: str,
        specialists: Sequence[Specialist],
        *,
        chooser: str | None = None,
        said: str = "",
    ) -> str:
        if self._to_correct(proposed, specialists, chooser, said):
            return await off_loop(self.correct, proposed, specialists, chooser=chooser, said=said)
        self.follow(proposed, specialists, chooser=chooser)
        return proposed

    def follow(
        self, agent: str, specialists: Sequence[Specialist], *, chooser: str | None = None
    ) -> None:
        """Note a handoff that can no longer be changed."""
        conversation = self._conversation
        target = next((each for each in specialists if each.name == agent), Specialist(agent))
        if self._is_chosen(target):
            return
        self.drop()
        if not (conversation.watch and specialists):
            return
        self._describe(specialists)
        labels, decision = _labels([target, *specialists]), None
        # The choice of a pool is recorded now, since the pool's own decision follows from it.
        if target.pool and len(labels) > 1 and not conversation.held(target.pool):
            fields: HandoffFields = {**self._fields(specialists, chooser), "proposed": target.label}
            with never_raises(), conversation.trace.current():
                task = conversation.watch.task(conversation.request)
                decision = conversation.watch.client.observe(task, **fields)
        self._choice = Choice(target, labels, decision)

    def clear(self) -> None:
        """Start again, for a message from the user."""
        self.drop()
        self._asked.clear()

    def take(self, agent: str) -> Choice | None:
        """Return the choice that led to an agent which now begins, and forget any other."""
        choice = self._choice
        if choice and choice.specialist.name == agent and not choice.specialist.pool:
            self._choice = None
            return choice
        self.drop()
        return None

    def take_for_pool(self, router: Router) -> HandoffFields:
        """Return the fields that tie a pool's decision to the triage's choice of that pool."""
        choice = self._choice
        if not (choice and choice.decision and choice.specialist.pool is router):
            return {}
        self._choice = None
        self._report(choice.decision, cancelled=False)
        return {"from_": choice.specialist.label, "previous": choice.decision.id, "worked": False}

    def drop(self) -> None:
        """Cancel a choice that the run did not follow."""
        choice, self._choice = self._choice, None
        if choice and choice.decision and not choice.decision.resumed:
            self._report(choice.decision, cancelled=True)

    def _report(self, decision: Decision, *, cancelled: bool) -> None:
        if watch := self._conversation.watch:
            with never_raises():
                watch.client.report(decision, status="cancelled" if cancelled else "passed")

    def _is_chosen(self, target: Specialist) -> bool:
        return bool(self._choice and self._choice.specialist.label == target.label)

    def _to_correct(
        self, proposed: str, specialists: Sequence[Specialist], chooser: str | None, said: str
    ) -> Specialist | None:
        """Return the proposed specialist, if the sidecar may overrule that choice."""
        watch, floor = self._conversation.watch, self._conversation.floor
        if not watch or not watch.acts or len(_labels(specialists)) < 2:
            return None
        target = next((each for each in specialists if each.name == proposed), None)
        if not target or target.human or self._is_chosen(target):
            return None
        # A request that is handed back is for the triage to place.
        if proposed in watch.entries or any(job.agent == proposed for job in floor.had_request):
            return None
        # A specialist that has worked hands on the next step, and not the request.
        holder = floor.holder
        if holder and holder.agent not in watch.entries:
            answered = said and classify(said, worked=False) is Reply.RESULT
            if answered or _has_worked(holder):
                return None
        return target if self._may_act(chooser) else None

    def _may_act(self, chooser: str | None) -> bool:
        """Say whether the user's latest message is a request that nobody has begun to serve."""
        conversation = self._conversation
        floor, holder = conversation.floor, conversation.floor.holder
        # Later in a team with a chooser, the question is what comes next and not whose job it is.
        if floor.fixed_order or not conversation.request or bool(holder) == bool(chooser):
            return False
        if any(job.worked for job in floor.had_request if job is not holder):
            return False
        if any(job not in floor.had_request for job in conversation.open_jobs()):
            return False
        return len(floor.had_request) > 1 or not self._may_answer_a_question()

    def _may_answer_a_question(self) -> bool:
        """Say whether a job that is open in another process may be waiting for this message."""
        conversation = self._conversation
        said = [message for message in conversation.history if message["role"] == "assistant"]
        if not (conversation.shared and said):
            return False
        holder = conversation.floor.holder
        own = holder and said[-1]["name"] == holder.agent
        return not own and classify(said[-1]["content"], worked=False) is Reply.QUESTION

    def _ask(
        self, proposed: Specialist | None, specialists: Sequence[Specialist], chooser: str | None
    ) -> Choice | None:
        """Ask the sidecar. None means that it named nobody, or gave no answer."""
        conversation = self._conversation
        assert conversation.watch
        tried = {job.agent for job in conversation.floor.had_request} | conversation.watch.entries
        usable = {
            each.label: each
            for each in reversed(specialists)
            if not (each.needs_model or each.human)
            and tried.isdisjoint(each.pool.names if each.pool else [each.name])
        }
        self._describe(specialists)
        fields = self._fields(specialists, chooser)
        if proposed:
            usable[proposed.label], fields["proposed"] = proposed, proposed.label
            if not proposed.pool and conversation.may_resume([proposed.name]):
                fields["resume"] = True
        fields["exclude"] = [label for label in _labels(specialists) if label not in usable]
        try:
            with conversation.trace.current():
                task = conversation.watch.task(conversation.request)
                decision = conversation.watch.client.handoff(task, **fields)
        except (CadmasError, ValueError) as error:
            warn_once(f"the sidecar refused a question of triage, so the triage chooses: {error}")
            return None
        if not (decision.id and decision.agent in usable):
            return None
        return Choice(usable[decision.agent], _labels(specialists), decision)

    def _describe(self, specialists: Sequence[Specialist]) -> None:
        """Register the descriptions, which are all that triage knows of a new specialist."""
        assert self._conversation.watch
        client = self._conversation.watch.client
        for each in specialists if len(specialists) > 1 else ():
            if each.description:
                description = each.description[:DESCRIPTION_CHARS]
                client._announce(each.label, {"description": description}, replace=False)

    def _fields(self, specialists: Sequence[Specialist], chooser: str | None) -> HandoffFields:
        conversation, holder = self._conversation, self._conversation.floor.holder
        fields: HandoffFields = {
            "from_": holder.agent if holder else chooser,
            "specialists": _labels(specialists),
            "session": conversation.session,
            **conversation.link_to(holder),
        }
        if holder and _has_worked(holder) and "previous" in fields:
            fields["worked"] = True
        return fields


def _labels(specialists: Sequence[Specialist]) -> list[str]:
    return sorted({each.label for each in specialists})


def _has_worked(job: Job) -> bool:
    return job.worked or job.reply() is Reply.RESULT
