"""One member's work on one request: when it has a result, and what the sidecar is told."""

import asyncio
import enum
import inspect
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, cast

from cadmas._coroutines import is_blocking
from cadmas._errors import CadmasError, log, never_raises
from cadmas._model_usage import Spend
from cadmas._options import Score, Work
from cadmas._outage import is_outage, is_refusal
from cadmas._requests import HandoffFields, ReportFields, Verdict
from cadmas._router import Router
from cadmas._text import shortened
from cadmas._words import awaits_answer, is_substantial, spoken
from cadmas.answers import Decision

History = Sequence[dict[str, str]]
"""Messages, each with a role, a name and a content."""

PASS_MARK = 0.5

# A request to the sidecar is limited to 4 MiB, and a character can take 12 bytes of JSON.
_SENT_MESSAGES = 60
_SENT_END = 2000

# True while a judge or a guardrail runs. The agents that it asks are no part of the conversation.
checking: ContextVar[bool] = ContextVar("cadmas_checking", default=False)


@contextmanager
def unrecorded() -> Iterator[None]:
    """Keep the runs that start inside out of the conversation."""
    token = checking.set(True)
    try:
        yield
    finally:
        checking.reset(token)


async def score_from(judge: Callable[[], Score | Awaitable[Score]]) -> Score:
    """Ask a judge, which may be slow or async, and raise if it gives no valid score."""
    with unrecorded():
        score = judge() if is_blocking() else await asyncio.to_thread(judge)
        if inspect.isawaitable(score):
            if is_blocking():
                if inspect.iscoroutine(score):
                    score.close()
                raise TypeError("this framework is synchronous, so its judge must be too")
            score = await score
    if score is not None and not 0 <= float(score) <= 1:
        raise ValueError(f"score must be from 0 to 1, not {score}")
    return score


class State(enum.Enum):
    OPEN = enum.auto()
    FINISHED = enum.auto()
    """It has its result, and a verdict may follow."""
    JUDGED = enum.auto()
    """It has a verdict, which a higher source may replace."""
    CLOSED = enum.auto()
    """It ended in a way that no verdict applies to."""


