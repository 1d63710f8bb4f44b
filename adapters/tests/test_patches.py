"""An adapter leaves a framework as it was: when a name that it needs is gone, and after `stop`."""

import importlib

import pytest

import desks
from cadmas import _patches
from desks import REFUNDS, decisions, to
from programs import CELL, needs_swarm
from sidecar import favour

TABLES = [
    pytest.param("cadmas._swarm_run", desks.OpenAISwarm, marks=needs_swarm),
    ("cadmas._agents_run", desks.AgentsSDK),
    ("cadmas.autogen._teams", desks.AutoGenSwarm),
    ("cadmas.ag2._chats", desks.AG2Selector),
    ("cadmas.agent_framework._workflows", desks.AgentFramework),
    ("cadmas.langgraph._graphs", desks.LangGraph),
]


def unused(module):
    """Return an adapter's table, as in a process that has not used it."""
    table = importlib.import_module(module).PATCHES
    for user in list(table._users):
        table.undo(user)
    return table


def hide(name, monkeypatch):
    """Make a name missing for Cadmas alone, as if the framework had renamed it."""
    find = _patches._find
    monkeypatch.setattr(_patches, "_find", lambda asked: find(asked + "_gone" * (asked == name)))


def now(table):
    owners = map(_patches._find, table.names)
    return [vars(owner).get(attribute) for owner, attribute in owners]


@pytest.mark.parametrize(("module", "desk"), TABLES)
async def test_without_any_one_name_the_program_runs_as_it_would_alone(
    module, desk, model, client, monkeypatch, warnings_logged
):
    favour(client, "bo", ["ada"], each=8)
    model.replies["triage"] = [to("ada")]
    table = unused(module)
    before = now(table)
    for name in table.names:
        with monkeypatch.context() as patch:
            hide(name, patch)
            pool = {"client": client, "judge": lambda _: True, **CELL}
            chat = desk(model, REFUNDS, watch={"client": client}, pool=pool)
            await chat.say("Refund me")

        assert model.speakers[-1] in ("ada", "bo")
        assert now(table) == before
        assert sum(f"no {name}," in warning for warning in warnings_logged()) == 1
    assert [decision for decision in decisions(client) if decision.reason == "observed"] == []


@pytest.mark.parametrize(("module", "desk"), TABLES[:2])
async def test_stop_puts_everything_back_that_no_pool_needs(module, desk, model, client):
    table, watching = unused(module), importlib.import_module(module).watching
    before = now(table)
    desk(model, REFUNDS, watch={"client": client})
    assert now(table) != before
    watching.stop()
    assert now(table) == before

    favour(client, "bo", ["ada"], each=8)
    pool = {"client": client, "judge": lambda _: True, **CELL}
    chat = desk(model, REFUNDS, watch={"client": client}, pool=pool)
    watching.stop()
    await chat.say("Refund me")
    assert [decision.agent for decision in decisions(client)] == ["bo"]


class Framework:
    def __init__(self):
        self._state = None

    def run(self):
        return ["run"]


def test_another_librarys_wrapper_survives_and_ours_is_not_doubled(monkeypatch):
    monkeypatch.setattr(Framework, "run", Framework.run)
    wraps = {f"{__name__}:Framework.run": lambda run, self: ["ours", *run(self)]}
    table = _patches.Patches("it", wraps, needs=[f"{__name__}:Framework._state"])
    assert table.apply("watch")
    ours = Framework.run
    Framework.run = lambda self: ["theirs", *ours(self)]
    table.undo("watch")
    assert table.apply("watch")

    assert Framework().run() == ["theirs", "ours", "run"]
