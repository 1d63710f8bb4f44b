"""One small program for each way of routing: a task goes to ada, unless bo is better.

Each agent's model has the agent's name, so the scripted model knows who spoke.
"""

import asyncio
import importlib.util
import os
import shutil

import agents
import autogen
import openai
import pytest
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.conditions import TextMessageTermination
from autogen_agentchat.messages import MultiModalMessage
from autogen_agentchat.teams import RoundRobinGroupChat, SelectorGroupChat, Swarm
from autogen_core import Image
from autogen_ext.models.openai import OpenAIChatCompletionClient

import cadmas.ag2
import cadmas.agents
import cadmas.autogen
import desks_agent_framework as agent_framework
import desks_langgraph

agents.set_tracing_disabled(True)
# AG2 works out this constant again for every setting of every client, which is most of its time.
autogen.OpenAIWrapper.openai_kwargs = autogen.OpenAIWrapper.openai_kwargs.fget(None)

needs_swarm = pytest.mark.skipif(
    importlib.util.find_spec("swarm") is None,
    reason="OpenAI Swarm is not installed; it installs only from its git repository",
)


def needs(*programs):
    """Skip a test that lacks a system program, unless REQUIRE_PROGRAMS is set, as in CI."""
    missing = [name for name in programs if not shutil.which(name)]
    skip = bool(missing) and not os.environ.get("REQUIRE_PROGRAMS")
    return pytest.mark.skipif(skip, reason=f"needs {' and '.join(missing)} on PATH")


# Tasks given with these options share the one cell that sidecar.favour teaches.
CELL = {"skill": "work", "context": {}}
PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
    "+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
IMAGE = f"data:image/png;base64,{PIXEL}"


def model_client(model, name):
    info = {"family": "unknown", "vision": True, "function_calling": True}
    info |= {"json_output": False, "structured_output": False}
    return OpenAIChatCompletionClient(
        model=name, base_url=model.url, api_key="none", max_retries=0, model_info=info
    )


def assistant(model, name, **settings):
    return AssistantAgent(name, model_client(model, name), description=f"I am {name}", **settings)


def conversable(model, name, **settings):
    entry = {"model": name, "base_url": model.url, "api_key": "none", "max_retries": 0}
    return autogen.ConversableAgent(
        name,
        description=f"I am {name}",
        llm_config=autogen.LLMConfig({**entry, "price": [1000, 1000]}),  # one for each token
        human_input_mode="NEVER",
        **settings,
    )


def sdk_agent(model, name, **settings):
    client = openai.AsyncOpenAI(base_url=model.url, api_key="none", max_retries=0)
    return agents.Agent(name, model=agents.OpenAIChatCompletionsModel(name, client), **settings)


def openai_client(model):
    return openai.OpenAI(base_url=model.url, api_key="none", max_retries=0)


def agentchat_task(task):
    if isinstance(task, str):
        return task
    parts = [Image.from_uri(part) if part == IMAGE else part for part in task]
    return MultiModalMessage(source="user", content=parts)


def chat_content(task):
    if isinstance(task, str):
        return task
    image = {"type": "image_url", "image_url": {"url": IMAGE}}
    return [image if part == IMAGE else {"type": "text", "text": part} for part in task]


def autogen_pool(model, **options):
    async def ask(task):
        members = [assistant(model, "ada"), assistant(model, "bo")]
        team = RoundRobinGroupChat([cadmas.autogen.Pool("solver", members, **options)], max_turns=1)
        await team.run(task=agentchat_task(task))

    return ask


def autogen_selector(model, **options):
    async def ask(task):
        members = [assistant(model, "ada"), assistant(model, "bo")]
        select = cadmas.autogen.selector(members, existing=lambda _: "ada", **options)
        team = SelectorGroupChat(
            members, model_client(model, "selector"), selector_func=select, max_turns=1
        )
        await team.run(task=agentchat_task(task))

    return ask


