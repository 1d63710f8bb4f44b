"""One routed piece of work, from its decision to its outcome."""

import asyncio
import inspect
import logging
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from typing_extensions import Unpack

from cadmas._client import Client
from cadmas._models import Decision, Verdict
from cadmas._outage import is_outage

log = logging.getLogger("cadmas")


@dataclass(frozen=True)
class Work:
    """What a judge is shown."""

    agent: str
    task: str
    answer: str
    decision: Decision


Score = bool | float | None
Judge = Callable[[Work], Score | Awaitable[Score]]
Prices = Mapping[str, tuple[float, float]]


class Turn:
    """Follows whoever takes up a decision, and reports one outcome for it."""

    def __init__(
        self,
        client: Client,
        decision: Decision,
        task: str,
        judge: Judge | str | None,
        prices: Prices | None,
    ) -> None:
        self.client = client
        self.decision = decision
        self.task = task
        self.agent: str | None = None
        self.cost: float | None = None
        self.latency_ms: float | None = None
        self.closed = False
        self.on_decline: Callable[[str], None] = lambda _: None
        self._judge = judge
        self._prices = prices
        self._started = 0.0
        self._worked = False

    @property
    def running(self) -> bool:
        return self.agent is not None and self.latency_ms is None and not self.closed

    def start(self, agent: str) -> None:
        """Note who really took the task, which need not be who was chosen."""
        self.agent, self._started = agent, time.monotonic()
        self.cost, self.latency_ms, self.closed, self._worked = None, None, False, False

    def used(self, prompt_tokens: int, completion_tokens: int) -> None:
        """Add a model call to the cost: in money if there are prices, else in tokens."""
        if self._prices and self.agent:
            prompt, completion = self._prices[self.agent]
            self.spent((prompt * prompt_tokens + completion * completion_tokens) / 1e6)
        else:
            self.spent(prompt_tokens + completion_tokens)

    def spent(self, amount: float) -> None:
        if amount > 0:  # a framework that does not know says 0
            self.cost = (self.cost or 0) + amount

    def called_tool(self) -> None:
        self._worked = True

    def answered(self, answer: str) -> None:
        """End the turn and judge it. Without a score it waits for the run's report."""
        if judging := self._stop(answer):
            with self._judge_may_fail():
                score = judging()
                if inspect.isawaitable(score):
                    raise TypeError("this framework is synchronous, so its judge must be too")
                self._scored(score)

    async def answered_async(self, answer: str) -> None:
        """Do as `answered`, without letting a slow judge block the event loop."""
        if judging := self._stop(answer):
            with self._judge_may_fail():
                score = await asyncio.to_thread(judging)
                self._scored(await score if inspect.isawaitable(score) else score)

    def passed_on(self, *, back: bool) -> None:
        """End a turn in which the agent handed off and gave no answer."""
        self._stop_clock()
        if self._worked or self.closed:
            return
        if back and self.agent:
            self.on_decline(self.agent)
        self.close(status="declined" if back else "cancelled")

    def failed(self, error: BaseException) -> None:
        """End a turn that raised."""
        if not isinstance(error, Exception):
            self.close(status="cancelled")
        elif is_outage(error):
            self.close(status="unavailable")
        else:
            self._stop_clock()
            self.close(success=False)

    def close(self, **verdict: Unpack[Verdict]) -> None:
        if not self.closed:
            report([self], verdict)

    def _stop_clock(self) -> None:
        self.latency_ms = 1000 * (time.monotonic() - self._started)

    def _stop(self, answer: str) -> Callable[[], Score | Awaitable[Score]] | None:
        """Stop the clock, and return the call to make if the judge is a Python callable."""
        if not (self.running and self.agent):
            return None
        self._stop_clock()
        judge, work = self._judge, Work(self.agent, self.task, answer, self.decision)
        if isinstance(judge, str):
            self.close(result={"text": answer}, judge=judge)
            return None
        return (lambda: judge(work)) if judge else None

    def _scored(self, score: Score) -> None:
        if isinstance(score, bool):
            self.close(success=score)
        elif score is not None:
            self.close(score=float(score))

    @contextmanager
    def _judge_may_fail(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            log.exception("Cadmas: the judge failed, so %s's work is not scored.", self.agent)


def report(turns: Sequence[Turn], verdict: Verdict) -> None:
    """Give one verdict to turns that share a client and an agent."""
    turns[0].client.report(
        [turn.decision for turn in turns],
        agent=turns[0].agent,
        cost=_total([turn.cost for turn in turns]),
        latency_ms=_total([turn.latency_ms for turn in turns]),
        **verdict,
    )
    for turn in turns:
        turn.closed = True


def _total(amounts: Sequence[float | None]) -> float | None:
    return None if None in amounts else sum(amount or 0 for amount in amounts)
