"""Decides how a job ends when its agent gives up the floor, and has its result judged."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager

from cadmas._job import Job
from cadmas._options import Score
from cadmas._pool_job import checking
from cadmas._reply import Reply

log = logging.getLogger("cadmas")

_MAX_PATH = 32

# True while a judge runs. The agents that it may ask are no part of the conversation.
judging = checking


class Floor:
    """The jobs whose agents are speaking, and those whose ending is not yet known."""

    def __init__(self) -> None:
        # Whether the team's order is fixed, so that nobody chooses who speaks next.
        self.fixed_order = False
        # The job that has the floor or had it last, unless the user has spoken since.
        self.holder: Job | None = None
        # The jobs that have had the user's latest message.
        self.had_request: list[Job] = []
        # The members that have declined the user's latest message.
        self.declined: set[str] = set()
        # More than one speaks only where a graph's branches run in parallel.
        self._speaking: list[Job] = []
        # Members' jobs that were passed on untouched. Who takes the request shows why.
        self._returned: list[Job] = []
        self._to_judge: list[Job] = []

    def __contains__(self, job: Job) -> bool:
        return job in self._speaking

    def give(self, job: Job) -> None:
        self.holder = job
        if job not in self.had_request:
            self.had_request = [*self.had_request[-_MAX_PATH:], job]
        if job not in self:
            self._speaking.append(job)

    def clear(self) -> None:
        """Start again, for a message from the user."""
        self.holder, self.declined, self._speaking = None, set(), []
        self.had_request = []

    def after_tool(self) -> bool:
        """Say whether the last thing that a speaking agent gave is a tool's output."""
        return any(job.reply() is Reply.TOOL_OUTPUT for job in self._speaking)

    def handed_off(self, job: Job, to: Collection[str]) -> None:
        """Note that an agent has handed the request to another: one of `to`, if it is a pool."""
        # Before this job is reported as finished, which would make their hand-backs detours.
        self._take_back(to)
        self._release(job, handoff=True)

    def replied(self, job: Job) -> None:
        """Note the end of a turn in a team that picks the next speaker itself."""
        job.stop()
        if job.open and job.pool and _is_final(job):
            self.conclude(job)

    def make_way_for_pool(self, pool: Collection[str], held: Job | None) -> None:
        """End the turns before one that a pool takes. Its open job, `held`, may go on."""
        if held and held in self and held.reply() is Reply.REFUSAL:
            self._release(held, handoff=False)
        self._take_back(pool)
        self._release_all(keep=held)

    def make_way_for(self, agent: str) -> None:
        """End the turns before this agent's."""
        self._settle_before(agent)
        self._release_all()
        self._settle_before(agent)

    def await_user(self, *, needs_input: bool = False) -> None:
        """Give the user the floor. `needs_input` says that the agent is only asking."""
        self._settle_all()
        for job in self._leave():
            # A member whose refusal is the last word has given its result.
            refused = job.pool and job.reply() is Reply.REFUSAL
            if refused or (not needs_input and _is_final(job)):
                self.conclude(job)
            else:
                job.pause()

    def break_off(self, error: BaseException | None) -> None:
        """End a run that stopped before an agent had replied."""
        self._settle_all()
        for job in self._leave():
            if error and job.busy:
                job.failed(error)
            elif job.started or job.resumed:
                job.pause()
            else:
                job.cancel()

    def conclude(self, job: Job) -> None:
        """End a job that has given its result."""
        self._remove(job)
        job.worked = job.worked or job.reply() is Reply.RESULT
        if not job.judge:
            job.finish()
        elif isinstance(job.judge, str) and not job.awaits_verdict:
            job.submit(job.judge)
        elif job not in self._to_judge:
            self._to_judge.append(job)

    def judge(self) -> None:
        """Ask the judges about the results that have come in."""
        while self._to_judge:
            with _judging(job := self._to_judge.pop(0)) as judge:
                score = judge()
                if inspect.iscoroutine(score):
                    score.close()
                if inspect.isawaitable(score):
                    raise TypeError("this framework is synchronous, so its judge must be too")
                job.scored(score)

    async def judge_async(self) -> None:
        """Do as `judge`, without letting a slow judge block the event loop."""
        while self._to_judge:
            with _judging(job := self._to_judge.pop(0)) as judge:
                score = await asyncio.to_thread(judge)
                job.scored(await score if inspect.isawaitable(score) else score)

    def _remove(self, job: Job) -> None:
        job.stop()
        if job in self:
            self._speaking.remove(job)

    def _leave(self) -> list[Job]:
        left, self._speaking = [job for job in self._speaking if job.open], []
        return left

    def _release_all(self, keep: Job | None = None) -> None:
        for job in [job for job in self._speaking if not job.busy and job is not keep]:
            self._release(job, handoff=False)

    def _release(self, job: Job, *, handoff: bool) -> None:
        """Take the floor from a job, for another agent."""
        self._remove(job)
        if not job.open:
            return
        reply = job.reply()
        if not job.pool:
            # A question with no handoff is put to the team, as a planner's steps are.
            job.worked |= reply is Reply.RESULT or (reply is Reply.QUESTION and not handoff)
            job.worked |= self.fixed_order
            job.give_up()
        elif not handoff and reply in (Reply.QUESTION, Reply.TOOL_OUTPUT):
            job.pause()
        elif reply is Reply.RESULT or (job.worked and reply is not Reply.QUESTION):
            self.conclude(job)
        else:
            job.pause()
            self._returned.append(job)

    def _take_back(self, agents: Collection[str]) -> None:
        """Note that the request goes again to a pool, so whoever returned it had declined it."""
        for job in [job for job in self._returned if any(name in job.pool for name in agents)]:
            self._returned.remove(job)
            self._decline(job)

    def _settle_before(self, agent: str) -> None:
        self._returned = [job for job in self._returned if job.agent != agent]
        self._take_back([agent])
        if not self.fixed_order:
            # A third agent has the request, so it was not the member's job.
            for job in [job for job in self._returned if job.sender != agent]:
                self._returned.remove(job)
                job.give_up()

    def _settle_all(self) -> None:
        """End the returned jobs that no other agent than their sender has taken."""
        while self._returned:
            job = self._returned.pop(0)
            if job.reply() is Reply.QUESTION:
                continue
            if self.fixed_order or job is self.holder:
                job.finish()
            else:
                self._decline(job)

    def _decline(self, job: Job) -> None:
        if job.open and job.reply() is not Reply.QUESTION:  # which waits for its answer
            job.close({"status": "declined"})
            if job.agent and job.live:
                self.declined.add(job.agent)


def _is_final(job: Job) -> bool:
    """Say whether a reply that hands off to no agent ends its job."""
    if job.reply() in (Reply.REFUSAL, Reply.REMARK):
        # Without a judge it stays open, in case the request is passed on after all.
        return job.started and bool(job.judge or job.worked)
    return job.reply() is Reply.RESULT


@contextmanager
def _judging(job: Job) -> Iterator[Callable[[], Score | Awaitable[Score]]]:
    judge = job.judge
    assert judge
    token = judging.set(True)
    try:
        yield lambda: job.ask(judge) if isinstance(judge, str) else judge(job.work())
    except Exception:
        log.exception("Cadmas: the judge failed, so %s's work is not scored.", job.agent)
        job.finish()
    finally:
        judging.reset(token)
