"""One agent with a pool of models, in each framework.

Each is built from the URL of a model server, the models' names and the pool's options. With
`bare=True` it has the first model and no pool. A model whose name ends in "-responses" is reached
by the Responses API. `ask` sends one message of an ongoing chat, runs any tool, and returns the
last text.
"""

import asyncio
import importlib.util

import agent_framework
import agent_framework_openai
import agents
import autogen_core
import openai
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.messages import MultiModalMessage
from autogen_core.model_context import UnboundedChatCompletionContext
from autogen_ext.models.openai import OpenAIChatCompletionClient
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy
from langchain_core.messages import AIMessage
from langchain_openai import ChatOpenAI
from pydantic import BaseModel

import cadmas.agent_framework
import cadmas.agents
import cadmas.autogen
import cadmas.langgraph

PIXEL = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhf"
    "DwAChwGA60e6kgAAAABJRU5ErkJggg=="
)


class Answer(BaseModel):
    """What `structured` asks for."""

    answer: str


def responds(name):
    return name.endswith("-responses")


def connection(url):
    return openai.AsyncOpenAI(base_url=url, api_key="none", max_retries=0)


def autogen_client(url, name, **abilities):
    able = dict.fromkeys(["vision", "function_calling", "json_output", "structured_output"], True)
    info = {**able, "family": "unknown", **abilities}
    return OpenAIChatCompletionClient(
        model=name, base_url=url, api_key="none", max_retries=0, model_info=info
    )


class AutoGenPool:
    name = "autogen"
    # What the framework itself cannot do.
    without = ("responses", "signatures", "reasoning_content")

    def __init__(self, url, names, bare=False, **options):
        clients = [autogen_client(url, name) for name in names]
        self._model = clients[0] if bare else cadmas.autogen.ModelPool(clients, **options)
        self._context = UnboundedChatCompletionContext()

    async def ask(self, text, *, tool=None, image=False, structured=False, stream=False):
        agent = AssistantAgent(
            "helper",
            self._model,
            model_context=self._context,
            tools=[tool] if tool else None,
            max_tool_iterations=5,
            model_client_stream=stream,
            output_content_type=Answer if structured else None,
        )
        if image:
            content = [text, autogen_core.Image.from_uri(PIXEL)]
            text = MultiModalMessage(source="user", content=content)
        reply = (await agent.run(task=text)).messages[-1]
        self.tokens_seen = reply.models_usage.prompt_tokens
        return reply.to_text()


class AgentsPool:
    name = "agents"
    without = ()

    def __init__(self, url, names, bare=False, **options):
        kinds = agents.OpenAIChatCompletionsModel, agents.OpenAIResponsesModel
        models = [kinds[responds(name)](name, connection(url)) for name in names]
        self._model = models[0] if bare else cadmas.agents.ModelPool(models, **options)
        self._history, self._last = [], None

    async def ask(
        self, text, *, tool=None, image=False, structured=False, stream=False, by_id=False
    ):
        agent = agents.Agent(
            "helper",
            model=self._model,
            tools=[agents.function_tool(tool)] if tool else [],
            output_type=Answer if structured else None,
        )
        parts = [{"type": "input_text", "text": text}, {"type": "input_image", "image_url": PIXEL}]
        asked = [
            *([] if by_id else self._history),
            {"role": "user", "content": parts if image else text},
        ]
        how = {
            "run_config": agents.RunConfig(tracing_disabled=True),
            "previous_response_id": self._last if by_id else None,
        }
        if stream:
            result = agents.Runner.run_streamed(agent, asked, **how)
            async for _ in result.stream_events():
                pass
        else:
            result = await agents.Runner.run(agent, asked, **how)
        self._history, self._last = result.to_input_list(), result.last_response_id
        self.tokens_seen = result.context_wrapper.usage.input_tokens
        return result.final_output.model_dump_json() if structured else result.final_output


