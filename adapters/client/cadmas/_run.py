"""One run of a program, so that one verdict can reach all its decisions."""

from contextvars import ContextVar, Token
from types import TracebackType
from uuid import uuid4

from typing_extensions import Self, Unpack

from cadmas._models import Decision, Verdict
from cadmas._requests import check_verdict
from cadmas._turn import Turn, report

current_run: ContextVar["Run | None"] = ContextVar("cadmas_run", default=None)


class Run:
    """Collects the decisions made inside its `with` block, in this thread or task.

    Runs that share a `session` are one conversation to the sidecar.
    """

    def __init__(self, session: str | None = None) -> None:
        self.session = session or uuid4().hex
        self._turns: list[Turn] = []
        self._tokens: list[Token[Run | None]] = []

    @property
    def decisions(self) -> list[Decision]:
        """The sidecar's decisions so far, in order."""
        return [turn.decision for turn in self._turns]

    @property
    def agents(self) -> list[str]:
        """The agents that really took those tasks."""
        return [turn.agent for turn in self._turns if turn.agent]

    def report(self, **verdict: Unpack[Verdict]) -> None:
        """Give the run's verdict to every turn that has none. It never waits."""
        check_verdict(verdict)
        shares: dict[object, list[Turn]] = {}
        for turn in self._turns:
            if turn.agent and not turn.closed:
                shares.setdefault((turn.client, turn.agent), []).append(turn)
        for turns in shares.values():
            report(turns, verdict)

    def __enter__(self) -> Self:
        self._tokens.append(current_run.set(self))
        return self

    def __exit__(
        self, _: type[BaseException] | None, error: BaseException | None, __: TracebackType | None
    ) -> None:
        current_run.reset(self._tokens.pop())
        for turn in self._turns:
            if turn.agent is None:
                turn.close(status="cancelled")
            elif error and turn.running:
                turn.failed(error)
