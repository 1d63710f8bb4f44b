"""What one agent does with a user's message. Each fact goes to the steps and to a pool's job.

A turn also lets the sidecar say whose job the message is, as far as `watch(triage=...)` allows:
`skip` before the agent's model is called, and `correct` after it has chosen. Neither
raises, and at the default level neither waits.
"""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from cadmas._coroutines import off_loop
from cadmas._errors import never_raises, warn_once
from cadmas._model_usage import Spend, Usage, spend_of
from cadmas._outage import is_outage, is_refusal
from cadmas._pool_job import Job
from cadmas._requests import Step
from cadmas._router import DESCRIPTION_CHARS
from cadmas._specialists import Specialist, version
from cadmas._words import asks, spoken
from cadmas.answers import Decision

if TYPE_CHECKING:
    from cadmas._recorder import Recorder


class Turn:
    """One agent's part in the answer to one message, however often it gets to speak.

    `agent` is who works, and `label` its name in the steps: a pool's, if it is a member.
    """

    def __init__(self, recorder: "Recorder", label: str) -> None:
        self._recorder, self.label = recorder, label
        self.agent = label
        self.job: Job | None = None
        self.specialists: Sequence[Specialist] = ()
        self.model = ""
        self._instructions: object = None
        # Whether it has used a tool, made a call or replied, and whether it has chosen an agent.
        self.worked = self._chose = False
        # The tools that have run an agent without the adapter's knowledge, and so were calls.
        self.unnamed_calls = 0
        # What goes on its next step.
        self._spend, self._elapsed_ms = Spend(), 0.0
        self._pool_decisions: list[str] = []
        self._decision: tuple[str, str] | None = None
        self._clock: float | None = None
        # How Cadmas wrote its handoff, if it did, and that step.
        self._written: Literal["skip", "correct"] | None = None
        self._handoff: Step | None = None
        self._asked = False

    @property
    def busy(self) -> bool:
        return self._clock is not None

    def begin(
        self,
        agent: str,
        job: Job | None,
        specialists: Sequence[Specialist] | None,
        model: object,
        instructions: object,
    ) -> None:
        self.agent, self.job = agent, job
        self.specialists = self.specialists if specialists is None else specialists
        self.model = model if isinstance(model, str) else self.model
        self._instructions = instructions or self._instructions
        self._clock = self._clock or time.monotonic()
        if job:
            job.start()

    def stop(self) -> None:
        """Note that the agent has stopped for now, with neither a reply nor a handoff."""
        if self._clock:
            self._elapsed_ms += 1000 * (time.monotonic() - self._clock)
        self._clock = None
        if self.job:
            self.job.stop()

    def close(self, *, interrupted: bool) -> None:
        """Give the user their turn. If its last model call led to no step, that was its reply."""
        self.stop()
        if self._spend:
            self._add({"type": "reply", "question": interrupted or None})

    def used(self, usage: Usage | None, model: object = None) -> None:
        """Note one call of its model."""
        settings = self.job.settings if self.job else None
        watch = self._recorder.watch
        if settings or watch:
            prices = (settings and settings.prices) or (watch.prices if watch else None)
            self.spent(spend_of(usage, model or self.model, prices, self.agent))

    def spent(self, spend: Spend, decision_id: str | None = None) -> None:
        """Note what it has spent. A pool of models names the decision that chose the model."""
        self._spend += spend
        if decision_id and decision_id not in self._pool_decisions:
            self._pool_decisions.append(decision_id)
        for job in filter(None, (self.job, *self._recorder.payers)):
            job.spent(spend)

    def tool(self, name: str, arguments: str = "", output: str = "") -> None:
        """Note a tool that has run, and was no handoff. Only its name leaves the process."""
        self.worked = True
        if self.job:
            self.job.called(name, arguments, output)
        if self.unnamed_calls:
            self.unnamed_calls -= 1
        else:
            self._add({"type": "tool", "name": name})

    def call(self, to: str, text: str) -> "Recorder":
        """Note that it gives another agent a task, and return the recorder for that agent's steps.

        Run the agent inside that recorder's `active`, or tell it the turns. Then end it and judge.
        """
        if self.job:
            self.job.called(to, text)
        return self._recorder.call(self, self._label_of(to), text)

    def handoff(self, to: str, said: str = "") -> None:
        """Note that it gives up the conversation, with what it `said` beside that."""
        self.stop()
        if (label := self._label_of(to)) != self.label:
            self._handoff = self.choose("handoff", label)
        if self.job and self.job.open:
            self._recorder.jobs.handed_on(self.job, said)

    def reply(self, text: str, *, result: bool | None = None) -> None:
        """Note what it says to the user, its caller or its team. The words stay in the process.

        `result` says whether that ends a pool's job, where the framework knows, as of a typed one.
        """
        self.stop()
        self.worked = True
        self._add({"type": "reply", "question": (not result and asks(spoken(text))) or None})
        if self.job and self.job.open:
            self.job.replied(text, result=result)

    def fail(self, error: BaseException) -> None:
        """Note that it raised. A request that a provider refuses is not its fault."""
        if not isinstance(error, Exception) or is_refusal(error):
            self.cancel()
            return
        self.stop()
        self._add({"type": "error", "error": "unavailable" if is_outage(error) else "failed"})
        if self.job:
            self.job.failed(error)

    def cancel(self) -> None:
        """Note that it was stopped, through no fault of its own."""
        self.stop()
        self._add({"type": "error", "error": "cancelled"})
        if self.job:
            self.job.cancel()

    def choose(self, kind: Literal["handoff", "call"], to: str, text: str | None = None) -> Step:
        step: Step = {"type": kind, "to": to, "text": text}
        self._chose, self.worked = True, self.worked or kind == "call"
        if self._recorder.watch and self.specialists:
            self._describe()
            step["specialists"] = sorted({to, *self._labels()})
            step["version"] = version(self._instructions, self.model, self.specialists)
        if self._decision and self._decision[1] == to:
            step["decision_id"] = self._decision[0]
        self._add(step)
        self._decision = self._clock = None  # the time of a call is the other agent's
        return step

    def _add(self, step: Step) -> Step:
        if self.busy:
            self._clock, started = time.monotonic(), self._clock or 0
            self._elapsed_ms += 1000 * (self._clock - started)
        member = [self.job.decision.id] if self.job and self.job.decision.id else []
        step["agent"], step["latency_ms"] = self.label, round(self._elapsed_ms, 3)
        step["cost"], step["tokens"] = self._spend.cost, self._spend.tokens
        step["pool_decisions"] = [*member, *self._pool_decisions] or None
        self._spend, self._elapsed_ms, self._pool_decisions = Spend(), 0.0, []
        return self._recorder.add(step)

    def _label_of(self, agent: str) -> str:
        return next((each.label for each in self.specialists if each.name == agent), agent)

    def _labels(self) -> list[str]:
        return sorted({each.label for each in self.specialists})

    def may_skip(self, *, only_hands_off: bool) -> bool:
        """Say whether `skip` is worth asking. `only_hands_off` is no other tool and no guardrail."""
        watch = self._recorder.watch
        if not (watch and watch.triage == "skip" and self._may_write("skip")) or self._asked:
            return False
        # Any other agent that has only handoffs may be a specialist that would answer itself.
        return (
            only_hands_off and self.label in watch.seen.entries
        ) or self.label in watch.skippable

    async def skip(self, *, only_hands_off: bool) -> str | None:
        """Return the specialist that the sidecar is sure of, if any, and if it `may_skip`.

        The adapter then makes that handoff as the model would have, and tells it as ever.
        """
        if not self.may_skip(only_hands_off=only_hands_off):
            return None
        self._asked = True
        chosen = await self._ask(None) if len(self._labels()) > 1 else None
        self._written = "skip" if chosen else None
        return chosen

    async def correct(self, proposed: str, said: str = "") -> str:
        """Return who gets the request that the model has given to `proposed`, and to nobody else."""
        target = self._to_correct(proposed, said)
        chosen = (target and await self._ask(target)) or proposed
        if chosen != proposed:
            self._written = "correct"
        return chosen

    def refused(self, error: BaseException) -> "Turn | None":
        """Take an error of this agent's model. If its provider may have refused a handoff that
        Cadmas wrote, write no more for that sender's model.

        Unless an agent has worked since, forget that handoff and return the sender's turn.
        The adapter then lets the sender's own model choose.
        """
        recorder, watch = self._recorder, self._recorder.watch
        sender = next((turn for turn in recorder.turns.values() if turn._written), None)
        if not (watch and sender and sender._written and is_refusal(error)):
            return None
        watch.seen.refused.add((sender._written, sender.model))
        warn_once(
            f"a provider refused a handoff written for {sender.label}, which now makes its own."
        )
        if any(turn.worked for turn in recorder.turns.values()):
            return None
        if sender._handoff:
            recorder.undo(sender._handoff)
        if self.job:
            self.job.cancel()
        sender._written = sender._handoff = None
        recorder.turns.pop(self.label, None)
        recorder.turn(sender.agent)
        return sender

    def _may_write(self, how: str) -> bool:
        """Say whether this is its first choice for a request that nobody has begun to serve."""
        recorder, watch = self._recorder, self._recorder.watch
        if not (watch and recorder.acts and recorder.request) or recorder.nested or self._chose:
            return False
        served = self.job or any(
            turn.worked for turn in recorder.turns.values() if turn is not self
        )
        return not (
            served or (self.worked and how == "skip") or (how, self.model) in watch.seen.refused
        )

    def _to_correct(self, proposed: str, said: str) -> Specialist | None:
        """Return the proposed specialist, if the sidecar may overrule that choice."""
        watch = self._recorder.watch
        if not (watch and self._may_write("correct")) or self._written or len(self._labels()) < 2:
            return None
        # A specialist that has worked or spoken may be handing on the next step, not the request.
        if self.label not in watch.seen.entries and (self.worked or spoken(said)):
            return None
        target = next((each for each in self.specialists if each.name == proposed), None)
        # A request that is handed back is for the triage to place.
        return target if target and not (target.human or self._was_tried(target)) else None

    def _was_tried(self, specialist: Specialist) -> bool:
        watch = self._recorder.watch
        return specialist.label in self._recorder.turns or bool(
            watch and specialist.label in watch.seen.entries
        )

    async def _ask(self, proposed: Specialist | None) -> str | None:
        """Ask the sidecar. None means that it named nobody, or gave no answer."""
        recorder, watch = self._recorder, self._recorder.watch
        assert watch
        usable = {
            each.label: each
            for each in reversed(self.specialists)
            if not (each.needs_model or each.human or self._was_tried(each))
        }
        if proposed:
            usable[proposed.label] = proposed

        def ask() -> Decision:
            self._describe()
            return watch.client.handoff(
                watch.task(recorder.request),
                from_=self.label,
                specialists=self._labels(),
                session=recorder.session,
                proposed=proposed.label if proposed else None,
                exclude=[label for label in self._labels() if label not in usable],
            )

        with never_raises("the sidecar gave no decision, so the triage chooses"), recorder.active():
            decision = await off_loop(ask)
            if decision.id and decision.agent in usable:
                self._decision = decision.id, decision.agent
                return usable[decision.agent].name
        return None

    def _describe(self) -> None:
        """Register the descriptions, which are all that triage knows of a new specialist."""
        assert self._recorder.watch
        client = self._recorder.watch.client
        for each in self.specialists if len(self.specialists) > 1 else ():
            if each.description:
                description = each.description[:DESCRIPTION_CHARS]
                client._announce(each.label, {"description": description}, replace=False)
