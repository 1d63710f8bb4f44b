"""Runs one turn of a pool: its member, a stand-in for its provider, and a peer after a failure.

attempts = Attempts(recorder, recorder.turn(await recorder.choose(router, text, sender)))
async for turn in attempts:
    with attempts:                 which holds an error back
        output = ...               run turn.agent, telling its turn; hold back if attempts.held
        attempts.keep(output)
turn, output = attempts.standing() which raises the last error if no attempt gave an output
"""

from collections.abc import AsyncIterator
from typing import Generic, TypeVar

from cadmas._errors import never_raises
from cadmas._outage import is_outage, is_refusal
from cadmas._pool_job import Job, standing
from cadmas._recorder import Recorder
from cadmas._turn import Turn

T = TypeVar("T")


class Attempts(Generic[T]):
    """The attempts at one turn. A turn that has no job gets one attempt.

    Set `turn.job.acted` once a member may have done what must not be done twice.
    """

    def __init__(self, recorder: Recorder, turn: Turn, *, stand_ins: bool = True) -> None:
        self._recorder, self._turn = recorder, turn
        job, self._stand_ins = turn.job, stand_ins
        self._peers = job.router.order(job.decision) if job and stand_ins else []
        self._outputs: dict[Job | None, T] = {}
        self._error: Exception | None = None

    @property
    def held(self) -> bool:
        """Whether another attempt's output may yet stand in place of this one's."""
        return bool(self._turn.job and self._turn.job.retryable)

    async def __aiter__(self) -> AsyncIterator[Turn]:
        yield self._turn
        while turn := await self.advance():
            yield turn

    def __enter__(self) -> None:
        self._error = None

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if not isinstance(error, Exception):
            return False
        self._error = error
        # A refusal would close the decision, which a stand-in needs.
        if self._turn.job and not (is_refusal(error) and self._stand_in()):
            self._turn.job.failed(error)
        return True

    def _stand_in(self) -> str | None:
        """Return who takes over from a member whose provider is down, or refuses the request."""
        job = self._turn.job
        # A stand-in would do again what was done, and a refund would be paid twice.
        if not job or job.acted or job.resumed:
            return None
        # Where the framework chose, a refusal reaches the program as it would without a pool.
        if not (is_outage(self._error) or (job.live and is_refusal(self._error))):
            return None
        self._peers = [name for name in self._peers if name != job.agent]
        return next(iter(self._peers), None)

    def keep(self, output: T) -> None:
        self._outputs[self._turn.job] = output

    async def advance(self) -> Turn | None:
        """Judge this attempt, and begin the next if there is to be one. Iteration calls it."""
        await self._recorder.judge()
        if not (job := self._turn.job):
            return None
        if peer := self._stand_in():
            job.stand_in(peer)
            return self._begin(job)
        with never_raises("a failed answer was not retried"), self._recorder.active():
            if retry := await job.retry():
                self._peers = retry.router.order(retry.decision) if self._stand_ins else []
                return self._begin(retry)
        return None

    def _begin(self, job: Job) -> Turn:
        self._recorder.jobs.add(job)
        self._turn = self._recorder.turn(job.agent or "")
        return self._turn

    def standing(self) -> tuple[Turn, T]:
        """Return the attempt whose output the team gets."""
        turn = self._turn
        job = turn.job and standing(turn.job, [job for job in self._outputs if job])
        if job not in self._outputs:
            assert self._error, "an attempt kept no output"
            turn.fail(self._error)
            raise self._error
        if job and job.agent:
            turn.stop()
            turn.job, turn.agent = job, job.agent
        return turn, self._outputs[job]
