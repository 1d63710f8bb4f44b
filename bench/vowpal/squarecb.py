#!/usr/bin/env python3
"""Vowpal Wabbit's SquareCB as a rival for `sidecar replay --rival`; see docs/results.md."""

import json
import random
import sys
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from vowpalwabbit import Workspace  # type: ignore[import-untyped, import-not-found, unused-ignore]


@dataclass
class Choice:
    """What is needed to learn from a decision once its outcome arrives."""

    example: list[str]
    action: int
    probability: float


class SquareCB:
    """One episode's learner: a weight for each agent, each context, and each pair of them."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.workspace = Workspace(
            f"--cb_explore_adf --squarecb -q sa --quiet --random_seed {seed % 2**31}"
        )
        self.open: dict[str, Choice] = {}

    def choose(self, handoff: dict[str, Any]) -> str:
        """Draw an agent from the distribution that SquareCB predicts."""
        agents: list[str] = handoff["candidates"]
        actions = range(len(agents))
        example = [
            f"shared |s {features(handoff['task'])}",
            *(f"|a a{action}" for action in actions),
        ]
        odds = self.workspace.predict(example)
        (action,) = self.random.choices(actions, odds)
        self.open[handoff["request_id"]] = Choice(example, action, odds[action])
        return agents[action]

    def learn(self, outcome: dict[str, Any]) -> None:
        """Label the chosen action with its loss and the probability that it had."""
        choice = self.open.pop(outcome["decision_id"])
        line = 1 + choice.action
        choice.example[line] = f"0:{-outcome['score']}:{choice.probability} {choice.example[line]}"
        self.workspace.learn(choice.example)


def features(task: dict[str, Any]) -> str:
    """Name the task's skill and context, quoted because spaces, colons and bars are syntax."""
    labels = [f"{name}={value}" for name, value in sorted(task["context"].items())]
    return "b=" + quote(",".join([task["skill"], *labels]), safe="")


def main() -> None:
    """Answer the messages on standard input until it ends."""
    learner = SquareCB(0)
    for line in sys.stdin:
        match json.loads(line):
            case {"episode": {"seed": seed}}:
                learner.workspace.finish()
                learner = SquareCB(seed)
            case {"handoff": handoff}:
                print(json.dumps({"agent": learner.choose(handoff)}), flush=True)
            case {"outcome": outcome}:
                learner.learn(outcome)


if __name__ == "__main__":
    main()
