"""An AutoGen team whose solver is a pool of two agents with opposite strengths.

Start the sidecar, install "./adapters[autogen]", and run this file.
"""

import asyncio
import sys
from pathlib import Path

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_core.models import ModelInfo
from autogen_ext.models.openai import OpenAIChatCompletionClient

from cadmas.autogen import Pool

sys.path.append(str(Path(__file__).resolve().parents[1] / "scripted"))
import scripted

ENDPOINT = scripted.endpoint()
INFO = ModelInfo(
    family="unknown",
    vision=False,
    function_calling=True,
    json_output=False,
    structured_output=False,
)


def agent(name: str, model: str) -> AssistantAgent:
    client = OpenAIChatCompletionClient(
        model=model, base_url=ENDPOINT, api_key=scripted.API_KEY, model_info=INFO
    )
    return AssistantAgent(name, client, system_message="Answer the question.")


async def main() -> None:
    ada, bo = agent("autogen_ada", scripted.MODEL_A), agent("autogen_bo", scripted.MODEL_B)
    solver = Pool("solver", [ada, bo], judge=lambda work: scripted.correct(work.task, work.answer))
    team = RoundRobinGroupChat([solver], max_turns=1)

    tally = scripted.Tally()
    for task in scripted.tasks():
        reply = (await team.run(task=task)).messages[-1]
        tally.add(task, reply.metadata["cadmas_agent"], reply.to_text())
        await team.reset()


if __name__ == "__main__":
    asyncio.run(main())