class Job:
    """Collects what a pool's member does, and reports it under one decision.

    Only `judge` and `retry` wait. Call `judge` after anything that can end the job.
    """

    def __init__(self, router: Router, decision: Decision, agent: str | None, task: str) -> None:
        self.router, self.decision, self.agent, self.task = router, decision, agent, task
        self.settings, self.client = router.settings, router.settings.client
        self.state = State.OPEN
        self.source: str | None = None
        # Whether it has begun a turn, and whether it has used a tool.
        self.started = self.acted = False
        # Whether it may have begun in another process, which knows the rest.
        self.resumed = False
        # Whether its answer failed, and whether another's stands in its place.
        self.rejected = self.discarded = False
        # The peer's job that the pool began next, for the same message.
        self.successor: Job | None = None
        self.transcript: list[dict[str, str]] = []
        # Its latest words or, if a tool came after them, that tool's output.
        self.answer = ""
        self.ends_with_tool = False
        self.spend, self.latency_ms = Spend(), 0.0
        self._unsent, self._unsent_ms = Spend(), 0.0
        self._clock: float | None = None
        self._to_judge = False
        # The members that a peer has stood in for.
        self._replaced: list[str] = []

    @property
    def open(self) -> bool:
        return self.state is State.OPEN and not self._to_judge

    @property
    def live(self) -> bool:
        """Whether the sidecar's choice of the agent counts, and not the framework's."""
        return self.decision.live

    @property
    def retryable(self) -> bool:
        """Whether another attempt's output may yet stand in place of this one's."""
        safe = self.settings.repeat_actions or not (self.acted or self.resumed)
        return self._awaits_verdict and safe

    @property
    def _awaits_verdict(self) -> bool:
        return self.live and self.settings.attempts > 1

    def was_redone(self) -> bool:
        """Say whether a peer did this job's work again, and not the next step of the request."""
        if not (peer := self.successor):
            return False
        return peer.task in self.task or self.task in peer.task or (peer.acted and not self.acted)

    def start(self) -> None:
        """Note that the member is about to call its model or run its code."""
        self.started = True
        self._clock = self._clock or time.monotonic()

    def stop(self) -> None:
        """Note that its turn is over. The time until its next one is not its latency."""
        if self._clock:
            elapsed, self._clock = 1000 * (time.monotonic() - self._clock), None
            self.latency_ms += elapsed
            self._unsent_ms += elapsed

    def spent(self, spend: Spend) -> None:
        self.spend += spend
        self._unsent += spend

    def heard(self, text: str) -> None:
        """Note the user's answer to it."""
        self._note("user", "user", text)
        self.ends_with_tool = False

    def called(self, tool: str, arguments: str = "", output: str = "") -> None:
        """Note its use of a tool that is not a handoff."""
        self._note("assistant", self.agent, f"{tool}({arguments})")
        self._note("tool", tool, output)
        self.acted, self.ends_with_tool, self.answer = True, True, output

    def replied(self, text: str, *, result: bool | None = None) -> None:
        """Take its reply, which ends the job unless it is empty or waits for the user.

        `result` overrules the reading, where the framework knows better.
        """
        self.stop()
        if (text := self._said(text)) and (self._is_result(text) if result is None else result):
            self.conclude()

    def handed_on(self, text: str) -> bool:
        """Take its words beside a handoff. Say whether it has passed the request on untouched."""
        self.stop()
        text = self._said(text)
        if text and not self._is_result(text):
            return False
        if self.acted or (text and (is_substantial(text) or self.settings.get("is_result", text))):
            self.conclude()
        return self.open

    def conclude(self) -> None:
        """End the job with what it has given. A judge is never asked about nothing."""
        judge = self.settings.judge
        if not self.open:
            return
        if not (judge and self.answer.strip()):
            self.finish()
        elif isinstance(judge, str) and not self._awaits_verdict:
            self._submit(judge)
        else:
            self._to_judge = True

    async def judge(self) -> None:
        """Ask the judge, if a result waits for it."""
        if not self._to_judge:
            return
        self._to_judge = False
        try:
            self._scored(await score_from(self._ask_judge))
        except Exception:
            log.exception("Cadmas: the judge failed, so %s's work is not scored.", self.agent)
            self.finish()

    @property
    def wants_retry(self) -> bool:
        """Whether it has failed, and a peer may try."""
        attempt = 1 + len(self.decision.failed or ())
        return self.rejected and self.retryable and attempt < self.settings.attempts

    async def retry(self) -> "Job | None":
        """Return the next attempt, which starts from the user's last words to this one."""
        if not self.wants_retry:
            return None
        ineligible = self.decision.ineligible or ()
        barred = {
            *self._replaced,
            *(each.agent for each in ineligible if each.reason == "excluded"),
        }
        after: HandoffFields = {"after": self.decision.id, "exclude": sorted(barred)}
        decision = await self.router.decide(self.task, after)
        if not (decision.id and decision.live and decision.agent in self.router.names):
            return None
        job = Job(self.router, decision, decision.agent, self.task)
        heard = [i + 1 for i, message in enumerate(self.transcript) if message["role"] == "user"]
        job.transcript, self.discarded = self.transcript[: max(heard, default=0)], True
        return job

    def stand_in(self, agent: str) -> None:
        """Give a job whose member was unavailable to another, under the same decision."""
        self._replaced += [self.agent] if self.agent else []
        self.agent, self.state, self.rejected = agent, State.OPEN, False
        self.spend = self._unsent = Spend()
        self.latency_ms = self._unsent_ms = 0.0

    def pause(self) -> None:
        """Report the progress of a job that goes on later, perhaps in another process."""
        self.stop()
        if self.open:
            self._progress("working" if self.acted else None)

    def finish(self) -> None:
        """End the job with its result, for which a verdict may follow."""
        if self.state is State.OPEN:
            self.state, self._to_judge = State.FINISHED, False
            self._progress("finished")

    def give_up(self) -> None:
        """End a job whose request has gone to another agent. Having done no work is no fault."""
        if self.open and self.acted:
            self.finish()
        elif self.open:
            self.state = State.CLOSED
            self._progress("passed")

    def failed(self, error: BaseException) -> None:
        """End a job whose turn raised. A request that a provider refuses is not its fault."""
        if self.state is not State.OPEN:
            return
        self.rejected = self.started and isinstance(error, Exception)
        if not self.rejected or is_refusal(error):
            self.cancel()
        else:
            self.close({"status": "unavailable"} if is_outage(error) else {"success": False})

    def cancel(self) -> None:
        """End the job, with nothing learned."""
        if self.state is State.OPEN:
            self.close({"status": "cancelled"})

    def close(self, verdict: Verdict) -> None:
        """Give the job a verdict or a final status."""
        self._to_judge = False
        report([self], verdict)

    def _note(self, role: str, name: str | None, content: str) -> None:
        self.transcript.append({"role": role, "name": name or "", "content": content})

    def _said(self, text: str) -> str:
        if text := spoken(text):
            self._note("assistant", self.agent, text)
            self.answer, self.ends_with_tool = text, False
        return text

    def _is_result(self, text: str) -> bool:
        ruling = self.settings.get("is_result", text)
        return not awaits_answer(text, acted=self.acted) if ruling is None else bool(ruling)

    def _work(self) -> Work:
        asked = {"role": "user", "name": self.decision.from_ or "user", "content": self.task}
        transcript = [asked, *map(dict, self.transcript)]
        return Work(self.agent or "", self.task, self.answer, self.decision, transcript)

    def _result(self) -> dict[str, object]:
        asked, *rest = self._work().transcript
        messages = [asked, *rest[-_SENT_MESSAGES:]]
        transcript = [{**m, "content": shortened(m["content"], _SENT_END)} for m in messages]
        return {"text": self.answer, "transcript": transcript}

    def _submit(self, judge: str) -> None:
        """Send the result to one of the sidecar's judges, which grades it in the background."""
        self.finish()
        self.close({"result": self._result(), "judge": judge})
        self.source = "judge"

    def _ask_judge(self) -> Score | Awaitable[Score]:
        judge = self.settings.judge
        assert judge
        if not isinstance(judge, str):
            return judge(self._work())
        self.finish()
        try:
            receipt = self.client.outcome(
                decision_id=self.decision.id or "",
                agent=self.agent,
                result=self._result(),
                judge=judge,
                wait=True,
            )
        except CadmasError:
            self._submit(judge)  # the answer stands, and the sidecar counts the same result once
        else:
            self.state, self.source = State.JUDGED, "judge"
            self.rejected = receipt.score is not None and receipt.score < PASS_MARK
        return None

    def _scored(self, score: Score) -> None:
        if score is None:  # the result is yet to come
            self.pause()
            return
        self.rejected = float(score) < PASS_MARK
        if isinstance(score, bool):
            self.close({"success": score, "source": "judge"})
        else:
            self.close({"score": float(score), "source": "judge"})

    def _progress(self, status: Literal["working", "finished", "passed"] | None) -> None:
        self.stop()
        fields = _amounts(self._unsent, self._unsent_ms)
        if status:
            fields["status"] = status
        if status or self._unsent or self._unsent_ms:
            with never_raises():
                self.client.report(self.decision, **fields | {"agent": self.agent})
        self._unsent, self._unsent_ms = Spend(), 0.0


