"""Prints the microseconds that SquareCB takes to choose among ten agents and learn."""

import random
import statistics
import timeit

from vowpalwabbit import Workspace  # type: ignore[import-untyped, import-not-found, unused-ignore]

AGENTS = range(10)
STEPS = 2000


def main() -> None:
    """Time the two calls of a step, with as little Python around them as can be."""
    workspace = Workspace("--cb_explore_adf --squarecb -q sa --quiet")
    actions = [f"|a a{agent}" for agent in AGENTS]
    draw = random.Random(1)

    def step() -> None:
        example = [f"shared |s b={draw.randrange(10)}", *actions]
        odds = workspace.predict(example)
        (agent,) = draw.choices(AGENTS, odds)
        example[1 + agent] = f"0:{-draw.randrange(2)}:{odds[agent]} {actions[agent]}"
        workspace.learn(example)

    print(statistics.median(timeit.repeat(step, number=STEPS)) / STEPS * 1e6)


if __name__ == "__main__":
    main()
