"""One run of a program, so that one verdict can reach all its jobs."""

from collections import OrderedDict
from contextvars import ContextVar, Token
from uuid import uuid4
from weakref import WeakValueDictionary

from typing_extensions import Self, Unpack

from cadmas._async import AsyncClient
from cadmas._client import Client, shared_client
from cadmas._errors import warn_once
from cadmas._pool_job import PASS_MARK, Job, State, report
from cadmas._requests import Verdict, check_verdict
from cadmas.answers import Decision

current_run: ContextVar["Run | None"] = ContextVar("cadmas_run", default=None)

_SOURCES = (None, "judge", "program", "human")

# The client that each named session last used in this process.
_clients: OrderedDict[str, Client] = OrderedDict()
_MAX_SESSIONS = 10_000
# The latest run of each named session that is still inside its `with` block.
_entered: WeakValueDictionary[str, "Run"] = WeakValueDictionary()


class Run:
    """Collects the jobs done inside its `with` block, in this thread or task.

    Runs that share a `session` are one conversation, in whichever process they are.
    `client` says where to report on a session that this process has not seen.
    """

    def __init__(
        self, session: str | None = None, *, client: Client | AsyncClient | None = None
    ) -> None:
        self.session = session or uuid4().hex
        self._named = bool(session)
        self._client = client.sync if isinstance(client, AsyncClient) else client
        self._overlapped = False
        self._jobs: dict[Job, None] = {}
        # The watched conversations that it took part in, and the agents that took its turns.
        self._watched: set[tuple[Client, str]] = set()
        self._agents: list[str] = []
        self._tokens: list[Token[Run | None]] = []

    @property
    def decisions(self) -> list[Decision]:
        """The pools' decisions so far, in order."""
        return [job.decision for job in self._jobs]

    @property
    def agents(self) -> list[str]:
        """The members that really took those tasks or, with no pool, the agents that spoke."""
        return [job.agent for job in self._jobs if job.agent] or list(self._agents)

    def report(self, **verdict: Unpack[Verdict]) -> None:
        """Give a verdict to the jobs that did the work. It never waits.

        With a `session` it reaches the whole conversation, and otherwise this run's jobs.
        """
        check_verdict(verdict)
        if verdict.get("source") not in _SOURCES:
            raise ValueError(f"source must be human, program or judge, not {verdict['source']!r}")
        jobs = self._awaiting(verdict)
        sessions = set(self._watched)
        if self._named:
            sessions |= {(job.client, self.session) for job in jobs}
            known = self._client or _clients.get(self.session)
            sessions = sessions or {(known or shared_client(), self.session)}
        # Runs that overlap each have a verdict of their own.
        if sessions and not (self._overlapped and jobs) and "result" not in verdict:
            for client, session in sessions:
                client.report(session=session, **verdict)
        elif not self._jobs:
            warn_once(
                "a Run's report reached no job, so nothing was learned. Run the agents inside"
                " its `with` block, or give the runs of one conversation the same session."
            )
        # Also after a report on the session, since the sidecar may not have these decisions.
        shares: dict[object, list[Job]] = {}
        for job in jobs:
            shares.setdefault((job.client, job.agent), []).append(job)
        for share in shares.values():
            report(share, verdict)

    def _awaiting(self, verdict: Verdict) -> list[Job]:
        """Return the jobs that a verdict is for, and close those that a peer had to redo."""
        succeeded = verdict.get("success") or (verdict.get("score") or 0) >= PASS_MARK
        source = _SOURCES.index(verdict.get("source"))
        jobs = []
        for job in list(self._jobs):
            replaced = job.state is State.JUDGED and source > _SOURCES.index(job.source)
            if job.discarded:  # nobody but its judge saw its answer
                continue
            if not (job.agent and (job.state in (State.OPEN, State.FINISHED) or replaced)):
                continue
            if not (succeeded and job.was_redone()):
                jobs.append(job)
            elif not replaced:
                job.close({"status": "cancelled"})
        return jobs

    def _add(self, job: Job) -> None:
        self._jobs[job] = None
        self._remember(job.client)

    def _watch(self, client: Client, session: str) -> None:
        self._watched.add((client, session))
        self._remember(client)

    def _remember(self, client: Client) -> None:
        if self._named:
            _clients[self.session] = client
            if len(_clients) > _MAX_SESSIONS:
                _clients.popitem(last=False)

    def __enter__(self) -> Self:
        if self._named:
            if (other := _entered.get(self.session)) and other is not self:
                self._overlapped = other._overlapped = True
            _entered[self.session] = self
        self._tokens.append(current_run.set(self))
        return self

    def __exit__(self, *_: object) -> None:
        current_run.reset(self._tokens.pop())
        if _entered.get(self.session) is self:
            _entered.pop(self.session, None)
