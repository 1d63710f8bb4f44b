#!/usr/bin/env python3
"""Vowpal Wabbit's one-against-all learner, for `sidecar replay --rival` on a triage log.

It always asks the triage, and takes the proposal as a feature beside the words, word pairs
and letter groups of the text. See docs/results.md.
"""

import itertools
import json
import re
import sys
from typing import Any
from urllib.parse import quote

from vowpalwabbit import Workspace  # type: ignore[import-untyped, import-not-found, unused-ignore]

OPTIONS = "--quiet -b 22 --loss_function logistic -l 1.5"


class OneAgainstAll:
    """One episode's learner, for a log with one triage agent."""

    def __init__(self, specialists: list[str]) -> None:
        self.specialists = specialists
        self.workspace = Workspace(f"--oaa {len(specialists)} {OPTIONS}")
        self.example = ""

    def choose(self, handoff: dict[str, Any]) -> str:
        """Predict the resolver of a request that has a proposal."""
        self.example = features(handoff["task"]["text"], handoff["proposed"])
        return self.specialists[int(self.workspace.predict(self.example)) - 1]

    def learn(self, resolver: str) -> None:
        """Label the latest request."""
        self.workspace.learn(f"{self.specialists.index(resolver) + 1} {self.example}")


def features(text: str, proposed: str) -> str:
    """Write an example, quoting the proposal because spaces, colons and bars are syntax."""
    words = re.findall(r"\w+", text.lower())
    pairs = [f"{first}+{second}" for first, second in itertools.pairwise(words)]
    groups = [f"<{word}>"[at : at + 4] for word in words for at in range(max(1, len(word) - 1))]
    proposal = quote(proposed, safe="")
    return f"|w {' '.join(words)} |p {' '.join(pairs)} |g {' '.join(groups)} |t {proposal}"


def main() -> None:
    """Answer the messages on standard input until it ends."""
    learner = None
    for line in sys.stdin:
        match json.loads(line):
            case {"episode": _}:
                learner = None
            case {"handoff": handoff}:
                learner = learner or OneAgainstAll(handoff["specialists"])
                agent = learner.choose(handoff) if "proposed" in handoff else None
                print(json.dumps({"agent": agent}), flush=True)
            case {"outcome": outcome} if learner:
                learner.learn(outcome["agent"])


if __name__ == "__main__":
    main()
