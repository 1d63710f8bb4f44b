"""An Agent Framework handoff workflow whose solver is a pool of agents with opposite strengths.

Start the sidecar, install "./adapters[agent-framework]", and run this file.
"""

import asyncio
import sys
from pathlib import Path
from typing import Any

from agent_framework import Agent
from agent_framework.openai import OpenAIChatCompletionClient
from agent_framework.orchestrations import HandoffBuilder

from cadmas.agent_framework import Pool, watch

sys.path.append(str(Path(__file__).resolve().parents[1] / "scripted"))
import scripted

ENDPOINT = scripted.endpoint()


def agent(name: str, model: str, instructions: str) -> Agent[Any]:
    client = OpenAIChatCompletionClient(model, base_url=ENDPOINT, api_key=scripted.API_KEY)
    return Agent(client, instructions, name=name, require_per_service_call_history_persistence=True)


async def main() -> None:
    triage = agent("framework_triage", scripted.MODEL_A, "Hand every question to the solver.")
    ada = agent("framework_ada", scripted.MODEL_A, "Answer the question.")
    bo = agent("framework_bo", scripted.MODEL_B, "Answer the question.")
    solver = Pool("solver", [ada, bo], judge=lambda work: scripted.correct(work.task, work.answer))
    desk = HandoffBuilder(participants=[triage, solver]).with_start_agent(triage)
    desk.add_handoff(triage, [solver])

    tally = scripted.Tally()
    for task in scripted.tasks():
        reply = (await watch(desk.build()).run(task)).get_outputs()[-1]
        tally.add(task, reply.additional_properties.get("cadmas_agent", triage.name), reply.text)


if __name__ == "__main__":
    asyncio.run(main())
