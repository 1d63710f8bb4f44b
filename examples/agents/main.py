"""An Agents SDK program with a routed handoff, and one report at the end of each run.

Start the sidecar, install "./adapters[agents]", and run this file.
"""

import asyncio
import sys
from pathlib import Path

from agents import Agent, OpenAIChatCompletionsModel, Runner, set_tracing_disabled
from openai import AsyncOpenAI

from cadmas.agents import Run, route_handoffs

sys.path.append(str(Path(__file__).resolve().parents[1] / "scripted"))
import scripted

OPENAI = AsyncOpenAI(base_url=scripted.endpoint(), api_key=scripted.API_KEY)


def agent(name: str, model: str, instructions: str = "Answer the question.") -> Agent[None]:
    return Agent(name, instructions=instructions, model=OpenAIChatCompletionsModel(model, OPENAI))


async def main() -> None:
    set_tracing_disabled(True)  # the SDK's own, which uploads to OpenAI
    ada, bo = agent("agents_ada", scripted.MODEL_A), agent("agents_bo", scripted.MODEL_B)
    triage = agent("triage", scripted.MODEL_A, "Hand off every question.")
    triage.handoffs = [ada]
    route_handoffs(triage, [ada, bo])

    tally = scripted.Tally()
    for task in scripted.tasks():
        with Run() as run:
            result = await Runner.run(triage, task)
        run.report(success=scripted.correct(task, result.final_output))
        tally.add(task, result.last_agent.name, result.final_output)


if __name__ == "__main__":
    asyncio.run(main())
