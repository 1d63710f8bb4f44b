"""Gives a job whose answer failed its judge to another member of the pool.

    attempts = Attempts(conversation, job)
    while job:
        output = ...                 run job.agent, and hold its output back if job.retryable
        floor.replied(job)           or floor.handed_off, or job.failed(error); then floor.judge()
        job = attempts.next(output)  None for an attempt that raised
    job, output = attempts.standing()

Only `next` blocks. It has a twin for asyncio.
"""

from typing import Generic, TypeVar

from cadmas._async import off_loop
from cadmas._conversation import Conversation
from cadmas._job import Job
from cadmas._options import never_raises

T = TypeVar("T")


class Attempts(Generic[T]):
    """The attempts that are made in one turn, each with what the adapter holds back of it."""

    def __init__(self, conversation: Conversation, job: Job) -> None:
        self._conversation = conversation
        self._job = job
        self._outputs: dict[Job, T] = {}

    def next(self, output: T | None) -> Job | None:
        """Take the latest attempt's output, and begin the next attempt if there is to be one."""
        job = self._job
        if output is not None:
            self._outputs[job] = output
        if job.wants_retry:
            with never_raises("a failed answer was not retried"):
                if retry := self._conversation.retry(job):
                    self._job = retry
                    return retry
        return None

    async def next_async(self, output: T | None) -> Job | None:
        return await off_loop(self.next, output) if self._job.wants_retry else self.next(output)

    def standing(self) -> tuple[Job, T | None]:
        """Return the attempt whose output the team gets. Without one, its error stands."""
        last = self._job
        if not (self._outputs and last.retryable):  # the team must learn what it has done
            return last, self._outputs.get(last)
        best = list(self._outputs)[-1]
        # Judges reject some right answers, and the sidecar knows whose is likeliest to be one.
        if last.rejected and last.decision:
            best = next((j for j in self._outputs if j.agent == last.decision.fallback), best)
        if best is not last:
            last.discarded, best.discarded = True, False
            self._conversation.floor.holder = best
        return best, self._outputs[best]