class AgentFrameworkPool:
    name = "agent_framework"
    without = ("signatures", "reasoning_content")

    def __init__(self, url, names, bare=False, **options):
        api = agent_framework_openai
        kinds = api.OpenAIChatCompletionClient, api.OpenAIChatClient
        clients = [kinds[responds(name)](name, async_client=connection(url)) for name in names]
        model = clients[0] if bare else cadmas.agent_framework.ModelPool(clients, **options)
        self._agent = agent_framework.Agent(model)
        self._session = self._agent.create_session()

    async def ask(
        self, text, *, tool=None, image=False, structured=False, stream=False, by_id=False
    ):
        parts = [text, agent_framework.Content.from_uri(PIXEL)] if image else [text]
        reply = self._agent.run(
            agent_framework.Message("user", parts),
            session=self._session,
            tools=tool,
            options={"response_format": Answer} if structured else {"store": True} if by_id else {},
            stream=stream,
        )
        response = await (reply.get_final_response() if stream else reply)
        return response.messages[-1].text


class LangChainPool:
    """Streamed, it is async and its answer is its tokens."""

    name = "langgraph"
    without = ("signatures", "reasoning_content")

    def __init__(self, url, names, bare=False, middleware=(), **options):
        reach = {"base_url": url, "api_key": "none", "max_retries": 0}
        self._models = [ChatOpenAI(model=n, use_responses_api=responds(n), **reach) for n in names]
        pool = [] if bare else [cadmas.langgraph.ModelPool(self._models, **options)]
        self._middleware, self._history = [*middleware, *pool], []

    async def ask(
        self, text, *, tool=None, image=False, structured=False, stream=False, by_id=False
    ):
        for model in self._models:
            model.use_previous_response_id = by_id and model.use_responses_api
        schema = {"title": "Answer", "type": "object", "properties": {"answer": {"type": "string"}}}
        helper = create_agent(
            self._models[0],
            [tool] if tool else [],
            middleware=self._middleware,
            response_format=ProviderStrategy(schema) if structured else None,
        )
        parts = [{"type": "text", "text": text}, {"type": "image", "url": "data:image/png;base64,"}]
        asked = {
            "messages": [*self._history, {"role": "user", "content": parts if image else text}]
        }
        if not stream:
            self._history = (await asyncio.to_thread(helper.invoke, asked))["messages"]
            return self._history[-1].text
        tokens = ""
        async for mode, chunk in helper.astream(asked, stream_mode=["messages", "values"]):
            if mode == "values":
                self._history = chunk["messages"]
            elif isinstance(chunk[0], AIMessage):
                tokens += chunk[0].text
        self.tokens_seen = (self._history[-1].usage_metadata or {}).get("input_tokens", 0)
        return tokens


class SwarmPool:
    name = "swarm"
    without = ("structured", "responses", "streamed private state")

    def __init__(self, url, names, bare=False, **options):
        import swarm

        from cadmas.swarm import ModelPool

        self._agent = swarm.Agent(model=names[0] if bare else ModelPool(names, **options))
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


class LiteLLMPool:
    """A program that runs its own tools. LiteLLM's weights send it to the first model."""

    name = "litellm"
    without = ("responses", "streamed private state")

    def __init__(self, url, names, bare=False, **options):
        import litellm

        from cadmas.litellm import route

        reach = {"api_base": url, "api_key": "none", "max_retries": 0}
        deployments = [
            {
                "model_name": "chat",
                "litellm_params": {"model": f"openai/{name}", **reach},
                "model_info": {"cadmas_name": name},
            }
            for name in names
        ]
        deployments[0]["litellm_params"]["weight"] = 1
        router = litellm.Router(deployments, num_retries=0, disable_cooldowns=True)
        self._router, self._history = router if bare else route(router, **options), []
        self._join = litellm.stream_chunk_builder

    async def ask(self, text, *, tool=None, stream=False):
        function = {"name": tool.__name__, "parameters": {"type": "object"}} if tool else None
        tools = {"tools": [{"type": "function", "function": function}]} if tool else {}
        self._history.append({"role": "user", "content": text})
        while True:
            reply = await self._router.acompletion("chat", self._history, stream=stream, **tools)
            reply = self._join([chunk async for chunk in reply]) if stream else reply
            message = reply.choices[0].message
            self._history.append(message.model_dump(exclude_none=True))
            if not message.tool_calls:
                return message.content
            for call in message.tool_calls:
                self._history.append({"role": "tool", "tool_call_id": call.id, "content": tool()})


POOLS = [AutoGenPool, AgentsPool, AgentFrameworkPool, LangChainPool]
if importlib.util.find_spec("swarm"):
    POOLS.append(SwarmPool)
