"""A Swarm program whose transfer function is routed without being rewritten.

Start the sidecar, install ./adapters and Swarm (see docs/guides/swarm.md), and run this file.
"""

import sys
from pathlib import Path

from openai import OpenAI
from swarm import Agent

from cadmas.swarm import Swarm

sys.path.append(str(Path(__file__).resolve().parents[1] / "scripted"))
import scripted

ada = Agent(name="swarm_ada", model=scripted.MODEL_A, instructions="Answer the question.")
bo = Agent(name="swarm_bo", model=scripted.MODEL_B, instructions="Answer the question.")


def transfer_to_solver() -> Agent:
    """Pass the question to the agent that answers questions."""
    return ada


triage = Agent(
    name="triage",
    model=scripted.MODEL_A,
    instructions="Transfer every question to the solver.",
    functions=[transfer_to_solver],
)


def main() -> None:
    client = Swarm(OpenAI(base_url=scripted.endpoint(), api_key=scripted.API_KEY))
    client.route([ada, bo], judge=lambda work: scripted.correct(work.task, work.answer))

    tally = scripted.Tally()
    for task in scripted.tasks():
        response = client.run(triage, [{"role": "user", "content": task}])
        tally.add(task, response.agent.name, response.messages[-1]["content"] or "")


if __name__ == "__main__":
    main()
