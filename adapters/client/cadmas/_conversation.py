"""Follows a conversation as a series of jobs. Adapters only translate events into its methods.

One run of a framework, which _sessions.py starts, is told like this:

    user_said(text)                   whenever the user speaks
    route(router, ...)                before a turn that a pool takes
    job = begin(agent)                an agent has the floor; its job is told what it does
    handed_off(job) or replied(job)   it gives up the floor, by a handoff or by its team's rules
    judge()                           after anything that can end a job
    end(error), then judge()          the floor goes back to the user

Only `route`, `recall` and `judge` block. Each has a twin for asyncio.
"""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass

from cadmas._async import off_loop
from cadmas._errors import CadmasError
from cadmas._job import Job, Transcript
from cadmas._models import Decision, HandoffFields
from cadmas._options import Score, Settings, never_raises, warn_once
from cadmas._reply import Reply, asks_again, drops_request, may_change_topic
from cadmas._router import Router
from cadmas._run import Run
from cadmas._trace import Trace

log = logging.getLogger("cadmas")

active: ContextVar["Conversation | None"] = ContextVar("cadmas_conversation", default=None)
# True while a judge runs. The agents that it may ask are no part of the conversation.
judging: ContextVar[bool] = ContextVar("cadmas_judging", default=False)


@dataclass(frozen=True)
class Ask:
    """A turn that belongs to a pool. `barred` agents stay out, unless they are proposed."""

    router: Router
    text: str
    sender: str | None
    proposed: str | None
    barred: Collection[str] = ()


