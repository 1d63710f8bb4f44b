"""A pool of models behind one LangChain agent."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.structured_output import ToolStrategy
from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import ensure_config
from langgraph.errors import GraphBubbleUp
from typing_extensions import Unpack

from cadmas._coroutines import as_coroutine, block_on
from cadmas._model_pool import ModelRouter, by_name
from cadmas._model_prompt import Attempt, Completion, Prompt, ToolCall
from cadmas._model_usage import read_usage
from cadmas._openai import needs_of
from cadmas._options import Ability, ModelOptions
from cadmas._text import as_json, text_of
from cadmas.langgraph._agents import model_name
from cadmas.langgraph._state import hosted_calls, transcript
from cadmas.langgraph._turn import current, outside_the_graph, running_as, unstreamed

Model = BaseChatModel | str

# What a model's profile calls each ability.
_PROFILE: dict[Ability, str] = {
    "tools": "tool_calling",
    "images": "image_inputs",
    "structured_output": "structured_output",
}
# The blocks of a reply that its text and its tool calls can stand for.
_TRANSLATABLE = {"text", "tool_call", "reasoning", "redacted_thinking", "web_search"}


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
        listed = {name: model_name(model) for name, model in self._models.items()}
        self._router = ModelRouter(listed, options, lacks, passes=(GraphBubbleUp,))

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ModelResponse:
        return block_on(self.awrap_model_call(request, as_coroutine(handler)))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        config, prompt = ensure_config(), self._prompt(request)

        async def invoke(attempt: Attempt) -> ModelResponse:
            with running_as(None, unstreamed(config) if attempt.held else config):
                return _take_usage(attempt, await handler(self._request(request, attempt)))

        with outside_the_graph():  # as a judge must be
            return await self._router.call(prompt, invoke, _read)

    def _prompt(self, request: ModelRequest) -> Prompt:
        turn, config = current.get(), ensure_config()
        thread = config.get("configurable", {}).get("thread_id")
        by_tool = isinstance(request.response_format, ToolStrategy)
        needs = needs_of(
            (message.content for message in request.messages if message.type != "ai"),
            tools=[*request.tools, *([request.response_format] if by_tool else ())],
            structured=request.response_format and not by_tool,
        )
        # A model streams if it is set to, or if a handler, such as the graph's, takes its tokens.
        handlers = getattr(config.get("callbacks"), "handlers", ())
        streams = any(hasattr(handler, "tap_output_iter") for handler in handlers)
        streams |= any(getattr(model, "streaming", False) for model in self._models.values())
        return Prompt(
            transcript(request.messages, turn.run.layout.names if turn else ()),
            needs,
            None if thread is None else str(thread),
            messages=request.messages,
            translate=lambda messages, _: list(filter(None, map(_translated, messages))),
            instructions=request.system_prompt,
            lacks_usage=streams,
        )

    def _request(self, request: ModelRequest, attempt: Attempt) -> ModelRequest:
        model = self._models[attempt.model]
        attempt.asks_usage &= _streams_without_usage(model)
        if attempt.asks_usage:
            model = model.model_copy(update={"stream_usage": True})
        return request.override(model=model, messages=list(attempt.messages))


def _chat_model(model: Model) -> BaseChatModel:
    if not isinstance(model, BaseChatModel | str):
        raise TypeError(f"a pool's models must be chat models or names, not {type(model).__name__}")
    return init_chat_model(model) if isinstance(model, str) else model


def _lacks(model: BaseChatModel) -> list[Ability]:
    profile = getattr(model, "profile", None) or {}
    return [ability for ability, field in _PROFILE.items() if profile.get(field) is False]


def _streams_without_usage(model: Any) -> bool:
    """Say whether a model's streams have no usage, and the program has not chosen that."""
    unset = getattr(model, "stream_usage", False) is None
    return unset and "stream_options" not in getattr(model, "model_kwargs", ())


def _translated(message: BaseMessage) -> BaseMessage | None:
    if not isinstance(message, AIMessage):
        return message
    extras = message.additional_kwargs.keys() - {"refusal"}
    stored = str(message.response_metadata.get("id")).startswith("resp_")
    if isinstance(message.content, str) and not (extras or stored):
        return message
    if message.invalid_tool_calls or not {*map(_kind, message.content_blocks)} <= _TRANSLATABLE:
        return message
    text, calls = str(message.text), message.tool_calls
    plain = AIMessage(text, tool_calls=calls, name=message.name, id=message.id)
    return plain if text or calls else None


def _kind(block: Any) -> object:
    if block["type"] == "server_tool_call":
        return block["name"]
    if block["type"] == "server_tool_result":  # it goes with its call
        return "text"
    return block["value"].get("type") if block["type"] == "non_standard" else block["type"]


def _take_usage(attempt: Attempt, response: ModelResponse) -> ModelResponse:
    """Keep the usage that the pool asked for from the program, whose summaries it could set off."""
    for reply in response.result if attempt.asks_usage else ():
        # A reply that was not streamed after all has its usage in any case.
        if isinstance(reply, AIMessage) and "token_usage" not in reply.response_metadata:
            attempt.usage, reply.usage_metadata = read_usage(reply.usage_metadata), None
    return response


def _read(response: ModelResponse) -> Completion:
    reply = next(message for message in response.result if isinstance(message, AIMessage))
    text = text_of(reply.content)
    calls = [ToolCall(c["id"] or "", c["name"], as_json(c["args"])) for c in reply.tool_calls]
    if response.structured_response is not None:  # a tool call may have carried it
        text, calls = as_json(response.structured_response), []
    return Completion(
        text, calls, read_usage(reply.usage_metadata), acted=bool(hosted_calls(reply))
    )
