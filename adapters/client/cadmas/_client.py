"""The sidecar's API, as methods."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, TypeVar
from uuid import uuid4

from typing_extensions import Self, Unpack

from cadmas import answers
from cadmas._answer import Answer
from cadmas._delivery import Write, ordering_keys
from cadmas._errors import UnavailableError
from cadmas._ids import uuid7
from cadmas._link import Link
from cadmas._outbox import Outbox
from cadmas._reports import reports
from cadmas._requests import (
    AgentFields,
    Body,
    Context,
    DecisionFilters,
    DelegationFields,
    HandoffFields,
    OutcomeFields,
    OutcomeFilters,
    ReportFields,
    Step,
    Task,
    offline_decision,
    path,
    query_of,
    task_of,
    unrecorded_decision,
    whole_task,
    wire,
)
from cadmas._transport import HTTPTransport, Request, encode, trace_id
from cadmas.answers import Decision

A = TypeVar("A", bound=Answer)

_DEFAULT_URL = "http://127.0.0.1:7480"
_PAGE = 1000
# For calls that wait for a judge, for a tagger to split a task, or for a whole export.
_SLOW_TIMEOUT = 120.0

_shared: dict[tuple[str | None, ...], Client] = {}


class Client:
    """A connection to one namespace of a sidecar. Share it between threads.

    `handoff`, `record`, `observe` and `report` work while the sidecar is down. The other
    methods then raise UnavailableError. A request that is wrong raises RefusedError.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        namespace: str | None = None,
        token: str | None = None,
        timeout: float = 2.0,
        nats_options: Mapping[str, Any] | None = None,
    ) -> None:
        """Use CADMAS_URL, CADMAS_NAMESPACE and CADMAS_TOKEN for what is not given.

        With a nats:// or tls:// URL, `nats_options` go to nats-py's `connect`.
        """
        if timeout <= 0:
            raise ValueError(f"timeout must be a positive number of seconds, not {timeout}")
        url = (url or os.environ.get("CADMAS_URL") or _DEFAULT_URL).strip()
        self.namespace = namespace or os.environ.get("CADMAS_NAMESPACE", "").strip() or "default"
        self._over_nats = url.startswith(("nats://", "tls://"))
        # CADMAS_TOKEN is often set for HTTP, so it gives way to credentials in a NATS URL.
        if not token and not (self._over_nats and "@" in url):
            token = os.environ.get("CADMAS_TOKEN")
        token = (token or "").strip()
        if self._over_nats:
            from cadmas._nats import NATSTransport  # nats-py is optional

            transport = NATSTransport(url, token, nats_options or {})
            self._link = Link(transport, transport.address, timeout)
        else:
            self._link = Link(HTTPTransport(url, token), url, timeout)
        self._outbox = Outbox(self._link)
        self._announced: dict[str, AgentFields] = {}

    def handoff(self, task: str | Task | None = None, **fields: Unpack[HandoffFields]) -> Decision:
        """Ask who should take a task. With the sidecar down, the answer is `proposed` or None.

        With `after`, the task may be left out: it is that of the attempt that failed.
        """
        if task is None and not fields.get("after"):
            raise ValueError("pass a task, or after=, the id of the decision whose attempt failed")
        task = None if task is None else task_of(task)
        body = wire({"task": task, "request_id": uuid4().hex}) | wire(fields)
        if any(fields.get(name) for name in ("resume", "previous", "specialists", "after")):
            body = self._after_queued(body)
        try:
            decision = self._post("/v1/handoffs", body, Decision)
        except UnavailableError as error:
            self._link.warn_once(str(error))
            return offline_decision(self.namespace, task or {}, fields)
        self._link.all_well()
        return decision

    def observe(self, task: str | Task, **fields: Unpack[HandoffFields]) -> Decision:
        """Queue the record of a handoff to `proposed` that has already happened. It never waits.

        If the sidecar resumes an earlier job, the decision takes that job's id once
        the answer comes. This client accepts either id from then on.
        """
        if not fields.get("proposed"):
            raise ValueError("pass proposed=, the agent that was handed the task")
        decision_id = fields.get("id") or uuid7()
        body = {**wire(fields), "task": task_of(task), "observed": True, "id": decision_id}
        decision = unrecorded_decision(
            self.namespace, "observed", fields, id=decision_id, trace_id=trace_id()
        )
        self._outbox.put(Write("/v1/handoffs", {"namespace": self.namespace, **body}, [decision]))
        return decision

    def report(
        self, decisions: Decision | Sequence[Decision] | None = None, **fields: Unpack[ReportFields]
    ) -> None:
        """Queue a report on decisions, or on a `session` or a `trace_id`. It never waits.

        It carries a verdict, or only a cost, a latency or the progress of a job.
        """
        several = [decisions] if isinstance(decisions, Decision) else decisions
        for write in reports(self.namespace, several, fields):
            self._outbox.put(write)

    def record(
        self, session: str, steps: Sequence[Step], *, specialists: Sequence[str] | None = None
    ) -> None:
        """Queue the steps of a conversation. It never waits."""
        self._outbox.put(Write("/v1/steps", self._steps(session, steps, specialists)))

    def steps(
        self, session: str, steps: Sequence[Step], *, specialists: Sequence[str] | None = None
    ) -> answers.StepsReceipt:
        """Send the steps of a conversation now, and wait until they have been read."""
        body = self._after_queued(self._steps(session, steps, specialists))
        return self._post("/v1/steps", body, answers.StepsReceipt)

    def get_session(self, session: str) -> answers.Session:
        """Return a conversation's steps."""
        self._after_queued({"session": session})
        return self._get(path("sessions", session), {}, answers.Session)

    def delete_session(self, session: str) -> None:
        """Erase a conversation's text and steps, in the whole fleet."""
        self._after_queued({"session": session})
        self._link.send(self._request("DELETE", path("sessions", session)))

    def review(
        self, decision_id: str, *, agent: str | None = None, undo: bool = False
    ) -> answers.Record:
        """Say whose job a decision's request was, or take that back. None means nobody's."""
        body = {"decision_id": decision_id, **({"undo": True} if undo else {"agent": agent})}
        return self._post("/v1/reviews", self._after_queued(body), answers.Record)

    def outcome(self, **fields: Unpack[OutcomeFields]) -> answers.Receipt:
        """Send an outcome now, and return the sidecar's receipt."""
        body = self._after_queued({"id": uuid4().hex, **wire(fields)})
        timeout = _SLOW_TIMEOUT if fields.get("wait") else None
        return self._post("/v1/outcomes", body, answers.Receipt, timeout)

    def retract(
        self,
        ids: Sequence[str] | None = None,
        *,
        agent: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        source: Literal["human", "program", "judge", "silence"] | None = None,
        dry_run: bool | None = None,
    ) -> answers.Retracted:
        """Take back outcomes by id, or an agent's verdicts in a time range."""
        fields = {"since": since, "until": until, "source": source, "dry_run": dry_run}
        body = wire({"ids": ids, "agent": agent, **fields})
        return self._post("/v1/retractions", body, answers.Retracted)

    def reset(self, *, agent: str | None = None, all_agents: bool = False) -> answers.ResetResponse:
        """Forget what was learned of one agent, or of all in this namespace."""
        body = wire({"agent": agent, "all": all_agents})
        return self._post("/v1/resets", body, answers.ResetResponse)

    def export_learning(self) -> bytes:
        """Return all that this namespace has learned, as JSON Lines."""
        query = {"namespace": self.namespace}
        export = self._link.send(Request("GET", "/v1/export", query=query, timeout=_SLOW_TIMEOUT))
        if not export.endswith(b'{"type":"end"}\n'):
            raise UnavailableError("the export broke off; the sidecar's log says why")
        return export

    def import_learning(
        self, export: bytes, *, replace: bool = False
    ) -> answers.ImportLearningResponse:
        """Take the export of one namespace into this one, whole or not at all."""
        query = {"namespace": self.namespace, "replace": json.dumps(replace)}
        headers = {"Content-Type": "application/jsonl"}
        request = Request("POST", "/v1/import", export, query, headers, _SLOW_TIMEOUT)
        return self._read(request, answers.ImportLearningResponse)

    def delegate(self, task: str | Task, **fields: Unpack[DelegationFields]) -> answers.Delegation:
        """Pick an entry agent, split the task, and decide each step."""
        body = {"task": whole_task(task), "request_id": uuid4().hex, **wire(fields)}
        return self._post("/v1/tasks", body, answers.Delegation, _SLOW_TIMEOUT)

    def plan_team(
        self,
        task: str | Task,
        *,
        backbone: str,
        attempts: int | None = None,
        after: str | None = None,
        success_value: float | None = None,
    ) -> answers.Team:
        """Size a team to a backbone's competence on one task.

        `after` names the plan whose attempt failed. A plan with no roles then means stop.
        """
        fields = {"attempts": attempts, "after": after, "success_value": success_value}
        body = {"task": task_of(task), "backbone": backbone, **wire(fields)}
        return self._post("/v1/teams", self._after_queued(body), answers.Team)

    def list_teams(self, *, limit: int = 100) -> list[answers.TeamRecord]:
        """Return up to `limit` plans with their outcomes, the newest first."""
        return self._pages("teams", {}, answers.TeamPage, limit)

    def get_team(self, team_id: str) -> answers.TeamRecord:
        """Return a plan with its outcomes."""
        return self._get(path("teams", team_id), {}, answers.TeamRecord)

    def list_agents(self) -> list[answers.Agent]:
        """Return the registered agents."""
        return self._pages("agents", {}, answers.ListAgentsResponse)

    def get_agent(self, name: str) -> answers.Agent:
        """Return what is registered about an agent."""
        return self._get(path("agents", name), {}, answers.Agent)

    def put_agent(self, name: str, **fields: Unpack[AgentFields]) -> answers.Agent:
        """Register an agent, replacing what was declared before."""
        return self._read(self._request("PUT", path("agents", name), fields), answers.Agent)

    def patch_agent(self, name: str, **fields: Unpack[AgentFields]) -> answers.Agent:
        """Change the given fields of an agent. None removes one."""
        return self._read(self._request("PATCH", path("agents", name), fields), answers.Agent)

    def delete_agent(self, name: str) -> None:
        """Remove an agent from the registry. What was learned about it stays."""
        self._link.send(self._request("DELETE", path("agents", name)))

    def delete_namespace(self, name: str) -> None:
        """Delete a namespace, with its agents, beliefs and decisions."""
        self._link.send(Request("DELETE", path("namespaces", name)))

    def list_namespaces(self) -> list[answers.Namespace]:
        """Return the settings of every namespace."""
        return self._read(
            Request("GET", "/v1/namespaces"), answers.ListNamespacesResponse
        ).namespaces

    def get_namespace(self) -> answers.Namespace:
        """Return this namespace's settings."""
        return self._read(Request("GET", path("namespaces", self.namespace)), answers.Namespace)

    def put_namespace(
        self,
        *,
        mode: Literal["live", "shadow"] | None = None,
        learning: bool | None = None,
        share: float | None = None,
        budget: Mapping[str, float | None] | None = None,
        guard: bool | None = None,
    ) -> answers.Namespace:
        """Set this namespace's mode, share or budget, or stop its learning. The rest stays."""
        body = wire(
            {"mode": mode, "learning": learning, "share": share, "budget": budget, "guard": guard}
        )
        request = Request("PUT", path("namespaces", self.namespace), encode(body))
        return self._read(request, answers.Namespace)

    def get_lift(self, *, success_value: float | None = None) -> answers.Lift:
        """Compare the routed group with the control group."""
        return self._get("/v1/lift", {"success_value": success_value}, answers.Lift)

    def list_beliefs(
        self,
        *,
        agent: str | None = None,
        skill: str | None = None,
        context: Mapping[str, str] | None = None,
        observer: str | None = None,
    ) -> list[answers.Belief]:
        """Return every belief that matches."""
        labels = ",".join(f"{key}={value}" for key, value in context.items()) if context else None
        query = {"agent": agent, "skill": skill, "context": labels, "observer": observer}
        return self._pages("beliefs", query, answers.BeliefPage)

    def get_matrix(self, *, skill: str | None = None) -> answers.Matrix:
        """Return the agents' beliefs in the busiest contexts."""
        return self._get("/v1/matrix", {"skill": skill}, answers.Matrix)

    def get_cell(
        self, agent: str, skill: str, context: Context | None = None
    ) -> answers.CellHistory:
        """Return one belief with its history and its rivals."""
        labels = json.dumps(dict(context or {}))
        return self._get(
            "/v1/cell", {"agent": agent, "skill": skill, "context": labels}, answers.CellHistory
        )

    def get_activity(self, *, seconds: int | None = None) -> answers.Activity:
        """Return success, cost and share of work over time."""
        return self._get("/v1/activity", {"seconds": seconds}, answers.Activity)

    def list_decisions(
        self, *, limit: int = 100, **filters: Unpack[DecisionFilters]
    ) -> list[answers.Record]:
        """Return up to `limit` decisions with their outcomes, the newest first."""
        return self._pages("decisions", filters, answers.DecisionPage, limit)

    def get_decision(self, decision_id: str) -> answers.Record:
        """Return a decision with its outcomes."""
        decision_id = self._after_queued({"decision_id": decision_id})["decision_id"]
        return self._get(path("decisions", decision_id), {}, answers.Record)

    def get_routes(self, *, since: datetime | None = None) -> answers.Routes:
        """Return who hands requests to whom, and the wrong turns among those handoffs."""
        return self._get("/v1/routes", {"since": since}, answers.Routes)

    def get_confusion(
        self,
        *,
        agent: str | None = None,
        better_agent: str | None = None,
        from_: str | None = None,
        since: datetime | None = None,
    ) -> answers.Confusion:
        """Group the requests that went to one agent in another's place, or that nobody resolved."""
        query = {"agent": agent, "better_agent": better_agent, "from": from_, "since": since}
        return self._get("/v1/confusion", query, answers.Confusion)

    def get_traces(self) -> answers.TraceStatus:
        """Say what became of the spans that the sidecar has received."""
        return self._read(Request("GET", "/v1/traces"), answers.TraceStatus)

    def get_judges(self) -> answers.Judges:
        """Return how often each judge agrees with people."""
        return self._get("/v1/judges", {}, answers.Judges)

    def list_outcomes(
        self, *, limit: int = 100, **filters: Unpack[OutcomeFilters]
    ) -> list[answers.StandaloneOutcome]:
        """Return up to `limit` outcomes that have no decision, the newest first."""
        return self._pages("outcomes", filters, answers.OutcomePage, limit)

    def health(self) -> answers.Health:
        """Ask whether the process is alive."""
        return self._read(Request("GET", "/healthz"), answers.Health)

    def ready(self) -> answers.Health:
        """Ask whether handoffs are answered, and which parts are broken."""
        return self._read(Request("GET", "/readyz"), answers.Health)

    def metrics(self) -> str:
        """Return the metrics, in Prometheus's text format."""
        return self._link.send(Request("GET", "/metrics")).decode()

    def openapi(self) -> str:
        """Return the sidecar's OpenAPI description, as YAML."""
        return self._link.send(Request("GET", "/openapi.yaml")).decode()

    def get_dashboard_settings(self) -> answers.GetDashboardSettingsResponse:
        """Return the dashboard's settings, such as where Jaeger is."""
        return self._read(Request("GET", "/v1/dashboard"), answers.GetDashboardSettingsResponse)

    def flush(self, timeout: float = 10.0) -> bool:
        """Wait until the queued reports are delivered, and say whether they were."""
        return self._outbox.flush(timeout)

    def close(self) -> None:
        """Deliver what can be delivered, and release the connections."""
        self._outbox.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _announce(self, name: str, fields: AgentFields, *, replace: bool = True) -> None:
        """Register an agent in the background, once however many chats it is built for.

        Without `replace`, an agent that this client has already registered is left as it is.
        """
        known = self._announced.get(name)
        if known != fields and (replace or known is None) and not self._over_nats:
            self._announced[name] = fields
            self._outbox.put(Write(path("agents", name), fields, patch_in=self.namespace))

    def _steps(
        self, session: str, steps: Sequence[Step], specialists: Sequence[str] | None
    ) -> Body:
        # With ids, a request that has to be sent again counts once.
        named = [wire(step if "id" in step else {**step, "id": uuid7()}) for step in steps]
        fields = {"session": session, "specialists": specialists, "steps": named}
        return wire({"namespace": self.namespace, **fields})

    def _after_queued(self, body: Body) -> Body:
        """Wait for the queued writes that a request depends on, and use the ids they got."""
        self._outbox.wait_for(ordering_keys(body))
        return self._outbox.delivery.with_current_ids(body)

    def _request(self, method: str, route: str, body: Mapping[str, Any] | None = None) -> Request:
        payload = None if body is None else encode(body)
        return Request(method, route, payload, {"namespace": self.namespace})

    def _get(self, route: str, query: Mapping[str, Any], answer: type[A]) -> A:
        query = query_of({"namespace": self.namespace, **query})
        return self._read(Request("GET", route, query=query), answer)

    def _post(self, route: str, body: Body, answer: type[A], timeout: float | None = None) -> A:
        payload = encode({"namespace": self.namespace, **body})
        return self._read(Request("POST", route, payload, timeout=timeout), answer)

    def _read(self, request: Request, answer: type[A]) -> A:
        try:
            return answer.model_validate_json(self._link.send(request))
        except ValueError as error:
            raise UnavailableError(f"the answer to {request.path} is not a sidecar's") from error

    def _pages(
        self, kind: str, query: Mapping[str, Any], answer: type[Answer], limit: int | None = None
    ) -> list[Any]:
        found: list[Any] = []
        query = {**query, "limit": limit and min(limit, _PAGE)}
        while True:
            page = self._get(f"/v1/{kind}", query, answer)
            found += getattr(page, kind)
            query = {**query, "cursor": getattr(page, "next_cursor", None)}
            if not query["cursor"] or (limit is not None and len(found) >= limit):
                return found[:limit]


def shared_client() -> Client:
    """Return the process's client for CADMAS_URL, CADMAS_TOKEN and CADMAS_NAMESPACE as now set."""
    key = tuple(os.environ.get(f"CADMAS_{name}") for name in ("URL", "TOKEN", "NAMESPACE"))
    client = _shared.get(key)
    if client is None or client._link.closed.is_set():
        if client:
            _shared.pop(key, None)
        # Threads that race here must all get one client, or their writes would lose their order.
        client = _shared.setdefault(key, Client())
    return client
