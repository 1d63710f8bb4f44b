"""One agent's work on one request: what it has done so far, and what the sidecar is told."""

import time
from collections.abc import Sequence
from typing import Literal

from cadmas._errors import CadmasError
from cadmas._models import Decision, ReportFields, Verdict
from cadmas._options import Judge, Score, Settings, Work, never_raises
from cadmas._outage import is_outage
from cadmas._pool_job import State
from cadmas._reply import Reply, classify
from cadmas._router import Router
from cadmas._text import shortened

Transcript = list[dict[str, str]]

PASS_MARK = 0.5

# A request to the sidecar is limited to 4 MiB, and a character can take 12 bytes of JSON.
_SENT_MESSAGES = 60
_SENT_END = 2000


class Job:
    """Collects what an agent does, and reports it under one decision.

    A job without a decision belongs to an agent that is neither routed nor watched.
    It is followed all the same, and reports nothing.
    """

    def __init__(
        self,
        agent: str | None,
        task: str,
        transcript: Transcript,
        *,
        sender: str | None = None,
        decision: Decision | None = None,
        settings: Settings | None = None,
        router: Router | None = None,
    ) -> None:
        self.agent = agent
        self.task = task
        self.sender = sender
        self.decision = decision
        self.settings = settings
        self.router = router
        self.pool: Sequence[str] = router.names if router else ()
        self.state = State.OPEN
        self.source: str | None = None
        # Whether it has called a tool, and whether it has given any result for the request.
        self.acted = self.worked = False
        # Whether it has begun a turn, and whether it is in one now.
        self.started = self.busy = False
        # Whether it may have begun in another process, which knows the rest.
        self.resumed = False
        # Whether the user has answered it.
        self.answered = False
        # The job that a peer was given next for the same request, and whether it was a retry.
        self.successor: Job | None = None
        self.retried = False
        # Which attempt at its task it is, whether that failed, and whether another's answer stands.
        self.attempt = 1 + len(decision.failed or ()) if decision else 1
        self.rejected = self.discarded = False
        self.cost: float | None = None
        self.latency_ms: float | None = None
        self._unsent: dict[Literal["cost", "latency_ms"], float] = {}
        self.client = settings.client if settings and decision else None
        self._transcript, self._first = transcript, len(transcript)
        self._clock: float | None = None
        # What it has written since its last tool call or the user's last message.
        self._texts: list[str] = []
        self._output: str | None = None
        self._earlier_answer = ""
        self._reply: Reply | None = None

    @property
    def open(self) -> bool:
        return self.state is State.OPEN

    @property
    def live(self) -> bool:
        """Whether the sidecar's choice of the agent counts, and not the framework's."""
        return bool(self.decision and self.decision.live)

    @property
    def awaits_verdict(self) -> bool:
        """Whether it is one of several attempts, so that the run needs its verdict to go on."""
        return self.live and bool(self.settings and self.settings.attempts > 1)

    @property
    def retryable(self) -> bool:
        """Whether another attempt's output may yet stand in place of this one's."""
        if not (self.awaits_verdict and self.settings):
            return False
        # What it did in another process is unknown.
        return self.settings.repeat_actions or not (self.acted or self.resumed)

    @property
    def wants_retry(self) -> bool:
        """Whether it has failed, and a peer may try."""
        attempts = self.settings.attempts if self.settings else 1
        return self.rejected and self.retryable and self.attempt < attempts

    @property
    def judge(self) -> Judge | str | None:
        return self.settings.judge if self.settings else None

    def was_redone(self) -> bool:
        """Say whether a peer did this job's work again, and not the next step of the request."""
        peer = self.successor
        return bool(peer and (self.retried or (peer.acted and not self.acted)))

    def start(self) -> None:
        """Note that the agent is about to call its model or run its code."""
        self.started = self.busy = True
        if self._clock is None:
            self._clock = time.monotonic()

    def stop(self) -> None:
        """Note that the agent's turn is over. Time until its next one is not its latency."""
        self.busy = False
        if self._clock is not None:
            elapsed, self._clock = 1000 * (time.monotonic() - self._clock), None
            self.latency_ms = (self.latency_ms or 0) + elapsed
            self._unsent["latency_ms"] = self._unsent.get("latency_ms", 0) + elapsed

    def used(self, prompt_tokens: int | None, completion_tokens: int | None) -> None:
        """Add a model call to the cost: in money if there are prices, else in tokens."""
        tokens = prompt_tokens or 0, completion_tokens or 0
        prices = self.settings.prices if self.settings else None
        if not prices:
            self.spent(sum(tokens))
        elif price := prices.get(self.agent or ""):
            self.spent((price[0] * tokens[0] + price[1] * tokens[1]) / 1e6)

    def spent(self, amount: float) -> None:
        if amount > 0:  # a framework that does not know says 0
            self.cost = (self.cost or 0) + amount
            self._unsent["cost"] = self._unsent.get("cost", 0) + amount

    def said(self, text: str) -> None:
        """Note what the agent wrote."""
        if text.strip():
            self._note("assistant", self.agent, text)
            self._texts.append(text)
            self._reply = None

    def gave(self, result: str) -> None:
        """Note an output that the framework itself marks as the result, such as a typed one."""
        self._note("assistant", self.agent, result)
        self._texts, self._reply = [result], Reply.RESULT

    def called(self, tool: str, arguments: str = "", output: str = "") -> None:
        """Note a call to a tool that is not a handoff."""
        self._note("assistant", self.agent, f"{tool}({arguments})")
        self._note("tool", tool, output)
        self.acted = self.worked = True
        self._texts, self._output, self._reply = [], output, None

    def relayed(self, output: str) -> None:
        """Note that the agent ended its turn with its tools' output, in no words of its own."""
        self._texts, self._output, self._reply = [], output, None

    def heard_user(self) -> None:
        """Note that the user has replied, which leaves the agent's earlier words behind."""
        self._earlier_answer = self._answer()
        self._texts, self._output, self._reply = [], None, None
        self.answered = True

    def reply(self) -> Reply:
        """Return what the agent's latest words, or its lack of them, amount to."""
        if self._reply is None:
            self._reply = self._classify("\n".join(self._texts))
            if self._reply is Reply.REMARK and self._output is not None:
                self._reply = Reply.TOOL_OUTPUT
        return self._reply

    def _classify(self, text: str) -> Reply:
        if not text:
            return Reply.REMARK
        ruling = self.settings.get("is_result", text) if self.settings else None
        if ruling:
            return Reply.RESULT
        reply = classify(text, worked=self.acted)
        if reply is Reply.REFUSAL and self.acted:  # it tried, and says how that went
            reply = Reply.RESULT
        return Reply.QUESTION if reply is Reply.RESULT and ruling is not None else reply

    def _answer(self) -> str:
        for text in reversed(self._texts):
            if self._classify(text) is Reply.RESULT:
                return text
        if self.reply() is Reply.TOOL_OUTPUT:
            return self._output or ""
        if self.reply() is Reply.REMARK and self._earlier_answer and self.acted:
            return self._earlier_answer
        return "\n".join(self._texts)

    def _note(self, role: str, name: str | None, content: str) -> None:
        self._transcript.append({"role": role, "name": name or "", "content": content})

    def work(self) -> Work:
        """Return what a judge is shown."""
        assert self.agent
        assert self.decision
        asked = {"role": "user", "name": self.sender or "user", "content": self.task}
        transcript = [asked, *map(dict, self._transcript[self._first :])]
        return Work(self.agent, self.task, self._answer(), self.decision, transcript)

    def recall(self, earlier: Transcript) -> None:
        """Put what another process saw of the job before this process's part of the transcript."""
        self._first = len(self._transcript)
        self._transcript.extend(earlier)
        self.resumed = self.answered = True

    def take_over(self, failed: "Job") -> None:
        """Become the next attempt, which starts from the user's last words to the failed one."""
        said = failed._transcript[failed._first :]
        heard = max((i + 1 for i, m in enumerate(said) if m["role"] == "user"), default=0)
        self._transcript.extend(said[:heard])
        self.sender, self.answered, self.attempt = (
            failed.sender,
            failed.answered,
            failed.attempt + 1,
        )
        failed.discarded = True

    def pause(self) -> None:
        """Report the progress of a job that goes on later, perhaps in another process."""
        self.stop()
        if self.open and self._unsent:
            self._progress("working" if self.worked else None)

    def finish(self) -> None:
        """End the job with its result, for which a verdict may follow."""
        if self.open:
            self.state = State.FINISHED
            self._progress("finished")

    def give_up(self) -> None:
        """End a job whose request has gone to another agent. Having done no work is no fault."""
        if self.worked:
            self.finish()
        elif self.open:
            self.state = State.CLOSED
            self._progress("passed")

    def submit(self, judge: str) -> None:
        """End the job by sending its result to one of the sidecar's judges."""
        self.finish()
        self.close({"result": self._result(), "judge": judge})
        self.source = "judge"

    def ask(self, judge: str) -> None:
        """Do as `submit`, but wait for the verdict. Without one, the answer stands."""
        assert self.client
        assert self.decision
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
            self.submit(judge)  # the sidecar counts the same result once
            return
        self.state, self.source = State.JUDGED, "judge"
        self.rejected = receipt.score is not None and receipt.score < PASS_MARK

    def _result(self) -> dict[str, object]:
        work = self.work()
        messages = [*work.transcript[:1], *work.transcript[1:][-_SENT_MESSAGES:]]
        transcript = [{**m, "content": shortened(m["content"], _SENT_END)} for m in messages]
        return {"text": work.answer, "transcript": transcript}

    def scored(self, score: Score) -> None:
        """Take a callable judge's score. None means that the result is yet to come."""
        if score is None:
            self.pause()
            return
        verdict: Verdict = (
            {"success": score} if isinstance(score, bool) else {"score": float(score)}
        )
        if not 0 <= float(score) <= 1:
            raise ValueError(f"score must be from 0 to 1, not {score}")
        self.rejected = float(score) < PASS_MARK
        if self.rejected:  # only a success or a finished job shows where a path ends
            self.finish()
        self.close({**verdict, "source": "judge"})

    def failed(self, error: BaseException) -> None:
        """End a job whose turn raised."""
        if not self.open:
            return
        if not (self.started and isinstance(error, Exception)):
            self.cancel()
        else:
            self.rejected = True
            self.close({"status": "unavailable"} if is_outage(error) else {"success": False})

    def cancel(self) -> None:
        self.close({"status": "cancelled"})

    def stand_in(self, agent: str) -> None:
        """Give a job whose agent was unavailable to another, under the same decision."""
        self.agent, self.state, self.rejected = agent, State.OPEN, False
        self.cost = self.latency_ms = None

    def close(self, verdict: Verdict) -> None:
        """Give the job a verdict or a final status."""
        report([self], verdict)

    def _progress(self, status: Literal["working", "finished", "passed"] | None) -> None:
        self.stop()
        fields: ReportFields = {"agent": self.agent}
        for name, amount in self._unsent.items():
            fields[name] = amount
        if status:
            fields["status"] = status
        if self.client and self.decision and (status or self._unsent):
            with never_raises():
                self.client.report(self.decision, **fields)
        self._unsent = {}


def report(jobs: Sequence[Job], verdict: Verdict) -> None:
    """Give one verdict to jobs that share a client and an agent."""
    whole = not any(job.resumed for job in jobs)
    for job in jobs:
        job.stop()
        if not whole:  # only the sidecar has the sums
            job._progress(None)
        job._unsent = {}
        job.state = State.CLOSED if "status" in verdict else State.JUDGED
        job.source = verdict.get("source", "program")
    if client := jobs[0].client:
        with never_raises():
            client.report(
                [job.decision for job in jobs if job.decision],
                agent=jobs[0].agent,
                cost=_total([job.cost for job in jobs]) if whole else None,
                latency_ms=_total([job.latency_ms for job in jobs]) if whole else None,
                **verdict,
            )


def _total(amounts: Sequence[float | None]) -> float | None:
    return None if None in amounts else sum(amount or 0 for amount in amounts)
