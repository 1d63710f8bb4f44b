"""One agent with a pool of models, in each framework. test_model_pools.py runs them all.

Each is built from the URL of a Chat Completions server, the models' names and the pool's
options. `ask` sends one message of an ongoing chat, runs any tool, and returns the last text.
"""

import asyncio
import importlib.util

import agents
import autogen_core
import openai
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.messages import MultiModalMessage
from autogen_core.model_context import UnboundedChatCompletionContext
from autogen_ext.models.openai import OpenAIChatCompletionClient
from pydantic import BaseModel

import cadmas.agents
import cadmas.autogen
import desks_agent_framework
from desks_langgraph import LangChainPool

PIXEL = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhf"
    "DwAChwGA60e6kgAAAABJRU5ErkJggg=="
)


class Answer(BaseModel):
    """What `structured` asks for."""

    answer: str


def autogen_client(url, name, **abilities):
    able = dict.fromkeys(["vision", "function_calling", "json_output", "structured_output"], True)
    info = {**able, "family": "unknown", **abilities}
    return OpenAIChatCompletionClient(
        model=name, base_url=url, api_key="none", max_retries=0, model_info=info
    )


class AutoGenPool:
    name = "autogen"

    def __init__(self, url, names, **options):
        self._pool = cadmas.autogen.ModelPool([autogen_client(url, n) for n in names], **options)
        self._context = UnboundedChatCompletionContext()

    async def ask(self, text, *, tool=None, image=False, structured=False, stream=False):
        agent = AssistantAgent(
            "helper",
            self._pool,
            model_context=self._context,
            tools=[tool] if tool else None,
            max_tool_iterations=5,
            model_client_stream=stream,
            output_content_type=Answer if structured else None,
        )
        if image:
            content = [text, autogen_core.Image.from_uri(PIXEL)]
            text = MultiModalMessage(source="user", content=content)
        return (await agent.run(task=text)).messages[-1].to_text()


class AgentsPool:
    name = "agents"

    def __init__(self, url, names, **options):
        api = openai.AsyncOpenAI(base_url=url, api_key="none", max_retries=0)
        models = [agents.OpenAIChatCompletionsModel(name, api) for name in names]
        self._pool = cadmas.agents.ModelPool(models, **options)
        self._history = []

    async def ask(self, text, *, tool=None, image=False, structured=False, stream=False):
        agent = agents.Agent(
            "helper",
            model=self._pool,
            tools=[agents.function_tool(tool)] if tool else [],
            output_type=Answer if structured else None,
        )
        parts = [{"type": "input_text", "text": text}, {"type": "input_image", "image_url": PIXEL}]
        asked = [*self._history, {"role": "user", "content": parts if image else text}]
        config = agents.RunConfig(tracing_disabled=True)
        if stream:
            result = agents.Runner.run_streamed(agent, asked, run_config=config)
            async for _ in result.stream_events():
                pass
        else:
            result = await agents.Runner.run(agent, asked, run_config=config)
        self._history = result.to_input_list()
        return result.final_output.model_dump_json() if structured else result.final_output


class SwarmPool:
    name = "swarm"
    # What the framework itself cannot ask for.
    without = ("structured",)

    def __init__(self, url, names, **options):
        import swarm

        from cadmas.swarm import ModelPool

        self._agent = swarm.Agent(model=ModelPool(names, **options))
        self._client = swarm.Swarm(openai.OpenAI(base_url=url, api_key="none", max_retries=0))
        self._history = []

    async def ask(self, text, *, tool=None, image=False, stream=False):
        self._agent.functions = [tool] if tool else []
        picture = {"type": "image_url", "image_url": {"url": PIXEL}}
        content = [{"type": "text", "text": text}, picture] if image else text
        asked = [*self._history, {"role": "user", "content": content}]

        def run():
            response = self._client.run(self._agent, asked, stream=stream)
            return list(response)[-1]["response"] if stream else response

        self._history = [*asked, *(await asyncio.to_thread(run)).messages]
        return self._history[-1]["content"]


POOLS = [AutoGenPool, AgentsPool, desks_agent_framework.Models, LangChainPool]
if importlib.util.find_spec("swarm"):
    POOLS.append(SwarmPool)
