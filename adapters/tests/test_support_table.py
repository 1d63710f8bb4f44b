"""The table in docs/reference/frameworks.md claims just what the shared tests run."""

import importlib
import re

import pytest

import desks
import model_pools
from programs import needs_swarm
from sidecar import ROOT

# How the names of each adapter's desks begin.
DESKS = {
    "autogen": "AutoGen",
    "ag2": "AG2",
    "swarm": "OpenAISwarm",
    "agents": "AgentsSDK",
    "agent_framework": "AgentFramework",
    "langgraph": "LangGraph",
    "litellm": "LiteLLM",
}
PAGE = (ROOT / "docs/reference/frameworks.md").read_text()
ROWS = {
    module: cells.split(" | ")
    for module, cells in re.findall(r"`cadmas\.(\w+)` \| (.*) \|$", PAGE, re.MULTILINE)
}


def test_every_adapter_has_a_row():
    modules = {path.name.removesuffix(".py") for path in ROOT.glob("adapters/*/cadmas/[a-z]*")}
    own = {path.name.removesuffix(".py") for path in ROOT.glob("adapters/client/cadmas/*")}

    assert set(ROWS) == modules - own


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[needs_swarm] * (name == "swarm")) for name in ROWS]
)
def test_a_row_is_true(name):
    def among(cases):
        classes = (getattr(case, "values", [case])[0] for case in cases)
        return any(desk.__name__.startswith(DESKS[name]) for desk in classes)

    adapter = importlib.import_module(f"cadmas.{name}")
    has_models = any(pool.name == name for pool in model_pools.POOLS)
    tested = [among(desks.WATCHED), among(desks.FRAMEWORKS), among(desks.POOLED)]
    tested.append(has_models or name == "litellm")  # which test_litellm.py covers
    retrying = ["agents"] * among(desks.RETRYING) + ["models"] * has_models

    assert ROWS[name] == [*("yes" if it else "no" for it in tested), ", ".join(retrying) or "no"]
    assert (hasattr(adapter, "watch"), hasattr(adapter, "ModelPool")) == (tested[0], has_models)
