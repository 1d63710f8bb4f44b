#!/usr/bin/env python3
"""The paper's learned router as a rival for `sidecar replay --rival`; see docs/results.md.

Each agent has a logistic regression of its success on the task's features. It is learned
online from the chosen agent's outcomes, like every router in a replay.
"""

import json
import math
import random
import re
import sys
from collections import defaultdict
from typing import Any

Features = dict[str, float]

# AdaGrad's step, and the share of tasks that go to a random agent.
RATE = 0.5
EXPLORE = 0.05


class Regression:
    """One agent's chance of success."""

    def __init__(self) -> None:
        self.weights: Features = defaultdict(float)
        self.squares: Features = defaultdict(lambda: 1.0)

    def predict(self, features: Features) -> float:
        """Return the chance, which is a half before any outcome."""
        logit = sum(self.weights.get(name, 0.0) * value for name, value in features.items())
        return 0.5 + math.tanh(logit / 2) / 2

    def learn(self, features: Features, score: float) -> None:
        """Take one step down the cross-entropy."""
        error = score - self.predict(features)
        for name, value in features.items():
            self.squares[name] += (error * value) ** 2
            self.weights[name] += RATE * error * value / math.sqrt(self.squares[name])


class Router:
    """One episode's learner. It tries each agent once, and then mostly the likeliest."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.models: dict[str, Regression] = {}
        self.open: dict[str, tuple[Regression, Features]] = {}

    def choose(self, handoff: dict[str, Any]) -> str:
        """Pick an agent, and remember what it was picked on."""
        agents: list[str] = handoff["candidates"]
        features = features_of(handoff["task"])
        untried = [agent for agent in agents if agent not in self.models]
        if untried or self.random.random() < EXPLORE:
            chosen = self.random.choice(untried or agents)
        else:
            chosen = max(agents, key=lambda agent: self.models[agent].predict(features))
        self.open[handoff["request_id"]] = self.models.setdefault(chosen, Regression()), features
        return chosen

    def learn(self, outcome: dict[str, Any]) -> None:
        """Teach the chosen agent's regression."""
        model, features = self.open.pop(outcome["decision_id"])
        model.learn(features, outcome["score"])


def features_of(task: dict[str, Any]) -> Features:
    """Return the skill, each label, the length and the words, which together weigh as one."""
    text = task.get("text", "")
    words = sorted(set(re.findall(r"\w+", text.lower())))
    tags = [("skill", task["skill"]), ("length", len(text).bit_length()), *task["context"].items()]
    return {
        "": 1.0,
        **{f"{name}={value}": 0.5 for name, value in tags},
        **{word: len(words) ** -0.5 for word in words},
    }


def main() -> None:
    """Answer the messages on standard input until it ends."""
    router = Router(0)
    for line in sys.stdin:
        match json.loads(line):
            case {"episode": {"seed": seed}}:
                router = Router(seed)
            case {"handoff": handoff}:
                print(json.dumps({"agent": router.choose(handoff)}), flush=True)
            case {"outcome": outcome}:
                router.learn(outcome)


if __name__ == "__main__":
    main()
