#!/usr/bin/env python3
"""LiteLLM's adaptive router as a rival for `--rival`; see docs/results.md.

It sorts tasks into its own seven types of request, as it does in a proxy.
"""

import asyncio
import functools
import json
import os
import random
import sys
from collections.abc import Callable, Hashable
from typing import Any

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or the import fetches a file

from litellm.router_strategy.adaptive_router.adaptive_router import AdaptiveRouter
from litellm.router_strategy.adaptive_router.bandit import apply_delta
from litellm.router_strategy.adaptive_router.classifier import classify_prompt
from litellm.types.router import AdaptiveRouterConfig, AdaptiveRouterWeights, RequestType

Task = dict[str, Any]

_classify = functools.cache(classify_prompt)


class Learner:
    """One episode's routers, one for each group of tasks."""

    def __init__(self, group: Callable[[Task], Hashable]) -> None:
        self._group = group
        self._routers: dict[Hashable, AdaptiveRouter] = {}
        self._open: dict[str, tuple[AdaptiveRouter, str]] = {}

    async def choose(self, handoff: dict[str, Any]) -> str:
        group = self._group(handoff["task"])
        if group not in self._routers:
            # By default cost has 0.3 of the weight, but the comparison counts only success.
            weights = AdaptiveRouterWeights(quality=1, cost=0)
            config = AdaptiveRouterConfig(available_models=handoff["candidates"], weights=weights)
            self._routers[group] = AdaptiveRouter("rival", config, {}, {})
        router = self._routers[group]
        agent: str = await router.pick_model(RequestType.GENERAL)
        self._open[handoff["request_id"]] = router, agent
        return agent

    def learn(self, outcome: dict[str, Any]) -> None:
        """Update as the router does, but by the true score, which it could only guess at."""
        router, agent = self._open.pop(outcome["decision_id"])
        cell, score = (RequestType.GENERAL, agent), outcome["score"]
        router._cells[cell] = apply_delta(router._cells[cell], score, 1 - score)


async def play(group: Callable[[Task], Hashable]) -> None:
    """Answer the messages on standard input until it ends."""
    learner = Learner(group)
    for line in sys.stdin:
        match json.loads(line):
            case {"episode": {"seed": seed}}:
                random.seed(seed)  # which its bandit draws from
                learner = Learner(group)
            case {"handoff": handoff}:
                print(json.dumps({"agent": await learner.choose(handoff)}), flush=True)
            case {"outcome": outcome}:
                learner.learn(outcome)


if __name__ == "__main__":
    asyncio.run(play(lambda task: _classify(task.get("text", ""))))
