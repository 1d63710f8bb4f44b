"""The pools' jobs in one conversation. A member keeps its job until it has a result."""

from collections.abc import Collection
from contextlib import suppress

from cadmas._errors import CadmasError, never_raises, warn_once
from cadmas._pool_job import History, Job
from cadmas._requests import HandoffFields
from cadmas._router import Router
from cadmas._run import Run
from cadmas.answers import Decision


class Jobs:
    """Holds each pool's latest job. One run at a time uses it."""

    def __init__(self, session: str, message: str = "") -> None:
        self._session = session
        # The user's latest message. Any other task is an agent's writing.
        self.message = message
        self._latest: dict[object, Job] = {}
        # The jobs whose members have handed the request on untouched. Who takes it shows why.
        self._returned: list[Job] = []
        # The jobs that have had the user's latest message, and those that sent it back to a peer.
        self._current: list[Job] = []
        self._declined: list[Job] = []
        self.begin(None, (), named=False)

    def begin(self, run: Run | None, history: History, *, named: bool, rated: bool = False) -> None:
        """Start a run. In a `named` conversation, only the sidecar knows which jobs are open.

        `rated` says that the program has a way to give a verdict.
        """
        self._run, self.history, self.named, self.rated = run, history, named, rated
        # The pools whose open job, if any, this run knows.
        self._known: set[object] = set()

    def held(self, router: Router) -> Job | None:
        """Return the pool's open job, as far as this process knows."""
        job = self._latest.get(router.key)
        return job if job and job.open else None

    def heard(self, text: str) -> None:
        """Note a message from the user, which the open jobs take for their answer."""
        self.message, self._current, self._declined = text, [], []
        for job in self._latest.values():
            if job.open:
                job.heard(text)

    async def route(
        self, router: Router, text: str, fields: HandoffFields, barred: Collection[str]
    ) -> str | None:
        """Return the member that holds the pool's open job, or else the sidecar's choice.

        Call `take_back` and `judge` first.
        """
        if not (self.rated or router.settings.judge):
            warn_once(
                f"nothing is learned about {list(router.names)}: give a judge, or report on a Run."
            )
        held, proposed = self.held(router), fields.get("proposed")
        # A job that began while the sidecar was down is known only here.
        ask = self._may_resume(router) and not (held and not held.decision.id)
        self._known.add(router.key)
        if held and not ask and _binds(held.decision, proposed, held.agent):
            return held.agent if held.live else proposed
        decision = await self._decide(router, text, {**fields, "resume": ask or None}, barred)
        if decision.resumed and not _binds(decision, proposed, decision.agent):
            decision, ask = await self._decide(router, text, fields, barred), False
        if decision.resumed:
            self._resume(router, decision)
            return decision.agent if decision.live else proposed
        if held and ask and not decision.id:  # the sidecar is down, and cannot say otherwise
            return held.agent if held.live else proposed
        if held and not ask:
            held.give_up()
        self.add(Job(router, decision, None, text))
        return decision.agent

    async def recall(self, router: Router) -> None:
        """Find a member's open job before a turn that the program gave it without routing."""
        if self._may_resume(router):
            self._known.add(router.key)
            with never_raises("a job was not resumed"), suppress(CadmasError):
                self._resume(router, await router.unfinished(self._session))

    def add(self, job: Job) -> None:
        """Make a job its pool's latest."""
        self._latest[job.router.key] = job
        if self._run:
            self._run._add(job)

    def take(self, agent: str) -> Job | None:
        """Return the job that an agent's turn belongs to, if it is a member that has one."""
        for job in list(self._returned):
            if agent == job.agent and self._latest.get(job.router.key) is job:
                self._returned.remove(job)  # it goes on
            elif agent in job.router.names:
                self.take_back(job.router)
            elif agent != job.decision.from_:  # a third agent has the request
                self._returned.remove(job)
                job.give_up()
        for job in self._latest.values():
            if job.open and agent in job.router.names and job.agent in (None, agent):
                job.agent = agent
                if job not in self._current:
                    self._note_successor(job)
                    self._current.append(job)
                    self.add(job)
                return job
        return None

    def handed_on(self, job: Job, text: str) -> None:
        if job.handed_on(text):
            self._returned.append(job)

    def take_back(self, router: Router) -> None:
        """Note that the request goes again to a pool, so whoever returned it had declined it."""
        for job in [job for job in self._returned if job.router.key == router.key]:
            self._returned.remove(job)
            self._declined.append(job)
            if job.answer and job.settings.judge:  # only the judge can tell an excuse from a result
                job.conclude()
            elif job.open:
                job.close({"status": "declined"})

    async def judge(self) -> None:
        """Ask the judges about the results that have come in."""
        for job in list(self._latest.values()):
            await job.judge()

    def end(self, *, interrupted: bool, last: bool = False) -> None:
        """Give the user their turn. After a call's `last` run, no job can go on."""
        while self._returned:
            job = self._returned.pop()
            if interrupted:
                job.give_up()
            elif job.answer:
                job.conclude()
            elif job.open:
                job.close({"status": "declined"})
        for job in self._latest.values():
            if not (job.started or job.resumed):
                job.cancel()
            elif interrupted:
                job.pause()
            elif job not in self._current:  # the user has turned to another agent
                job.give_up()
            elif job.ends_with_tool:
                job.conclude()
            elif last and job.open:
                job.finish()
            else:
                job.pause()

    def _may_resume(self, router: Router) -> bool:
        return self.named and router.key not in self._known

    def _note_successor(self, job: Job) -> None:
        for earlier in self._current:
            if earlier.router.key == job.router.key and earlier.agent != job.agent:
                earlier.successor = earlier.successor or job

    async def _decide(
        self, router: Router, text: str, fields: HandoffFields, barred: Collection[str]
    ) -> Decision:
        # Sending a request again to the member that handed it back would make a loop.
        declined = {job.agent for job in self._declined if job.live}
        if not set(router.names) - declined - set(barred):
            declined = set()
        proposed = None if fields.get("proposed") in declined else fields.get("proposed")
        exclude = [n for n in router.names if n != proposed and (n in declined or n in barred)]
        asked: HandoffFields = {"proposed": proposed, "exclude": exclude, "session": self._session}
        return await router.decide(text, fields | asked, from_agent=text != self.message)

    def _resume(self, router: Router, decision: Decision | None) -> None:
        """Make the sidecar's word on a pool's open job this process's too."""
        held = self.held(router)
        if held and held.decision.id in (None, decision and decision.id):
            held.resumed = bool(held.decision.id)  # another process may have added to its cost
            return
        self._latest.pop(router.key, None)
        if decision and decision.agent:
            task, since = _since(decision.resumed_text or "", self.history)
            job = Job(router, decision, decision.agent, task)
            job.transcript, job.resumed = since, True
            self.add(job)


def _binds(decision: Decision, proposed: str | None, holder: str | None) -> bool:
    """Say whether an open job takes the turn. Where it is not live, the framework chooses."""
    return decision.live or proposed in (None, holder)


def _since(task: str, history: History) -> tuple[str, list[dict[str, str]]]:
    """Find a job's task, of which the sidecar keeps only the ends, and the messages after it."""
    messages = [{key: entry[key] for key in ("role", "name", "content")} for entry in history]
    asked = [i for i, entry in enumerate(messages) if entry["role"] == "user"]
    matches = [i for i in asked if task and messages[i]["content"].startswith(task[:200])]
    if not matches and (task or not asked):
        return task, messages
    first = matches[-1] if matches else asked[0]
    return messages[first]["content"], messages[first + 1 :]
