"""A support desk on the Agents SDK whose triage takes a wrong turn, and the line that shows it.

Start the sidecar, install "./adapters[agents]", and run this file. Its model is scripted, and
needs no key.
"""

import asyncio
import sys
from pathlib import Path
from typing import Any

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI

import cadmas
import cadmas.agents

sys.path.append(str(Path(__file__).resolve().parents[1] / "scripted"))
import scripted
from scripted import calling

# Each chat: what the customer says, and the model's replies in order.
CHATS: list[tuple[list[str], list[scripted.Json]]] = [
    (
        ["How much is a starter hive?"],
        [calling("transfer_to_sales"), {"content": "A starter hive costs $120."}],
    ),
    (
        ["I bought a hive last week and want my money back", "It is order 1042"],
        [
            calling("transfer_to_sales"),
            calling("transfer_to_triage", content="I'll get you over to the right team!"),
            calling("transfer_to_refunds"),
            {"content": "Which order is it?"},
            calling("refund", arguments='{"order": "1042"}'),
            {"content": "Refunded. Anything else?"},
        ],
    ),
    (
        ["Please refund order 977", "Thanks. Do you sell smokers?"],
        [
            calling("transfer_to_refunds"),
            calling("refund", arguments='{"order": "977"}'),
            {"content": "Order 977 is refunded."},
            calling("transfer_to_triage"),
            calling("transfer_to_sales"),
            {"content": "Yes, for $25."},
        ],
    ),
]


@function_tool
def refund(order: str) -> str:
    """Refund an order."""
    return f"Refunded order {order}"


def support_desk() -> Agent[None]:
    replies = (reply for _, script in CHATS for reply in script)
    llm = AsyncOpenAI(base_url=scripted.Model(lambda _: next(replies)).url, api_key="none")
    model = OpenAIChatCompletionsModel("scripted", llm)
    triage: Agent[None] = Agent("triage", model=model)
    sales: Agent[None] = Agent("sales", model=model, handoffs=[triage])
    refunds: Agent[None] = Agent("refunds", model=model, handoffs=[triage], tools=[refund])
    triage.handoffs = [sales, refunds]
    return triage


async def main() -> None:
    set_tracing_disabled(True)  # the SDK's own, which goes to OpenAI
    cadmas.agents.watch()

    triage = support_desk()
    for messages, _ in CHATS:
        agent = triage
        history: list[Any] = []
        for text in messages:
            result = await Runner.run(agent, [*history, {"role": "user", "content": text}])
            agent, history = result.last_agent, result.to_input_list()
            print(f"customer: {text}\n{agent.name}: {result.final_output}")
        print()

    client = cadmas.shared_client()
    if not client.flush():
        sys.exit("The chats ran, but no sidecar recorded them. Start one with: sidecar serve")
    for turn in client.get_routes().detours:
        print(
            f"Wrong turn: {turn.from_} sent {turn.examples[0].text!r} to {turn.agent}."
            f" It was for {turn.better_agent}."
        )


if __name__ == "__main__":
    asyncio.run(main())
