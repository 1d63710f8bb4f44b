"""Several models, presented to an agent as one model client."""

from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.base import TaskResult
from autogen_agentchat.teams import Swarm
from autogen_core import ComponentModel, Image
from autogen_core.models import (
    AssistantMessage,
    ChatCompletionClient,
    CreateResult,
    FunctionExecutionResultMessage,
    LLMMessage,
    ModelCapabilities,
    ModelInfo,
    RequestUsage,
    UserMessage,
)
from typing_extensions import Unpack

from cadmas._errors import never_raises, warn_once
from cadmas._model_pool import ModelRouter, by_name
from cadmas._model_prompt import Attempt, Completion, Prompt, ToolCall
from cadmas._model_usage import read_usage
from cadmas._openai import needs_of
from cadmas._options import Ability, ModelOptions
from cadmas._patches import Patches
from cadmas._text import text_of
from cadmas.autogen._agents import model_of

_ABILITIES: dict[str, Ability] = {
    "function_calling": "tools",
    "vision": "images",
    "structured_output": "structured_output",
}
_ASK_USAGE: dict[str, Any] = {"include_usage": True}
_USAGE_OPTIONS = {"include_usage", "stream_options"}


class ModelPool(ChatCompletionClient):
    """A model client that gives each job to the best of `clients`.

    The first client is the one the program would use anyway: it answers in shadow
    mode and while the sidecar is down. What each can do is read from its `model_info`.
    """

    def __init__(
        self,
        clients: Sequence[ChatCompletionClient] | Mapping[str, ChatCompletionClient],
        **options: Unpack[ModelOptions],
    ) -> None:
        self._clients = by_name(clients, model_of)
        for client in self._clients.values():
            if not isinstance(client, ChatCompletionClient):
                raise TypeError(f"a pool's members must be model clients, not {client!r}")
        lacks = {name: list(_lacks(client)) for name, client in self._clients.items()}
        listed = {name: model_of(client) for name, client in self._clients.items()}
        self._router = ModelRouter(listed, options, lacks)
        self._first = next(iter(self._clients.values()))
        self._among = list(listed) if PATCHES.apply() else list(listed)[:1]

    async def create(self, messages: Sequence[LLMMessage], **arguments: Any) -> CreateResult:
        return await self._router.call(
            self._prompt(messages, arguments),
            lambda attempt: self._clients[attempt.model].create(messages, **arguments),
            _completion,
        )

    def create_stream(
        self, messages: Sequence[LLMMessage], **arguments: Any
    ) -> AsyncGenerator[str | CreateResult, None]:
        async def invoke(attempt: Attempt) -> AsyncGenerator[str | CreateResult, None]:
            client = self._clients[attempt.model]
            asks = attempt.asks_usage = attempt.asks_usage and _streams_without_usage(client)
            stream = client.create_stream(messages, **arguments, **_ASK_USAGE if asks else {})
            async with aclosing(stream):
                async for chunk in stream:
                    if asks and isinstance(chunk, CreateResult):  # a limit on tokens would see it
                        attempt.usage, chunk.usage = read_usage(chunk.usage), RequestUsage(0, 0)
                    yield chunk

        chosen = {*arguments, *arguments.get("extra_create_args", ())} & _USAGE_OPTIONS
        return self._router.stream(
            replace(self._prompt(messages, arguments), lacks_usage=not chosen),
            invoke,
            lambda chunks: _completion(next(c for c in chunks if isinstance(c, CreateResult))),
            shows=lambda chunk: isinstance(chunk, str) and bool(chunk),
        )

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()

    def actual_usage(self) -> RequestUsage:
        return _sum([client.actual_usage() for client in self._clients.values()])

    def total_usage(self) -> RequestUsage:
        return _sum([client.total_usage() for client in self._clients.values()])

    def count_tokens(self, messages: Sequence[LLMMessage], **arguments: Any) -> int:
        return self._first.count_tokens(messages, **arguments)

    def remaining_tokens(self, messages: Sequence[LLMMessage], **arguments: Any) -> int:
        """Return the room that every model has left."""
        return min(c.remaining_tokens(messages, **arguments) for c in self._clients.values())

    @property
    def model_info(self) -> ModelInfo:
        """The first model's, but with each ability that any model has."""
        infos: list[Any] = [client.model_info for client in self._clients.values()]
        merged: Any = {key: bool(self._router.able([need])) for key, need in _ABILITIES.items()}
        for key in ("json_output", "multiple_system_messages"):  # which no routing depends on
            merged[key] = all(info.get(key) for info in infos)
        return {**infos[0], **merged}  # type: ignore[typeddict-item]

    @property
    def capabilities(self) -> ModelCapabilities:
        return self.model_info

    def dump_component(self) -> ComponentModel:
        warn_once("the dump of a ModelPool holds only its first model. Add the pool after loading.")
        return self._first.dump_component()

    def _prompt(self, messages: Sequence[LLMMessage], arguments: Mapping[str, Any]) -> Prompt:
        structured = isinstance(arguments.get("json_output"), type)
        needs = needs_of((), tools=arguments.get("tools"), structured=structured)
        parts = (part for m in messages if isinstance(m.content, list) for part in m.content)
        if any(isinstance(part, Image) for part in parts):
            needs.add("images")
        return Prompt(list(_history(messages)), needs, among=self._among, messages=messages)


