"""Several models, presented to an agent as one model client."""

import functools
from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping, Sequence
from contextlib import aclosing
from typing import Any

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.base import TaskResult
from autogen_agentchat.teams import BaseGroupChat, Swarm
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

from cadmas._model_pool import (
    Ability,
    Completion,
    ModelOptions,
    ModelRouter,
    Prompt,
    ToolCall,
    by_name,
    needs_of,
)
from cadmas._options import never_raises, warn_once
from cadmas._text import text_of

_ABILITIES: dict[str, Ability] = {
    "function_calling": "tools",
    "vision": "images",
    "structured_output": "structured_output",
}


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
        self._clients = by_name(clients, _model_of)
        for client in self._clients.values():
            if not isinstance(client, ChatCompletionClient):
                raise TypeError(f"a pool's members must be model clients, not {client!r}")
        lacks = {name: list(_lacks(client)) for name, client in self._clients.items()}
        self._router = ModelRouter(list(self._clients), options, lacks)
        self._first = next(iter(self._clients.values()))
        _instrument()

    async def create(self, messages: Sequence[LLMMessage], **arguments: Any) -> CreateResult:
        return await self._router.call_async(
            self._prompt(messages, arguments),
            lambda name: self._clients[name].create(messages, **arguments),
            _completion,
        )

    def create_stream(
        self, messages: Sequence[LLMMessage], **arguments: Any
    ) -> AsyncGenerator[str | CreateResult, None]:
        return self._router.stream_async(
            self._prompt(messages, arguments),
            lambda name: self._clients[name].create_stream(messages, **arguments),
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
        return Prompt(list(_history(messages)), needs)


def _model_of(client: object) -> object:
    # AutoGen has no public way to read a client's model. A cache keeps its client in `client`.
    inner = getattr(client, "client", client)
    return getattr(inner, "_create_args", {}).get("model") or getattr(inner, "_model_name", None)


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
                output = text_of(result.content)
                yield {
                    "role": "tool",
                    "name": result.name,
                    "content": output,
                    "call": result.call_id,
                }
        elif isinstance(message, UserMessage):
            yield {"role": "user", "name": message.source, "content": text_of(message.content)}
        elif isinstance(message, AssistantMessage) and isinstance(message.content, str):
            yield {"role": "assistant", "name": message.source, "content": text_of(message.content)}


def _completion(result: CreateResult) -> Completion:
    tokens = (
        (0, 0) if result.cached else (result.usage.prompt_tokens, result.usage.completion_tokens)
    )
    if isinstance(result.content, str):
        return Completion(text_of(result.content), (), *tokens)
    calls = [ToolCall(call.id, call.name, call.arguments) for call in result.content]
    return Completion(text_of(result.thought), calls, *tokens)


@functools.cache
def _instrument() -> None:
    """Tell pools of the end of a run.

    By default an agent answers with its tool's output, and never calls its model again.
    """
    agent: Any = AssistantAgent
    team: Any = BaseGroupChat
    run = agent.run

    @functools.wraps(run)
    async def followed_run(self: AssistantAgent, **arguments: Any) -> Any:
        result = await run(self, **arguments)
        await _conclude([self])
        return result

    def followed(run_stream: Any) -> Any:
        @functools.wraps(run_stream)
        def followed_stream(self: Any, **arguments: Any) -> Any:
            stream = run_stream(self, **arguments)
            # In a Swarm, an agent that has called a tool was about to speak again.
            agents = [] if isinstance(self, Swarm) else getattr(self, "_participants", [self])
            return _concluding(stream, agents) if any(map(_pool_of, agents)) else stream

        return followed_stream

    agent.run = followed_run
    agent.run_stream, team.run_stream = followed(agent.run_stream), followed(team.run_stream)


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
                    await pool._router.start(Prompt(list(_history(messages)))).conclude_async()
