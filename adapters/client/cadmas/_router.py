"""What every adapter does: choose within one pool, and never fail the program."""

import functools
import logging
import os
import threading
from collections import OrderedDict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TypedDict

from cadmas._async import AsyncClient
from cadmas._client import Client
from cadmas._errors import RefusedError
from cadmas._models import AgentFields, Context, Decision, HandoffFields, Task
from cadmas._requests import task_of
from cadmas._run import current_run
from cadmas._turn import Judge, Prices, Turn

log = logging.getLogger("cadmas")

_DESCRIPTION_CHARS = 2000
_REMEMBERED_REFUSALS = 1000


class Options(TypedDict, total=False):
    """The keyword arguments that every adapter takes."""

    judge: Judge | str
    """Scores each answer: a callable, or the name of one of the sidecar's judges."""
    skill: str
    """The skill of all the pool's tasks. Without it the sidecar tags each one."""
    context: Context
    """Their context, likewise."""
    prices: Prices
    """For each agent, the price of a million prompt tokens and of a million completion tokens."""
    client: Client | AsyncClient
    """Without it, a shared client for CADMAS_URL and the default namespace."""


@dataclass(frozen=True)
class Member:
    """What a framework knows about one of a pool's agents."""

    name: str
    description: str | None = None
    model: object = None
    human: bool = False


@functools.cache
def _shared_client(url: str | None, token: str | None) -> Client:
    return Client(url, token=token)


@functools.lru_cache(maxsize=256)
def warn_once(message: str) -> None:
    log.warning("Cadmas: %s", message)


class Router:
    """Opens turns for one pool of interchangeable agents."""

    def __init__(self, members: Sequence[Member], options: Options) -> None:
        _check(members, options)
        self.names = [member.name for member in members]
        self.options = options
        client = options.get("client") or _shared_client(
            os.environ.get("CADMAS_URL"), os.environ.get("CADMAS_TOKEN")
        )
        self._client = client.sync if isinstance(client, AsyncClient) else client
        self._lock = threading.Lock()
        self._declined: OrderedDict[tuple[str | None, int, str], None] = OrderedDict()
        for member in members:
            self._client._announce(member.name, _registration(member))

    def open(
        self,
        text: str,
        *,
        sender: str | None,
        proposed: str | None,
        chat: str | None = None,
        barred: Collection[str] = (),
    ) -> Turn:
        """Ask the sidecar. `barred` agents stay out, unless the framework proposed them."""
        run = current_run.get()
        if run is None and "judge" not in self.options:
            warn_once(f"nothing is learned about {self.names}: give a judge, or report on a Run.")
        session = run.session if run else chat
        declined = [n for n in self.names if (session, hash(text), n) in self._declined]
        out = {*barred, *declined} - {proposed}
        decision = self._decide(
            text,
            {
                "candidates": self.names,
                "exclude": sorted(out.intersection(self.names)),
                "from_": sender,
                "proposed": proposed,
                "session": session,
            },
        )
        turn = Turn(
            self._client, decision, text, self.options.get("judge"), self.options.get("prices")
        )
        turn.on_decline = lambda agent: self._remember((session, hash(text), agent))
        if run:
            run._turns.append(turn)
        return turn

    def order(self, decision: Decision) -> list[str]:
        """Return who should try the task: the chosen agent, then its stand-ins."""
        ruled_out = {entry.agent: entry.reason for entry in decision.ineligible}
        ranked = [c.agent for c in decision.candidates] if decision.mode == "live" else []
        eligible = [name for name in self.names if name not in ruled_out]
        resting = [name for name in self.names if ruled_out.get(name) == "unavailable"]
        everyone = [decision.agent, *ranked, *eligible, *resting]
        return list(dict.fromkeys(name for name in everyone if name in self.names and name))

    def _decide(self, text: str, fields: HandoffFields) -> Decision:
        task: Task = {"text": text}
        if "skill" in self.options:
            task["skill"] = self.options["skill"]
        if "context" in self.options:
            task["context"] = self.options["context"]
        try:
            return self._client.handoff(task, **fields)
        except RefusedError as error:
            warn_once(f"the sidecar refused a handoff, so the framework chooses: {error}")
            return Decision._offline(self._client.namespace, task_of(task), fields)

    def _remember(self, refusal: tuple[str | None, int, str]) -> None:
        # Sending a task again to the agent that handed it back would make a loop
        # that the unrouted program does not have.
        with self._lock:
            self._declined[refusal] = None
            if len(self._declined) > _REMEMBERED_REFUSALS:
                self._declined.popitem(last=False)


def _check(members: Sequence[Member], options: Options) -> None:
    names = [member.name for member in members]
    if unknown := options.keys() - Options.__annotations__.keys():
        known = ", ".join(Options.__annotations__)
        raise TypeError(f"unknown option {min(unknown)!r}; the options are {known}")
    if not names or len(set(names)) != len(names):
        raise ValueError(f"a pool needs one agent or more, with different names, not {names}")
    if humans := [member.name for member in members if member.human]:
        raise ValueError(f"{humans[0]!r} stands for a human, so it cannot be in a pool")
    if "prices" in options and (unpriced := set(names) - options["prices"].keys()):
        raise ValueError(f"prices must name every agent in the pool; {min(unpriced)!r} is missing")


def _registration(member: Member) -> AgentFields:
    """Return only what the framework knows, so that an operator's other fields stay."""
    fields: AgentFields = {}
    if member.description:
        fields["description"] = member.description[:_DESCRIPTION_CHARS]
    if isinstance(member.model, str):
        fields["backbone"] = member.model
    return fields