def _amounts(spend: Spend, latency_ms: float) -> ReportFields:
    return {"cost": spend.cost, "tokens": spend.tokens, "latency_ms": latency_ms or None}


def report(jobs: Sequence[Job], verdict: Verdict) -> None:
    """Give one verdict to jobs that share a client and an agent."""
    whole = not any(job.resumed for job in jobs)
    for job in jobs:
        job.stop()
        if not whole:  # only the sidecar has the sums
            job._progress(None)
        job._unsent, job._unsent_ms = Spend(), 0.0
        job.state = State.CLOSED if "status" in verdict else State.JUDGED
        job.source = verdict.get("source", "program")
    spend = sum((job.spend for job in jobs), Spend())
    amounts = _amounts(spend, sum(job.latency_ms for job in jobs)) if whole else {}
    fields = cast("ReportFields", {"agent": jobs[0].agent, **amounts, **verdict})
    with never_raises():
        jobs[0].client.report([job.decision for job in jobs], **fields)


def standing(last: Job, answered: Sequence[Job]) -> Job:
    """Return the attempt whose output the program gets, of those that `answered`, or else `last`."""
    if not (answered and last.retryable):  # the program must learn what it has done
        return last
    best = answered[-1]
    # Judges reject some right answers, and the sidecar knows whose is likeliest to be one.
    if last.rejected:
        best = next((job for job in answered if job.agent == last.decision.fallback), best)
    last.discarded, best.discarded = True, False
    return best