def _streams_without_usage(client: object) -> bool:
    """Say whether a client is one of OpenAI's, and the program has not chosen for it."""
    openai = any(cls.__name__ == "BaseOpenAIChatCompletionClient" for cls in type(client).__mro__)
    return openai and "stream_options" not in getattr(client, "_create_args", ())


def _lacks(client: ChatCompletionClient) -> Iterator[Ability]:
    return (need for key, need in _ABILITIES.items() if client.model_info.get(key) is False)


def _sum(usages: Sequence[RequestUsage]) -> RequestUsage:
    return RequestUsage(
        sum(usage.prompt_tokens for usage in usages),
        sum(usage.completion_tokens for usage in usages),
    )


def _history(messages: Iterable[LLMMessage]) -> Iterator[dict[str, str]]:
    for message in messages:
        if isinstance(message, FunctionExecutionResultMessage):
            for result in message.content:
                entry = {"role": "tool", "name": result.name, "call": result.call_id}
                yield entry | {"content": text_of(result.content)}
        elif isinstance(message, UserMessage):
            yield {"role": "user", "name": message.source, "content": text_of(message.content)}
        elif isinstance(message, AssistantMessage) and isinstance(message.content, str):
            yield {"role": "assistant", "name": message.source, "content": text_of(message.content)}


def _completion(result: CreateResult) -> Completion:
    text, calls = result.content, []
    if not isinstance(result.content, str):
        text = result.thought or ""
        calls = [ToolCall(call.id, call.name, call.arguments) for call in result.content]
    return Completion(text_of(text), calls, read_usage(result.usage), cached=result.cached)


# By default an agent answers with its tool's output, and never calls its model again.
# So pools are told of the end of a run.


async def _run(own: Any, agent: AssistantAgent, /, **arguments: Any) -> Any:
    result = await own(agent, **arguments)
    await _conclude([agent])
    return result


def _run_stream(own: Any, runner: Any, /, **arguments: Any) -> Any:
    stream = own(runner, **arguments)
    # In a Swarm, an agent that has called a tool was about to speak again.
    agents = [] if isinstance(runner, Swarm) else getattr(runner, "_participants", [runner])
    return _concluding(stream, agents) if any(map(_pool_of, agents)) else stream


PATCHES = Patches(
    "AutoGen",
    wraps={
        "autogen_agentchat.agents:AssistantAgent.run": _run,
        "autogen_agentchat.agents:AssistantAgent.run_stream": _run_stream,
        "autogen_agentchat.teams:BaseGroupChat.run_stream": _run_stream,
    },
    needs=[
        "autogen_agentchat.agents:AssistantAgent._model_client",
        "autogen_agentchat.teams:BaseGroupChat._participants",
    ],
)


def _pool_of(agent: object) -> ModelPool | None:
    client = agent._model_client if isinstance(agent, AssistantAgent) else None
    return client if isinstance(client, ModelPool) else None


async def _concluding(stream: Any, agents: Sequence[Any]) -> AsyncGenerator[Any, None]:
    async with aclosing(stream):
        async for item in stream:
            if isinstance(item, TaskResult):
                await _conclude(agents)
            yield item


async def _conclude(agents: Sequence[Any]) -> None:
    for agent in agents:
        if pool := _pool_of(agent):
            with never_raises():
                messages = await agent.model_context.get_messages()
                if messages and isinstance(messages[-1], FunctionExecutionResultMessage):
                    await pool._router.start(Prompt(list(_history(messages)))).conclude()
