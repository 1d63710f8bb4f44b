"""A pool of models behind one LangChain agent."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.structured_output import ToolStrategy
from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import ensure_config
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
from cadmas._text import text_of
from cadmas.langgraph._agents import model_name
from cadmas.langgraph._state import as_json, hosted_calls, transcript
from cadmas.langgraph._turn import current, outside_the_graph, running_as, unstreamed

Model = BaseChatModel | str

# What a model's profile calls each ability.
_PROFILE: dict[Ability, str] = {
    "tools": "tool_calling",
    "images": "image_inputs",
    "structured_output": "structured_output",
}


class ModelPool(AgentMiddleware[Any, Any]):
    """Middleware that gives each of an agent's jobs to the best of `models`.

    They take the place of the agent's own model. The first is the one the program would use
    anyway: it answers in shadow mode and while the sidecar is down.
    """

    def __init__(
        self, models: Sequence[Model] | Mapping[str, Model], **options: Unpack[ModelOptions]
    ) -> None:
        super().__init__()
        named = by_name(
            models, lambda model: model if isinstance(model, str) else model_name(model)
        )
        self._models = {name: _chat_model(model) for name, model in named.items()}
        lacks = {name: _lacks(model) for name, model in self._models.items()}
        self._router = ModelRouter(list(named), options, lacks)

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ModelResponse:
        with _routing(request) as (prompt, inside):

            def invoke(name: str, *, held: bool = False) -> ModelResponse:
                with inside(held):
                    return handler(request.override(model=self._models[name]))

            return self._router.call(prompt, invoke, _read, held=partial(invoke, held=True))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        with _routing(request) as (prompt, inside):

            async def invoke(name: str, *, held: bool = False) -> ModelResponse:
                with inside(held):
                    return await handler(request.override(model=self._models[name]))

            held = partial(invoke, held=True)
            return await self._router.call_async(prompt, invoke, _read, held=held)


def _chat_model(model: Model) -> BaseChatModel:
    if not isinstance(model, BaseChatModel | str):
        raise TypeError(f"a pool's models must be chat models or names, not {type(model).__name__}")
    return init_chat_model(model) if isinstance(model, str) else model


def _lacks(model: BaseChatModel) -> list[Ability]:
    profile = getattr(model, "profile", None) or {}
    return [ability for ability, field in _PROFILE.items() if profile.get(field) is False]


@contextmanager
def _routing(request: ModelRequest) -> Iterator[tuple[Prompt, Callable[[bool], Any]]]:
    """Step outside the graph, as a judge must, and give the way back in for each model call."""
    turn, config = current.get(), ensure_config()
    thread = config.get("configurable", {}).get("thread_id")
    by_tool = isinstance(request.response_format, ToolStrategy)
    needs = needs_of(
        [{"content": message.content} for message in request.messages],
        tools=request.tools or by_tool,
        structured=request.response_format and not by_tool,
    )
    history = transcript(request.messages, turn.chat.names if turn else ())
    with outside_the_graph():
        yield (
            Prompt(history, needs, None if thread is None else str(thread)),
            lambda held: running_as(turn, unstreamed(config) if held else config),
        )


def _read(response: ModelResponse) -> Completion:
    reply = next(message for message in response.result if isinstance(message, AIMessage))
    text, usage = text_of(reply.content), reply.usage_metadata
    calls = [ToolCall(c["id"] or "", c["name"], as_json(c["args"])) for c in reply.tool_calls]
    if response.structured_response is not None:  # a tool call may have carried it
        text, calls = as_json(response.structured_response), []
    return Completion(
        text,
        calls,
        prompt_tokens=usage["input_tokens"] if usage else None,
        completion_tokens=usage["output_tokens"] if usage else None,
        acted=bool(hosted_calls(reply)),
    )
