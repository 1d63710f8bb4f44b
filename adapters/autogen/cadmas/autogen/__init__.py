"""Watching and learned routing for AutoGen AgentChat 0.7."""

from cadmas import Run
from cadmas.autogen._models import ModelPool
from cadmas.autogen._planned import graph_flow, run_team
from cadmas.autogen._pool import Pool, route_handoffs
from cadmas.autogen._selector import selector
from cadmas.autogen._teams import watch

__all__ = [
    "ModelPool",
    "Pool",
    "Run",
    "graph_flow",
    "route_handoffs",
    "run_team",
    "selector",
    "watch",
]
