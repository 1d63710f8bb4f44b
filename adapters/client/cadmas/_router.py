"""Chooses within one pool, and never fails the program."""

import atexit
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cadmas._coroutines import off_loop
from cadmas._errors import CadmasError, warn_once
from cadmas._options import Options, Settings
from cadmas._requests import AgentFields, HandoffFields, offline_decision, task_of
from cadmas.answers import Decision

DESCRIPTION_CHARS = 2000
_REGISTRATION_TIMEOUT = 0.5
_MAX_TRACKED_POOLS = 1000

# Whether each pool has been used. Servers build the same pool anew for each request.
_used: dict[tuple[str, ...], bool] = {}


@dataclass(frozen=True)
class Member:
    """What a framework knows about one of a pool's agents."""

    name: str
    description: str | None = None
    model: object = None
    human: bool = False
    # Whether it could act without a sign that the adapter can see.
    opaque: bool = False


class Router:
    """Asks the sidecar about one pool of interchangeable agents."""

    def __init__(
        self,
        members: Sequence[Member],
        options: Options,
        kind: type = Options,
        *,
        name: str | None = None,
    ) -> None:
        """`kind` says which options the pool takes: RetryOptions, if it can make another attempt.

        `name` is what the pool goes by in its team, if it has a name of its own.
        """
        self.settings = Settings(options, kind)
        self.names = tuple(member.name for member in members)
        revision = options.get("revision") or {}
        revisions = dict.fromkeys(self.names, revision) if isinstance(revision, str) else revision
        _check(members, self.settings)
        # What steps and triage call the pool, whichever member works.
        self.label = name if name and name not in self.names else f"{self.names[0]} (pool)"
        # Servers build the same pool anew for each request.
        self.key = self.settings.client, self.names
        for member in members:
            fields = _registration(member, revisions.get(member.name))
            self.settings.client._announce(member.name, fields)
        self._registering = bool(revisions)
        if len(_used) < _MAX_TRACKED_POOLS:
            _used.setdefault(self.names, False)

    async def decide(
        self, text: str, fields: HandoffFields, *, from_agent: bool = False
    ) -> Decision:
        """Ask who takes a task. With no answer, the decision names the proposed agent.

        `from_agent` says that the text is not the user's own, so that the sidecar does not keep it.
        """
        if self.names in _used:
            _used[self.names] = True
        client, task = self.settings.client, task_of(text)
        if from_agent:
            task["from_agent"] = True
        fields = {**fields, "candidates": self.names}
        if self.settings.attempts > 1:
            fields["attempts"] = self.settings.attempts

        def ask() -> Decision:  # the options that are functions may be slow too
            task.update(self.settings.task(text))
            for name in ("explore", "success_value"):
                if (value := self.settings.get(name, text)) is not None:
                    fields[name] = value
            if self._registering:  # a decision is stored with the revisions that the sidecar knows
                self._registering = False
                client.flush(_REGISTRATION_TIMEOUT)
            return client.handoff(None if fields.get("after") else task, **fields)

        try:
            return await off_loop(ask)
        except Exception as error:
            warn_once(f"the sidecar gave no decision, so the framework chooses: {error}")
            return offline_decision(client.namespace, task_of(task), fields)

    async def unfinished(self, session: str) -> Decision | None:
        """Return the pool's job that has not ended in a session, without deciding a new one.

        It raises a CadmasError if the sidecar cannot say.
        """
        decision = await off_loop(
            self.settings.client.handoff,
            {"skill": "general", "context": {}},  # which spares the tagger
            candidates=self.names,
            session=session,
            resume=True,
            dry_run=True,
        )
        if decision.reason == "sidecar_unavailable":
            raise CadmasError("the sidecar is down")
        return decision if decision.resumed and decision.reason != "observed" else None

    def order(self, decision: Decision) -> list[str]:
        """Return who should try the task: the chosen agent, then its stand-ins."""
        ruled_out = {entry.agent: entry.reason for entry in decision.ineligible or ()}
        ranked = [c.agent for c in decision.candidates] if decision.live else []
        eligible = [name for name in self.names if name not in ruled_out]
        resting = [name for name in self.names if ruled_out.get(name) == "unavailable"]
        untried = set(self.names) - set(decision.failed or ())
        everyone = [decision.agent, *ranked, *eligible, *resting]
        return list(dict.fromkeys(name for name in everyone if name in untried and name))


@atexit.register
def _warn_of_unused_pools() -> None:
    for names, used in list(_used.items()):
        if not used:
            warn_once(
                f"routing among {list(names)} was set up but never used. Check that the run"
                " uses the routed client, team or agent, and hands off to one of these."
            )


def _check(members: Sequence[Member], settings: Settings) -> None:
    names = [member.name for member in members]
    if not names or len(set(names)) != len(names):
        raise ValueError(f"a pool needs one agent or more, with different names, not {names}")
    if humans := [member.name for member in members if member.human]:
        raise ValueError(f"{humans[0]!r} stands for a human, so it cannot be in a pool")
    for option in ("revision", "lacks"):
        given = settings.get(option)
        if isinstance(given, Mapping) and (strangers := given.keys() - set(names)):
            raise ValueError(f"{option} names {min(strangers)!r}, who is not in the pool {names}")
    opaque = [member.name for member in members if member.opaque]
    if opaque and settings.attempts > 1 and not settings.repeat_actions:
        raise ValueError(
            f"{opaque[0]!r} could act without a sign that the pool can see, and another attempt"
            " would then act again. If its work is safe to repeat, pass repeat_actions=True"
        )


def _registration(member: Member, revision: str | None) -> AgentFields:
    """Return only what the framework knows, so that an operator's other fields stay."""
    fields: AgentFields = {}
    if member.description:
        fields["description"] = member.description[:DESCRIPTION_CHARS]
    if isinstance(member.model, str):
        fields["backbone"] = member.model
    if revision:
        fields["revision"] = revision
    return fields
