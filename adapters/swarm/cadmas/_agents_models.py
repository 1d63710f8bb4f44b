"""Several models, presented to an agent of the OpenAI Agents SDK as one."""

from collections import OrderedDict
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any

from agents import (
    AgentOutputSchemaBase,
    Handoff,
    ItemHelpers,
    Model,
    ModelResponse,
    ModelSettings,
    MultiProvider,
    Tool,
    TResponseInputItem,
)
from agents.items import TResponseStreamEvent
from agents.models.default_models import get_default_model_settings
from agents.retry import ModelRetryAdvice, ModelRetryAdviceRequest
from typing_extensions import Unpack

from cadmas._model_pool import (
    Completion,
    ModelOptions,
    ModelRouter,
    Prompt,
    ToolCall,
    by_name,
    history_of,
    needs_of,
)
from cadmas._text import text_of

# Calls that the provider makes itself, and that may change something.
_HOSTED_ACTIONS = {"code_interpreter_call", "mcp_call", "shell_call_output"}
# Events that say nothing of the reply. The SDK's models raise after those that report an error.
_SILENT_EVENTS = {
    "response.created",
    "response.queued",
    "response.in_progress",
    "response.failed",
    "response.error",
    "error",
}
_MAX_STORED = 2000


class ModelPool(Model):
    """A model that gives each job to the best of `models`.

    The first is the one the program would use anyway: it answers in shadow mode and
    while the sidecar is down. A name stands for that model of the SDK's default provider.
    """

    def __init__(
        self,
        models: Sequence[Model | str] | Mapping[str, Model | str],
        **options: Unpack[ModelOptions],
    ) -> None:
        self._given = by_name(models, lambda model: getattr(model, "model", model))
        for model in self._given.values():
            if not isinstance(model, Model | str):
                raise TypeError(f"a pool's members must be models or their names, not {model!r}")
        self._router = ModelRouter(list(self._given), options)
        self._provider = MultiProvider()
        # Names are resolved on first use, when the program has set its key and default client.
        self._models = {name: m for name, m in self._given.items() if isinstance(m, Model)}
        # The last exchange of each chat whose history the provider keeps.
        self._stored: OrderedDict[str, list[dict[str, str]]] = OrderedDict()

    async def get_response(self, *args: Any, **kwargs: Any) -> ModelResponse:
        request = _Request(self, *args, **kwargs)
        return await self._router.call_async(
            request.prompt,
            lambda name: self._model(name).get_response(**request.arguments(self._given[name])),
            lambda reply: request.read(reply.response_id, reply.output, reply.usage),
        )

    def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[TResponseStreamEvent]:
        request = _Request(self, *args, **kwargs)
        return self._router.stream_async(
            request.prompt,
            lambda name: self._model(name).stream_response(**request.arguments(self._given[name])),
            request.read_events,
            shows=lambda event: event.type not in _SILENT_EVENTS,
        )

    def get_retry_advice(self, request: ModelRetryAdviceRequest) -> ModelRetryAdvice | None:
        advice = (model.get_retry_advice(request) for model in self._models.values())
        return next(filter(None, advice), None)

    async def close(self) -> None:
        for model in list(self._models.values()):
            await model.close()

    async def _cleanup_on_run_end(self, owner: object) -> None:
        for model in list(self._models.values()):
            await model._cleanup_on_run_end(owner)

    def _supports_default_prompt_cache_key(self) -> bool:
        models = map(self._model, self._given)
        return all(getattr(m, "_supports_default_prompt_cache_key", bool)() for m in models)

    def _model(self, name: str) -> Model:
        if name not in self._models:
            self._models[name] = self._provider.get_model(str(self._given[name]))
        return self._models[name]


class _Request:
    """The arguments of one call, which the SDK passes by position or by name."""

    def __init__(
        self,
        pool: ModelPool,
        system_instructions: str | None,
        input: str | list[TResponseInputItem],  # noqa: A002  # the SDK's name
        model_settings: ModelSettings,
        tools: list[Tool],
        output_schema: AgentOutputSchemaBase | None,
        handoffs: list[Handoff[Any, Any]],
        tracing: object,
        **rest: Any,
    ) -> None:
        self._stored = pool._stored
        self._arguments = {
            "system_instructions": system_instructions,
            "input": input,
            "model_settings": model_settings,
            "tools": tools,
            "output_schema": output_schema,
            "handoffs": handoffs,
            "tracing": tracing,
            **rest,
        }
        given: Any = [{"role": "user", "content": input}] if isinstance(input, str) else input
        items = [item for item in given if isinstance(item, Mapping)]
        structured = output_schema and not output_schema.is_plain_text()
        self._conversation: str | None = rest.get("conversation_id")
        earlier = self._stored.get(self._conversation or rest.get("previous_response_id") or "", [])
        self.prompt = Prompt(
            [*earlier, *history_of(items)],
            needs_of(items, tools=tools or handoffs, structured=structured),
            self._conversation,
        )

    def arguments(self, model: Model | str) -> dict[str, Any]:
        """Return the arguments, with the settings that the SDK gives a model which it names."""
        if isinstance(model, str) and self._arguments["model_settings"] == ModelSettings():
            return self._arguments | {"model_settings": get_default_model_settings(model)}
        return self._arguments

    def read(self, response_id: str | None, output: Sequence[Any], usage: Any) -> Completion:
        text = text_of([ItemHelpers.extract_text(item) for item in output])
        if key := self._conversation or response_id:
            asked = [message for message in self.prompt.history if message["role"] == "user"][-1:]
            self._stored[key] = [*asked, {"role": "assistant", "name": "", "content": text}]
            if len(self._stored) > _MAX_STORED:
                self._stored.popitem(last=False)
        calls = [
            ToolCall(item.call_id, getattr(item, "name", item.type), getattr(item, "arguments", ""))
            for item in output
            if getattr(item, "call_id", None)
        ]
        # A stored conversation keeps every reply, so a failed one could not be taken back.
        acted = bool(self._conversation) or any(item.type in _HOSTED_ACTIONS for item in output)
        read, written = (usage.input_tokens, usage.output_tokens) if usage else (None, None)
        return Completion(text, calls, read, written, acted=acted)

    def read_events(self, events: Sequence[Any]) -> Completion:
        response = next(event.response for event in events if event.type == "response.completed")
        done = [event.item for event in events if event.type == "response.output_item.done"]
        return self.read(response.id, response.output or done, response.usage)
