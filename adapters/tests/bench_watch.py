"""Measures what `watch` adds to a turn, with the sidecar up, down and stalled, and what
a watched conversation costs the sidecar.

    python adapters/tests/bench_watch.py path/to/sidecar

A chat is four turns: triage, sales, triage, refunds. The models answer at once, in this
process. Bare and watched chats alternate, and each figure is a difference of medians.
"""

import asyncio
import importlib.util
import itertools
import logging
import os
import statistics
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import agents
import autogen
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import Swarm as SwarmTeam
from autogen_core import FunctionCall
from autogen_core.models import CreateResult, RequestUsage
from autogen_ext.models.replay import ReplayChatCompletionClient
from openai.types.chat import ChatCompletion
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage

import cadmas
import cadmas.ag2
import cadmas.agents
import cadmas.autogen
import dialogues
from sidecar import Sidecar

CHATS = 100
ROUTES = {"triage": ["sales", "refunds"], "sales": ["triage"], "refunds": ["triage"]}
PATH = ["sales", "triage", "refunds", None]
ASKED = "My order arrived broken, and I would like my money back."
ANSWER = "I have refunded $20 to your card. It takes three days to arrive. Anything else?"


def openai_swarm(client):
    import swarm

    import cadmas.swarm

    def create(**_):
        message = {"role": "assistant", "content": ANSWER}
        if target := next(path):
            function = {"name": f"transfer_to_{target}", "arguments": "{}"}
            call = {"id": "1", "type": "function", "function": function}
            message |= {"content": None, "tool_calls": [call]}
        choice = {"index": 0, "finish_reason": "stop", "message": message}
        return ChatCompletion(
            id="1", created=0, model="m", object="chat.completion", choices=[choice]
        )

    def transfer(agent):
        def function():
            return agent

        function.__name__ = f"transfer_to_{agent.name}"
        return function

    path, team = itertools.cycle(PATH), {name: swarm.Agent(name=name) for name in ROUTES}
    for name, targets in ROUTES.items():
        team[name].functions = [transfer(team[target]) for target in targets]
    runner = swarm.Swarm(
        SimpleNamespace(chat=SimpleNamespace(completions=SimpleNamespace(create=create)))
    )

    async def chat():
        runner.run(team["triage"], [{"role": "user", "content": ASKED}])

    chat.scope = lambda: cadmas.swarm.watch(client=client) if client else nullcontext()

    return chat


def sdk_item(call, tool, words):
    if tool:
        return ResponseFunctionToolCall(
            type="function_call", call_id=call, name=tool, arguments="{}"
        )
    text = {"type": "output_text", "text": words, "annotations": []}
    return ResponseOutputMessage(
        id="1", type="message", role="assistant", status="completed", content=[text]
    )


def agents_sdk(client):
    class Model(agents.Model):
        async def get_response(self, *_, **__):
            number, target = next(path)
            item = sdk_item(str(number), target and f"transfer_to_{target}", ANSWER)
            return agents.ModelResponse([item], agents.Usage(), None)

        def stream_response(self, *_, **__):
            raise NotImplementedError

    path = enumerate(itertools.cycle(PATH))
    team = {name: agents.Agent(name, model=Model()) for name in ROUTES}
    for name, targets in ROUTES.items():
        team[name].handoffs = [team[target] for target in targets]

    async def chat():
        await agents.Runner.run(team["triage"], ASKED)

    chat.scope = lambda: cadmas.agents.watch(client=client) if client else nullcontext()

    return chat


def autogen_swarm(client):
    class Model(ReplayChatCompletionClient):
        async def create(self, *_, **__):
            target = next(path)
            content = [FunctionCall("1", "{}", f"transfer_to_{target}")] if target else ANSWER
            usage = RequestUsage(20, 5)
            return CreateResult(finish_reason="stop", content=content, usage=usage, cached=False)

    path = itertools.cycle(PATH)
    info = {"family": "unknown", "vision": False, "function_calling": True}
    model = Model([], model_info=info | {"json_output": False, "structured_output": False})
    members = [AssistantAgent(name, model, handoffs=targets) for name, targets in ROUTES.items()]
    team = SwarmTeam(members, max_turns=len(PATH))
    if client:
        cadmas.autogen.watch(team, client=client)

    async def chat():
        await team.run(task=ASKED)
        await team.reset()

    return chat


