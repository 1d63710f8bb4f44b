"""An AutoGen pool whose small model fails a test, so that the large one tries.

Install "./adapters[autogen]". In this folder, start `sidecar serve --config cadmas.yaml`, and
run this file. The models are scripted and need no key; the test is really run.
"""

import asyncio
import sys
from pathlib import Path

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_core.models import ModelInfo
from autogen_ext.models.openai import OpenAIChatCompletionClient

import cadmas
from cadmas.autogen import Pool

sys.path.append(str(Path(__file__).resolve().parents[1] / "scripted"))
import scripted

TASK = "Write a Python function median(numbers)."
ANSWERS = {
    "small": "def median(numbers):\n    return sorted(numbers)[len(numbers) // 2]",
    "large": "from statistics import median",
}
INFO = ModelInfo(
    family="unknown",
    vision=False,
    function_calling=True,
    json_output=False,
    structured_output=False,
)


def coder(name: str, url: str) -> AssistantAgent:
    llm = OpenAIChatCompletionClient(model=name, base_url=url, api_key="none", model_info=INFO)
    return AssistantAgent(name, llm)


async def main() -> None:
    model = scripted.Model(lambda r: {"content": f"```python\n{ANSWERS[r['model']]}\n```"})
    pool = Pool(
        "coder",
        [coder("small", model.url), coder("large", model.url)],
        judge="median",
        attempts=2,
        prices={"small": (0.1, 0.4), "large": (2.5, 10)},
        success_value=0.01,
        explore=False,
    )
    with cadmas.Run() as run:
        result = await RoundRobinGroupChat([pool], max_turns=1).run(task=TASK)
    print(f"The team sees:\n{result.messages[-1].to_text()}\n")

    if not all(decision.id for decision in run.decisions):
        sys.exit("No sidecar answered. Start one with: sidecar serve --config cadmas.yaml")
    client = cadmas.shared_client()
    for number, decision in enumerate(run.decisions, 1):
        outcomes = client.get_decision(decision.id or "").outcomes
        passed = any(outcome.score == 1 for outcome in outcomes)
        print(f"Attempt {number}: {decision.agent} {'passed' if passed else 'failed'} the test")
    for trace_id in {decision.trace_id for decision in run.decisions if decision.trace_id}:
        print(f"Trace: {trace_id}")


if __name__ == "__main__":
    asyncio.run(main())
