"""Follows a conversation as a series of jobs. Adapters only translate events into its methods.

One run of a framework, which _sessions.py starts, is told like this:

    user_said(text)            whenever the user speaks
    triage.correct(...)        when a specialist is chosen; see _triage.py
    route(ask)                 before a turn that a pool takes; _attempts.py retries it
    job = begin(agent)         an agent has the floor; tell its job what it does
    floor.handed_off(job, to)  it gives up the floor by a handoff,
    floor.replied(job)         or by its team's rules
    floor.judge()              after anything that can end a job
    end(error)                 the floor goes back to the user; then judge once more

Only `route`, `recall` and `judge` block. Each has a twin for asyncio.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass

from cadmas._async import off_loop
from cadmas._errors import CadmasError
from cadmas._floor import Floor
from cadmas._job import Job, Transcript
from cadmas._models import Decision, HandoffFields
from cadmas._options import Settings, never_raises, warn_once
from cadmas._reply import Reply, asks_again, drops_request, invites_request, may_change_topic
from cadmas._router import Router
from cadmas._run import Run
from cadmas._trace import Trace
from cadmas._triage import Choice, Triage

active: ContextVar["Conversation | None"] = ContextVar("cadmas_conversation", default=None)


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
        self.floor = Floor()
        self.triage = Triage(self)
        # The user's latest message.
        self.request = ""
        # Set for each run, by _sessions.py.
        self.run: Run | None = None
        self.watch: Settings | None = None
        self.history: Sequence[dict[str, str]] = ()
        self.running = False
        # Whether other processes may take part, so that only the sidecar knows what is open.
        self.shared = False
        self.on_end: Callable[[], None] = lambda: None

        self._transcript: Transcript = []
        self._latest: dict[str, Job] = {}
        # Decisions that no agent has taken up yet.
        self._offers: list[Job] = []
        # Each pool's last job for the user's latest message.
        self._last_in_pool: dict[Sequence[str], Job] = {}
        # The agents whose open jobs, if any, this run knows.
        self._known: set[str] = set()
        self._new_request = self._aside = False
        # The specialist whose "How can I help?" the user's latest message answers.
        self._inviter: str | None = None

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
        self._inviter = self._find_inviter()
        self.request = text or self.request
        self._last_in_pool = {}
        self.floor.clear()
        self.triage.clear()
        waiting = self.open_jobs()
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

    def _find_inviter(self) -> str | None:
        messages = (self.shared and self.history) or self._transcript
        last = next((m for m in reversed(messages) if m["role"] == "assistant"), None)
        if not (self.watch and last and invites_request(last["content"])):
            return None
        return None if last["name"] in self.watch.entries else last["name"]

    def route(self, ask: Ask) -> str | None:
        """Return the member that holds the pool's open job, or else the sidecar's choice.

        None leaves the choice to the framework.
        """
        self.floor.make_way_for_pool(ask.router.names, self.held(ask.router))
        self.floor.judge()
        return self._choose(ask)

    async def route_async(self, ask: Ask) -> str | None:
        self.floor.make_way_for_pool(ask.router.names, self.held(ask.router))
        await self.floor.judge_async()
        return await off_loop(self._choose, ask)

    def open_jobs(self) -> list[Job]:
        return [job for job in self._latest.values() if job.open]

    def held(self, router: Router) -> Job | None:
        """Return the pool's open job, as far as this process knows."""
        for job in reversed(list(self._latest.values())):
            if job.open and job.pool == router.names and job.client is router.settings.client:
                return job
        return None

    def recall(self, router: Router) -> None:
        """Find a member's open job before a turn that the program gave it without routing."""
        if not self.may_resume(router.names):
            return
        with suppress(CadmasError), self.trace.current():
            self._resume(router, router.unfinished(self.session))

    async def recall_async(self, router: Router) -> None:
        if self.may_resume(router.names):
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
        offer, choice = self._take_offer(agent), self.triage.take(agent)
        if self.watch and not (self._latest or chooser or offer or _has_reply(self.history)):
            self.watch.note_entry(agent)
        if job and job.open and job in self.floor and not offer:
            self.floor.give(job)
            return job
        self.floor.make_way_for(agent)
        if offer:
            if job and job.open:
                job.give_up()
            job = offer
        elif not (job and job.open) or (not job.pool and self.may_resume([agent])):
            job = self._observe(agent, after or self.floor.holder, specialists, chooser, choice)
        return self._give(agent, job)

    def retry(self, failed: Job) -> Job | None:
        """Ask who tries a pool's failed job next, and give that member the floor. It blocks."""
        assert failed.router
        with self.trace.current():
            decision = failed.router.decide_after(failed.task, failed.decision)
        agent = decision.agent
        if not (decision.id and decision.live and agent and agent in failed.pool):
            return None
        job = self._pool_job(failed.router, decision, agent, failed.task)
        job.take_over(failed)
        self.triage.drop()
        self._last_in_pool[job.pool] = job
        self.floor.make_way_for(agent)
        return self._give(agent, job)

    def _give(self, agent: str, job: Job) -> Job:
        self._latest.pop(agent, None)
        self._latest[agent] = job
        self.floor.give(job)
        self._known.add(agent)
        if self.run and job.decision:
            self.run._add(job)
        return job

    def stand_in(self, job: Job, agent: str) -> None:
        """Give the job of an agent that was unavailable to a peer."""
        self._latest.pop(job.agent or "", None)
        self._latest[agent] = job
        job.stand_in(agent)

    def end(self, error: BaseException | None = None, *, interrupted: bool = False) -> None:
        """End the run. One that was `interrupted` stopped before its agent could reply."""
        if not self.running:
            return
        self.running = False
        with never_raises(), self.trace.current():
            self._cancel_offers()
            self.triage.drop()
            if error or interrupted:
                self.floor.break_off(error)
            else:
                self._conclude_tool_output()
                self.floor.await_user()
        self._known = set()
        self.trace.end()
        self.on_end()

    def _conclude_tool_output(self) -> None:
        """Take a tool's output for the result, now that the run has ended without another."""
        for job in list(self._latest.values()):
            if job.open and job.agent in self._known and job.reply() is Reply.TOOL_OUTPUT:
                self.floor.conclude(job)

    def may_resume(self, agents: Collection[str]) -> bool:
        """Say whether one of these agents may have a job open in another process."""
        return self.shared and not self._new_request and self._known.isdisjoint(agents)

    def _choose(self, ask: Ask) -> str | None:
        router, proposed = ask.router, ask.proposed
        if self.run is None and not router.settings.judge and not self.shared:
            warn_once(
                f"nothing is learned about {list(router.names)}: give a judge, or report on a Run."
            )
        held = self.held(router)
        resume = self.may_resume(router.names)
        link = self.link_to(self.floor.holder) | self.triage.take_for_pool(router)
        if held and held.decision and not (resume and held.decision.id):
            if _binds(held.decision, proposed, held.agent):
                return held.agent if held.live else proposed
            resume = False
        decision = self._decide(ask, link, resume=resume)
        if decision.resumed and not _binds(decision, proposed, decision.agent):
            decision = self._decide(ask, link, resume=False)
        if decision.resumed:
            self._resume(router, decision)
            return decision.agent if decision.live else proposed
        if held and resume and not decision.id:  # the sidecar is down, and cannot say otherwise
            return held.agent if held.live else proposed
        if held:
            self._forget(held, ended_elsewhere=resume)
        self._known.update(router.names)
        offer = self._pool_job(router, decision, None, ask.text)
        self._offers.append(offer)
        if self.run:
            self.run._add(offer)
        return decision.agent

    def _decide(self, ask: Ask, link: HandoffFields, *, resume: bool) -> Decision:
        names, proposed = set(ask.router.names), ask.proposed
        # Sending a request again to the agent that handed it back would make a loop.
        declined = self.floor.declined if names - self.floor.declined - set(ask.barred) else set()
        if proposed in declined:
            proposed = None
        fields: HandoffFields = {
            "exclude": sorted(names & ({*ask.barred, *declined} - {proposed})),
            "from_": ask.sender,
            "proposed": proposed,
            "session": self.session,
            **link,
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
            job.give_up()
        self._latest.pop(job.agent or "", None)

    def _pool_job(self, router: Router, decision: Decision, agent: str | None, task: str) -> Job:
        return Job(
            agent,
            task,
            self._transcript,
            sender=self.floor.holder.agent if self.floor.holder else decision.from_,
            decision=decision,
            settings=router.settings,
            router=router,
        )

    def _take_offer(self, agent: str) -> Job | None:
        offer = next((job for job in self._offers if agent in job.pool), None)
        if offer:
            self._offers.remove(offer)
            offer.agent = agent
            earlier, self._last_in_pool[offer.pool] = self._last_in_pool.get(offer.pool), offer
            if earlier and earlier.agent != agent:
                earlier.successor = offer
                earlier.retried = self.floor.fixed_order or asks_again(offer.task, earlier.task)
        # Where branches run in parallel, another may yet take its own.
        if not self.floor.fixed_order:
            self._cancel_offers()
        return offer

    def _cancel_offers(self) -> None:
        while self._offers:
            self._offers.pop().cancel()

    def _observe(
        self,
        agent: str,
        previous: Job | None,
        specialists: Collection[str],
        chooser: str | None,
        choice: Choice | None,
    ) -> Job:
        """Record a handoff that the framework has made, if the conversation is watched."""
        sender = previous.agent if previous else chooser
        if sender == agent:
            sender, previous = None, None
        resume, decision = self.may_resume([agent]), None
        specialists = choice.labels if choice else specialists
        if choice and choice.decision:  # the sidecar was asked, and so has the record
            resume, decision = choice.decision.resumed, choice.decision
        elif self.watch:
            fields: HandoffFields = {"proposed": agent, "from_": sender, "session": self.session}
            if sender and specialists:
                fields["specialists"] = sorted({*specialists, agent} - {sender})
            if resume:
                fields["resume"] = True
            fields.update(self.link_to(previous))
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

    def link_to(self, previous: Job | None) -> HandoffFields:
        """Return the fields that tie a handoff to the job that it comes from."""
        if not (previous and previous.decision and previous.decision.id):
            return {}
        # After a change of topic, the route that the old request took was not a wrong one.
        moved_on = self._aside and (previous.answered or previous.resumed)
        invited = previous.agent == self._inviter and self.floor.had_request[:1] == [previous]
        worked = previous.worked or self.floor.fixed_order or moved_on or invited
        unknown = previous.resumed and not worked
        return {"previous": previous.decision.id, "worked": None if unknown else worked}


def _binds(decision: Decision, proposed: str | None, holder: str | None) -> bool:
    """Say whether an open job takes the turn. Where it is not live, the framework chooses."""
    return decision.live or proposed in (None, holder)


def _has_reply(history: Sequence[dict[str, str]]) -> bool:
    return any(message["role"] == "assistant" for message in history)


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