def ag2(client):
    replies = {"triage": "One moment.", "sales": "Sorry, let me transfer you.", "refunds": ANSWER}
    team = {
        name: autogen.ConversableAgent(name, human_input_mode="NEVER", default_auto_reply=reply)
        for name, reply in replies.items()
    }
    user = autogen.ConversableAgent("user", human_input_mode="NEVER")
    path = itertools.cycle(["triage", *PATH[:-1]])
    group = autogen.GroupChat(
        [user, *team.values()], max_round=5, speaker_selection_method=lambda *_: team[next(path)]
    )
    manager = autogen.GroupChatManager(group, silent=True)
    if client:
        cadmas.ag2.watch(group, client=client)

    async def chat():
        user.initiate_chat(manager, message=ASKED, silent=True)

    return chat


async def added(program, client, *, drain):
    """Return the processor milliseconds, in the run's thread and in all, that a turn gains."""
    chats = [program(None), program(client)]
    waited, used = ([], []), ([], [])
    for _ in range(CHATS):
        for index, chat in enumerate(chats):
            with getattr(chat, "scope", nullcontext)():
                start, cpu = time.thread_time(), time.process_time()
                await chat()
                waited[index].append(time.thread_time() - start)
                if drain:
                    assert client.flush(60)
                used[index].append(time.process_time() - cpu)
    return [
        1000 * (statistics.median(watched) - statistics.median(bare)) / len(PATH)
        for bare, watched in (waited, used)
    ]


async def sidecar_time(sidecar):
    """Return the sidecar's processor milliseconds for a conversation of ten messages, on Linux."""

    def used():
        fields = Path(f"/proc/{sidecar._process.pid}/stat").read_text().rpartition(")")[2].split()
        return 1000 * (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    conversations = dialogues.made_up("hub", CHATS, wrong=0.12, follow_ups=4)
    replies = []

    class Model(agents.Model):
        async def get_response(self, *_, **__):
            return agents.ModelResponse([sdk_item(*replies.pop(0))], agents.Usage(), None)

        def stream_response(self, *_, **__):
            raise NotImplementedError

    tools = [agents.function_tool(lambda: "paid", name_override="pay")]
    triage = agents.Agent("triage", model=Model())
    triage.handoffs = [
        agents.Agent(name, model=Model(), tools=tools, handoffs=[triage])
        for name in conversations[0]["specialists"]
    ]
    with cadmas.Client(sidecar.url, timeout=60) as client, cadmas.agents.watch(client=client):
        before = used()
        for conversation in conversations:
            for asked, *steps in dialogues.messages(conversation):
                replies += [(uuid4().hex, tool_in(step), step.get("text")) for step in steps]
                with cadmas.Run(conversation["session"]):
                    await agents.Runner.run(triage, asked["text"])
                assert client.flush(60)
        await asyncio.sleep(2)  # for what it does in the background
        return (used() - before) / CHATS


def tool_in(step):
    return f"transfer_to_{step['to']}" if "to" in step else step.get("name")


async def main(binary):
    agents.set_tracing_disabled(True)
    logging.disable(logging.WARNING)
    programs = [agents_sdk, autogen_swarm, ag2]
    if importlib.util.find_spec("swarm"):
        programs.insert(0, openai_swarm)
    with tempfile.TemporaryDirectory() as folder:
        sidecar = Sidecar(binary, Path(folder))
        try:
            print(f"sidecar, for ten messages: {await sidecar_time(sidecar):.1f} processor ms")
            print(
                "processor ms added to a turn: in its thread (with the delivery in the background)"
            )
            for state, change in (
                ("up", None),
                ("stalled", sidecar.freeze),
                ("down", sidecar.stop),
            ):
                if change:
                    change()
                for program in programs:
                    with cadmas.Client(sidecar.url) as client:
                        waited, used = await added(program, client, drain=state == "up")
                    print(f"{state:8} {program.__name__:14} {waited:5.2f} ({used:.2f})", flush=True)
        finally:
            sidecar.stop()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
