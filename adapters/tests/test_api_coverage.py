"""Holds the client to api/openapi.yaml.

For a new operation: add a method to Client, a line to AsyncClient, and a row to CALLS.
"""

import inspect
import re
from datetime import datetime, timezone

import pytest
import yaml

from cadmas import AsyncClient, Client, _requests
from sidecar import ROOT

API = yaml.safe_load((ROOT / "api/openapi.yaml").read_text())
FOR_BROWSERS_AND_EXPORTERS = {"dashboard", "dashboardAsset", "exportTraces"}
OPERATIONS = {
    operation["operationId"]: (method.upper(), path)
    for path, methods in API["paths"].items()
    for method, operation in methods.items()
    if "operationId" in operation and operation["operationId"] not in FOR_BROWSERS_AND_EXPORTERS
}
TASK = {"text": "Prove that 91 is not prime", "skill": "math", "context": {"tool_use": False}}


def scored(client):
    return client.outcome(agent="ada", task=TASK, success=True)


def told(client):
    steps = [{"type": "user", "text": "Hello"}, {"type": "handoff", "agent": "bo", "to": "ada"}]
    return client.steps("chat-1", steps)


# Each runs in a namespace where the agent ada is registered.
CALLS = {
    "handoff": lambda c: c.handoff(TASK).agent == "ada",
    "outcome": lambda c: c.outcome(agent="ada", task=TASK, score=0.5).score == 0.5,
    "retract": lambda c: (
        scored(c)
        and c.retract(agent="ada", since=datetime(2020, 1, 1, tzinfo=timezone.utc)).retracted == 1
    ),
    "reset": lambda c: scored(c) and c.reset(agent="ada").cells == 1 and not c.list_beliefs(),
    "steps": lambda c: told(c).stored == 2,
    "getSession": lambda c: told(c) and c.get_session("chat-1").steps[1].to == "ada",
    "deleteSession": lambda c: (
        told(c) and (c.delete_session("chat-1") or b"Hello" not in c.export_learning())
    ),
    "review": lambda c: (
        told(c) and c.review(c.list_decisions(agent="ada")[0].id, agent="cy").outcomes
    ),
    "exportLearning": lambda c: b'"ada"' in c.export_learning(),
    "importLearning": lambda c: (
        c.import_learning(c.export_learning(), replace=True).namespaces[0].agents == 1
    ),
    "delegate": lambda c: (
        [d.agent for d in c.delegate("Two", subtasks=[TASK] * 2).subtasks] == ["ada"] * 2
    ),
    "getMatrix": lambda c: scored(c) and "ada" in str(c.get_matrix(skill="math")),
    "getCell": lambda c: scored(c) and "ada" in str(c.get_cell("ada", "math", TASK["context"])),
    "getActivity": lambda c: scored(c) and "ada" in str(c.get_activity(seconds=3600)),
    "planTeam": lambda c: c.plan_team(TASK, backbone="m").roles,
    "listTeams": lambda c: [c.plan_team(TASK, backbone="m").id] == [t.id for t in c.list_teams()],
    "getTeam": lambda c: c.get_team(c.plan_team(TASK, backbone="m").id).backbone == "m",
    "listAgents": lambda c: [agent.name for agent in c.list_agents()] == ["ada"],
    "getAgent": lambda c: c.get_agent("ada").skills == ["math"],
    "putAgent": lambda c: not c.put_agent("ada", cost=1).skills,
    "patchAgent": lambda c: c.patch_agent("ada", cost=1).skills == ["math"],
    "deleteNamespace": lambda c: (
        c.delete_namespace(c.namespace) or c.namespace not in [n.name for n in c.list_namespaces()]
    ),
    "deleteAgent": lambda c: c.delete_agent("ada") or c.list_agents() == [],
    "listNamespaces": lambda c: c.namespace in [n.name for n in c.list_namespaces()],
    "getNamespace": lambda c: c.get_namespace().mode == "live",
    "putNamespace": lambda c: c.put_namespace(learning=False).learning is False,
    "getLift": lambda c: (
        c.put_namespace(share=0.1, budget={"per_task": 2}, guard=False).budget.per_task == 2
        and c.get_lift(success_value=1).share == 0.1
    ),
    "listBeliefs": lambda c: c.list_beliefs(skill="math", context={"difficulty": "hard"}) == [],
    "listDecisions": lambda c: [c.handoff(TASK).id] == [d.id for d in c.list_decisions()],
    "getDecision": lambda c: c.get_decision(c.handoff(TASK).id).text == TASK["text"],
    "getConfusion": lambda c: c.get_confusion(agent="ada", better_agent="bo").model_fields_set,
    "getTraces": lambda c: c.get_traces().model_fields_set,
    "getJudges": lambda c: c.get_judges().judges == [],
    "listOutcomes": lambda c: [scored(c).id] == [o.id for o in c.list_outcomes(agent="ada")],
    "getRoutes": lambda c: (
        c.handoff(TASK, from_="bo")
        and c.get_routes(since=datetime(2020, 1, 1, tzinfo=timezone.utc)).routes[0].from_ == "bo"
    ),
    "getDashboardSettings": lambda c: "jaeger_url" in c.get_dashboard_settings().model_fields_set,
    "metrics": lambda c: "# TYPE" in c.metrics(),
    "openapi": lambda c: "/v1/handoffs" in c.openapi(),
    "health": lambda c: c.health().status == "ok",
    "ready": lambda c: c.ready().status == "ok",
}


@pytest.mark.parametrize("operation", sorted(OPERATIONS.keys() | CALLS.keys()))
def test_the_client_makes_every_operation(operation, client, monkeypatch):
    method, path = OPERATIONS[operation]
    assert operation in CALLS, f"the Python client lacks {method} {path}; see this file's docstring"
    client.put_agent("ada", skills=["math"])
    sent, send = [], client._link.send
    monkeypatch.setattr(client._link, "send", lambda r: sent.append(r) or send(r))

    assert CALLS[operation](client)
    pattern = re.sub(r"\{\w+\}", "[^/]+", path)
    assert any(r.method == method and re.fullmatch(pattern, r.path) for r in sent)


@pytest.mark.parametrize(
    ("schema", "fields", "set_otherwise"),
    [
        ("Task", _requests.Task, set()),
        ("Handoff", _requests.HandoffFields, {"namespace", "task"}),
        ("TaskRequest", _requests.DelegationFields, {"namespace", "task"}),
        ("Outcome", _requests.OutcomeFields, {"namespace"}),
        ("ConversationStep", _requests.Step, set()),
        ("Agent", _requests.AgentFields, {"namespace", "name", "unavailable_until"}),
    ],
)
def test_the_typed_keywords_are_the_apis_fields(schema, fields, set_otherwise):
    declared = API["components"]["schemas"][schema]["properties"].keys() - set_otherwise
    assert declared <= {name.removesuffix("_") for name in fields.__annotations__}


def test_list_decisions_takes_every_filter():
    parameters = API["paths"]["/v1/decisions"]["get"]["parameters"]
    names = {p.get("name") or p["$ref"].rpartition("/")[2].lower() for p in parameters}
    taken = {name.removesuffix("_") for name in _requests.DecisionFilters.__annotations__}
    assert names - {"namespace", "cursor", "limit"} <= taken


def test_the_async_client_has_every_method():
    public = {name for name in vars(Client) if not name.startswith("_")}
    assert public == {
        name
        for name, method in vars(AsyncClient).items()
        if inspect.iscoroutinefunction(method) and not name.startswith("_")
    }