def autogen_swarm(model, **options):
    async def ask(task):
        triage = assistant(model, "triage", handoffs=["ada"])
        ada, bo = (assistant(model, name, handoffs=["triage"]) for name in ("ada", "bo"))
        participants = cadmas.autogen.route_handoffs([triage, ada], [ada, bo], **options)
        done = TextMessageTermination("ada") | TextMessageTermination("bo")
        await Swarm(participants, termination_condition=done).run(task=agentchat_task(task))

    return ask


def _ag2_chat(model, options):
    user = autogen.ConversableAgent("user", human_input_mode="NEVER")
    ada, bo = conversable(model, "ada"), conversable(model, "bo")
    select = cadmas.ag2.selector([ada, bo], existing=lambda *_: ada, **options)
    chat = autogen.GroupChat([user, ada, bo], max_round=2, speaker_selection_method=select)
    return user, autogen.GroupChatManager(chat, silent=True)


def ag2(model, **options):
    async def ask(task):
        user, manager = _ag2_chat(model, options)
        message = {"content": chat_content(task)}
        await asyncio.to_thread(user.initiate_chat, manager, message=message, silent=True)

    return ask


def ag2_async(model, **options):
    async def ask(task):
        user, manager = _ag2_chat(model, options)
        await user.a_initiate_chat(manager, message={"content": chat_content(task)}, silent=True)

    return ask


def openai_swarm(model, stream=False, **options):
    import swarm

    import cadmas.swarm

    def transfer_to_ada():
        return ada

    def transfer_to_triage():
        return triage

    triage = swarm.Agent(name="triage", model="triage", functions=[transfer_to_ada])
    ada, bo = (swarm.Agent(name=n, model=n, functions=[transfer_to_triage]) for n in ("ada", "bo"))
    client = cadmas.swarm.Swarm(openai_client(model)).route([ada, bo], **options)

    def run(task):
        result = client.run(
            triage, [{"role": "user", "content": chat_content(task)}], stream=stream
        )
        return list(result) if stream else result

    return lambda task: asyncio.to_thread(run, task)


def openai_swarm_streamed(model, **options):
    return openai_swarm(model, stream=True, **options)


def agents_sdk(model, stream=False, **options):
    triage = sdk_agent(model, "triage")
    ada, bo = (sdk_agent(model, name, handoffs=[triage]) for name in ("ada", "bo"))
    triage.handoffs = [ada]
    cadmas.agents.route_handoffs(triage, [ada, bo], **options)

    async def ask(task):
        if not isinstance(task, str):
            image = {"type": "input_image", "image_url": IMAGE}
            parts = [image if p == IMAGE else {"type": "input_text", "text": p} for p in task]
            task = [{"role": "user", "content": parts}]
        if stream:
            return [
                event async for event in agents.Runner.run_streamed(triage, task).stream_events()
            ]
        return await agents.Runner.run(triage, task)

    return ask


def agents_sdk_streamed(model, **options):
    return agents_sdk(model, stream=True, **options)


def langgraph(model, **options):
    graph = desks_langgraph.routed(model, options)
    return lambda task: asyncio.to_thread(graph.invoke, desks_langgraph.user(chat_content(task)))


def langgraph_async(model, **options):
    graph = desks_langgraph.routed(model, options)
    return lambda task: graph.ainvoke(desks_langgraph.user(chat_content(task)))


UNSTREAMED_HANDOFFS = [autogen_swarm, pytest.param(openai_swarm, marks=needs_swarm), agents_sdk]
WITH_HANDOFFS = [
    *UNSTREAMED_HANDOFFS,
    pytest.param(openai_swarm_streamed, marks=needs_swarm),
    agents_sdk_streamed,
    langgraph,
    langgraph_async,
]
WITH_STAND_INS = [autogen_pool, langgraph, langgraph_async, *agent_framework.ALL]
ALL = [autogen_pool, autogen_selector, ag2, ag2_async, *WITH_HANDOFFS, *agent_framework.ALL]
WITH_HANDOFFS += agent_framework.WITH_HANDOFFS