class Conversation:
    """The jobs of one session. One run at a time uses it."""

    def __init__(self, session: str) -> None:
        self.session = session
        self.trace = Trace(session)
        # The user's latest message, and the job that has the floor or had it last.
        self.request = ""
        self.holder: Job | None = None
        # Set for each run, by _sessions.py.
        self.run: Run | None = None
        self.watch: Settings | None = None
        self.history: Sequence[dict[str, str]] = ()
        self.running = False
        # Whether other processes may take part, so that only the sidecar knows what is open.
        self.shared = False
        # Whether the team's order is fixed, so that nobody chooses who speaks next.
        self.fixed_order = False
        self.on_end: Callable[[], None] = lambda: None

        self._transcript: Transcript = []
        self._latest: dict[str, Job] = {}
        # Jobs that have had the floor since the user did, and have not given it up.
        self._floor: list[Job] = []
        # Decisions that no agent has taken up yet.
        self._offers: list[Job] = []
        # Members' jobs that were passed on untouched. Who takes the request tells whose fault it was.
        self._returned: list[Job] = []
        self._due: list[Job] = []
        # For the user's latest message: who declined it, and each pool's last job.
        self._declined: set[str] = set()
        self._last_in_pool: dict[Sequence[str], Job] = {}
        # The agents whose open jobs, if any, this run knows.
        self._known: set[str] = set()
        self._new_request = self._aside = False

    @contextmanager
    def activated(self) -> Iterator[None]:
        """Run some of the framework's code inside the conversation and its trace."""
        token = active.set(self)
        try:
            with self.trace.current():
                yield
        finally:
            active.reset(token)

    def user_said(self, text: str) -> None:
        """Note a message from the user: a reply to the open jobs, or else a new request."""
        self._new_request = drops_request(text)
        self._aside = may_change_topic(text)
        self.request = text or self.request
        self.holder, self._floor, self._declined, self._last_in_pool = None, [], set(), {}
        waiting = [job for job in self._latest.values() if job.open]
        for job in waiting:
            if not self._new_request:
                job.heard_user()
            elif job.worked:
                job.finish()
            else:
                job.cancel()
        if any(job.open for job in waiting):
            self._transcript.append({"role": "user", "name": "user", "content": text})
        else:
            self._transcript = []

    def route(self, ask: Ask) -> str | None:
        """Return the member that holds the pool's open job, or else the sidecar's choice.

        None leaves the choice to the framework.
        """
        self._make_way(ask.router)
        self.judge()
        return self._choose(ask)

    async def route_async(self, ask: Ask) -> str | None:
        self._make_way(ask.router)
        await self.judge_async()
        return await off_loop(self._choose, ask)

    def held(self, router: Router) -> Job | None:
        """Return the pool's open job, as far as this process knows."""
        for job in reversed(list(self._latest.values())):
            if job.open and job.pool == router.names and job.client is router.settings.client:
                return job
        return None

    def recall(self, router: Router) -> None:
        """Find a member's open job before a turn that the program gave it without routing."""
        if not self._may_resume(router.names):
            return
        with suppress(CadmasError), self.trace.current():
            self._resume(router, router.unfinished(self.session))

    async def recall_async(self, router: Router) -> None:
        if self._may_resume(router.names):
            await off_loop(self.recall, router)

    def begin(
        self,
        agent: str,
        *,
        after: Job | None = None,
        specialists: Collection[str] = (),
        chooser: str | None = None,
    ) -> Job:
        """Give an agent the floor, and return the job that its turn belongs to.

        The request comes from `after`, by default the last holder, which could have reached
        `specialists`. Where it comes from the user, `chooser` names what picked the agent.
        """
        job = self._latest.get(agent)
        offer = self._take_offer(agent)
        if job and job.open and job in self._floor and not offer:
            self.holder = job
            return job
        self._settle_before(agent)
        self._release_all()
        if offer:
            if job and job.open:
                self._drop(job)
            job = offer
        elif not (job and job.open) or (not job.pool and self._may_resume([agent])):
            job = self._observe(agent, after or self.holder, specialists, chooser)
        self._latest.pop(agent, None)
        self._latest[agent] = self.holder = job
        self._floor.append(job)
        self._known.add(agent)
        if self.run and job.decision:
            self.run._add(job)
        return job

    def stand_in(self, job: Job, agent: str) -> None:
        """Give the job of an agent that was unavailable to a peer."""
        self._latest.pop(job.agent or "", None)
        self._latest[agent] = job
        job.stand_in(agent)

    def handed_off(self, job: Job) -> None:
        """Note that an agent has handed the request to another agent."""
        self._release(job, handoff=True)

    def replied(self, job: Job) -> None:
        """Note the end of a turn in a team that picks the next speaker itself."""
        job.stop()
        if job.open and job.pool and self._is_final(job):
            self._floor = [other for other in self._floor if other is not job]
            self._conclude(job)

    def await_user(self, *, needs_input: bool = False) -> None:
        """Note that the user has the floor. `needs_input` says that the agent is only asking."""
        self._settle_all()
        for job in self._leave_floor():
            if not needs_input and self._is_final(job):
                self._conclude(job)
            else:
                job.pause()

    def after_tool(self) -> bool:
        """Say whether an agent has the floor and a tool's output is the last thing it gave."""
        return any(job.reply() is Reply.TOOL_OUTPUT for job in self._floor)

    def end(self, error: BaseException | None = None, *, interrupted: bool = False) -> None:
        """End the run. One that was `interrupted` stopped before its agent could reply."""
        if not self.running:
            return
        self.running = False
        with never_raises(), self.trace.current():
            self._cancel_offers()
            self._settle_all()
            for job in self._floor:
                if error and job.busy:
                    job.failed(error)
                elif job.open and not (job.started or job.resumed):
                    job.cancel()
            if error or interrupted:
                for job in self._leave_floor():
                    job.pause()
            else:
                self._conclude_tool_output()
                self.await_user()
        self._known = set()
        self.trace.end()
        self.on_end()

    def judge(self) -> None:
        """Ask the judges about the results that have come in."""
        while self._due:
            with self._judging(job := self._due.pop(0)) as judge:
                score = judge()
                if inspect.iscoroutine(score):
                    score.close()
                if inspect.isawaitable(score):
                    raise TypeError("this framework is synchronous, so its judge must be too")
                job.scored(score)

    async def judge_async(self) -> None:
        """Do as `judge`, without letting a slow judge block the event loop."""
        while self._due:
            with self._judging(job := self._due.pop(0)) as judge:
                score = await asyncio.to_thread(judge)
                job.scored(await score if inspect.isawaitable(score) else score)

    @contextmanager
    def _judging(self, job: Job) -> Iterator[Callable[[], Score | Awaitable[Score]]]:
        judge = job.settings and job.settings.judge
        assert callable(judge)
        token = judging.set(True)
        try:
            with self.trace.current():
                yield lambda: judge(job.work())
        except Exception:
            log.exception("Cadmas: the judge failed, so %s's work is not scored.", job.agent)
            job.finish()
        finally:
            judging.reset(token)

    # How jobs end.

    def _is_final(self, job: Job) -> bool:
        """Say whether a reply that hands off to no agent ends its job."""
        reply = job.reply()
        if reply in (Reply.REFUSAL, Reply.REMARK):
            # Without a judge it stays open, in case the request is passed on after all.
            return job.started and (job.has_judge or job.worked)
        return reply is Reply.RESULT

    def _conclude(self, job: Job) -> None:
        """End a job that has given its result."""
        job.stop()
        job.worked = job.worked or job.reply() is Reply.RESULT
        judge = job.settings.judge if job.settings and job.pool else None
        if not judge:
            job.finish()
        elif isinstance(judge, str):
            job.submit(judge)
        elif job not in self._due:
            self._due.append(job)

    def _conclude_tool_output(self) -> None:
        """Take a tool's output for the result, now that the run has ended without another."""
        for job in list(self._latest.values()):
            if job.open and job.agent in self._known and job.reply() is Reply.TOOL_OUTPUT:
                self._floor = [other for other in self._floor if other is not job]
                self._conclude(job)

    def _leave_floor(self) -> list[Job]:
        left, self._floor = [job for job in self._floor if job.open], []
        return left

    def _release_all(self, keep: Job | None = None) -> None:
        for job in [job for job in self._floor if not job.busy and job is not keep]:
            self._release(job, handoff=False)

    def _release(self, job: Job, *, handoff: bool) -> None:
        """Take the floor from a job, for another agent."""
        job.stop()
        self._floor = [other for other in self._floor if other is not job]
        if not job.open:
            return
        reply = job.reply()
        if reply is Reply.QUESTION and not (handoff or job.pool):
            job.worked = True  # it has put a question to the team, as planners do
        if job.pool and not handoff and reply in (Reply.QUESTION, Reply.TOOL_OUTPUT):
            job.pause()
        elif reply is Reply.RESULT or (job.worked and not (job.pool and reply is Reply.QUESTION)):
            self._conclude(job)
        elif job.pool:
            job.pause()
            self._returned.append(job)
        elif self.fixed_order:
            job.finish()
        else:
            job.pass_on()

    def _drop(self, job: Job) -> None:
        if job.worked:
            job.finish()
        else:
            job.pass_on()

    def _decline(self, job: Job) -> None:
        job.close({"status": "declined"})
        if job.agent and job.decision and job.decision.mode == "live":
            self._declined.add(job.agent)

    def _settle(self, ending: Callable[[Job], Callable[[Job], None] | None]) -> None:
        """End each returned job in the way that `ending` names for it, if it names one."""
        for job in list(self._returned):
            if end := ending(job):
                self._returned.remove(job)
                if job.open:
                    end(job)

    def _settle_before(self, agent: str) -> None:
        def ending(job: Job) -> Callable[[Job], None] | None:
            if agent == job.agent:
                return Job.pause
            if agent in job.pool:
                return self._drop if job.reply() is Reply.QUESTION else self._decline
            return None if agent == job.sender or self.fixed_order else self._drop

        self._settle(ending)

    def _settle_all(self) -> None:
        def ending(job: Job) -> Callable[[Job], None]:
            if job.reply() is Reply.QUESTION:
                return Job.pause
            return Job.finish if self.fixed_order or job is self.holder else self._decline

        self._settle(ending)
        for job in self._floor:  # a member whose refusal is the last word has given its result
            if job.open and job.pool and not job.busy and job.reply() is Reply.REFUSAL:
                self._conclude(job)

    # How jobs begin.

    def _may_resume(self, agents: Collection[str]) -> bool:
        return self.shared and not self._new_request and self._known.isdisjoint(agents)

    def _make_way(self, router: Router) -> None:
        """End what the pool's next turn ends. A member that gave the request back has declined."""
        held = self.held(router)
        if held and held in self._floor and held.reply() is Reply.REFUSAL:
            self._release(held, handoff=False)
        if held and held in self._returned:
            self._returned.remove(held)
            if held.reply() is not Reply.QUESTION:
                self._decline(held)
        self._release_all(keep=held)

    def _choose(self, ask: Ask) -> str | None:
        router, proposed = ask.router, ask.proposed
        if self.run is None and not router.settings.judge and not self.shared:
            warn_once(
                f"nothing is learned about {list(router.names)}: give a judge, or report on a Run."
            )
        held = self.held(router)
        resume = self._may_resume(router.names)
        if held and held.decision and not (resume and held.decision.id):
            if _binds(held.decision, proposed, held.agent):
                return held.agent if held.decision.mode == "live" else proposed
            resume = False
        decision = self._decide(ask, resume=resume)
        if decision.resumed and not _binds(decision, proposed, decision.agent):
            decision = self._decide(ask, resume=False)
        if decision.resumed:
            self._resume(router, decision)
            return decision.agent if decision.mode == "live" else proposed
        if held and resume and not decision.id:  # the sidecar is down, and cannot say otherwise
            live = held.decision and held.decision.mode == "live"
            return held.agent if live else proposed
        if held:
            self._forget(held, ended_elsewhere=resume)
        self._known.update(router.names)
        offer = self._pool_job(router, decision, None, ask.text)
        self._offers.append(offer)
        if self.run:
            self.run._add(offer)
        return decision.agent

    def _decide(self, ask: Ask, *, resume: bool) -> Decision:
        names, proposed = set(ask.router.names), ask.proposed
        # Sending a request again to the agent that handed it back would make a loop.
        declined = self._declined if names - self._declined - set(ask.barred) else set()
        if proposed in declined:
            proposed = None
        fields: HandoffFields = {
            "exclude": sorted(names & ({*ask.barred, *declined} - {proposed})),
            "from_": ask.sender,
            "proposed": proposed,
            "session": self.session,
            **self._link_to(self.holder),
        }
        if resume:
            fields["resume"] = True
        with self.trace.current():
            return ask.router.decide(ask.text, fields)

    def _resume(self, router: Router, decision: Decision | None) -> None:
        """Make the sidecar's word on a pool's open job this process's too."""
        self._known.update(router.names)
        held = self.held(router)
        if held and held.decision and held.decision.id in (None, decision and decision.id):
            held.resumed = bool(held.decision.id)  # another process may have added to its cost
            return
        if held:
            self._forget(held, ended_elsewhere=True)
        if decision and decision.agent:
            task, earlier = _since(decision.resumed_text, self.history)
            job = self._pool_job(router, decision, decision.agent, task or self.request)
            job.recall(earlier)
            self._latest[decision.agent] = job

    def _forget(self, job: Job, *, ended_elsewhere: bool) -> None:
        if not ended_elsewhere:
            self._drop(job)
        self._latest.pop(job.agent or "", None)

    def _pool_job(self, router: Router, decision: Decision, agent: str | None, task: str) -> Job:
        return Job(
            agent,
            task,
            self._transcript,
            sender=self.holder.agent if self.holder else decision.from_,
            decision=decision,
            settings=router.settings,
            pool=router.names,
        )

    def _take_offer(self, agent: str) -> Job | None:
        offer = next((job for job in self._offers if agent in job.pool), None)
        if offer:
            self._offers.remove(offer)
            offer.agent = agent
            earlier, self._last_in_pool[offer.pool] = self._last_in_pool.get(offer.pool), offer
            if earlier and earlier.agent != agent:
                earlier.successor = offer
                earlier.retried = self.fixed_order or asks_again(offer.task, earlier.task)
        if not self.fixed_order:  # where branches run in parallel, another may yet take its own
            self._cancel_offers()
        return offer

    def _cancel_offers(self) -> None:
        while self._offers:
            self._offers.pop().cancel()

    def _observe(
        self, agent: str, previous: Job | None, specialists: Collection[str], chooser: str | None
    ) -> Job:
        """Record a handoff that the framework has made, if the conversation is watched."""
        sender = previous.agent if previous else chooser
        if sender == agent:
            sender, previous = None, None
        resume, decision = self._may_resume([agent]), None
        if self.watch:
            fields: HandoffFields = {"proposed": agent, "from_": sender, "session": self.session}
            if sender and specialists:
                fields["specialists"] = sorted({*specialists, agent} - {sender})
            if resume:
                fields["resume"] = True
            fields.update(self._link_to(previous))
            with never_raises(), self.trace.current():
                decision = self.watch.client.observe(self.watch.task(self.request), **fields)
        job = Job(
            agent,
            self.request,
            self._transcript,
            sender=sender,
            decision=decision,
            settings=self.watch,
        )
        job.resumed = resume
        return job

    def _link_to(self, previous: Job | None) -> HandoffFields:
        """Return the fields that tie a handoff to the job that it comes from."""
        if not (previous and previous.decision and previous.decision.id):
            return {}
        # After a change of topic, the route that the old request took was not a wrong one.
        moved_on = self._aside and (previous.answered or previous.resumed)
        worked = previous.worked or self.fixed_order or moved_on
        unknown = previous.resumed and not worked
        return {"previous": previous.decision.id, "worked": None if unknown else worked}


def _binds(decision: Decision, proposed: str | None, holder: str | None) -> bool:
    """Say whether an open job takes the turn. Outside live mode the framework's choice stands."""
    return decision.mode == "live" or proposed in (None, holder)


def _since(task: str | None, history: Sequence[dict[str, str]]) -> tuple[str, Transcript]:
    """Find a job's task, of which the sidecar keeps only the ends, and the messages after it."""
    messages = [{k: entry[k] for k in ("role", "name", "content")} for entry in history]
    asked = [i for i, entry in enumerate(messages) if entry["role"] == "user"]
    start = (task or "")[:200]
    matches = [i for i in asked if start and messages[i]["content"].startswith(start)]
    if matches:
        return messages[matches[-1]]["content"], messages[matches[-1] + 1 :]
    if task or not asked:
        return task or "", messages
    return messages[asked[0]]["content"], messages[asked[0] + 1 :]
