"""Several models, presented to an agent of the OpenAI Agents SDK as one."""

import threading
from collections import OrderedDict
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from uuid import uuid4

from agents import (
    AgentOutputSchemaBase,
    Handoff,
    Model,
    ModelResponse,
    ModelSettings,
    MultiProvider,
    OpenAIResponsesModel,
    Tool,
    TResponseInputItem,
)
from agents.items import TResponseStreamEvent
from agents.models import get_default_model_settings
from agents.retry import ModelRetryAdvice, ModelRetryAdviceRequest
from typing_extensions import Unpack

from cadmas._coroutines import closing_if_possible
from cadmas._model_pool import ModelRouter, by_name
from cadmas._model_prompt import Attempt, Completion, Prompt
from cadmas._model_usage import read_usage
from cadmas._openai import contents_of, history_of, needs_of, read_output, translate
from cadmas._options import ModelOptions

# Calls that the provider makes itself, and that may change something.
_HOSTED_ACTIONS = {"code_interpreter_call", "mcp_call", "shell_call_output"}
# Events that say nothing of the reply. The SDK's models raise after those that report an error.
_SILENT_EVENTS = {
    "response.created",
    "response.queued",
    "response.in_progress",
    "response.completed",
    "response.failed",
    "response.error",
    "error",
}
# What the SDK calls a reply or an item that no provider keeps.
NO_ID = "__fake_id__"
_MAX_STORED_BYTES = 16_000_000
# What an item takes in memory beyond its text.
_ITEM_BYTES = 1000


@dataclass(frozen=True)
class _Stored:
    """A history that the program may continue by naming its last response."""

    items: list[Any]
    holder: str | None
    """The model whose provider keeps it, if any does."""
    whole: bool
    """False if it began in another process."""
    size: int


class _Store:
    """The latest such histories, so that another model than their holder can take them."""

    def __init__(self) -> None:
        self.histories: OrderedDict[str, _Stored] = OrderedDict()
        # The pools whose programs have been seen to continue a history in this way.
        self.users: set[tuple[str, ...]] = set()
        self._size, self._lock = 0, threading.Lock()

    def put(self, key: str, stored: _Stored) -> None:
        with self._lock:
            replaced = self.histories.pop(key, None)
            self.histories[key] = stored
            self._size += stored.size - (replaced.size if replaced else 0)
            while self._size > _MAX_STORED_BYTES:
                self._size -= self.histories.popitem(last=False)[1].size


_store = _Store()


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
        self._given = by_name(models, _name_of)
        for model in self._given.values():
            if not isinstance(model, Model | str):
                raise TypeError(f"a pool's members must be models or their names, not {model!r}")
        self._router = ModelRouter({n: _name_of(m) for n, m in self._given.items()}, options)
        self._provider = MultiProvider()
        # Names are resolved on first use, when the program has set its key and default client.
        self._models = {name: m for name, m in self._given.items() if isinstance(m, Model)}

    async def get_response(self, *args: Any, **kwargs: Any) -> ModelResponse:
        request = _Request(self, *args, **kwargs)
        return await self._router.call(request.prompt, request.send, request.read)

    def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[TResponseStreamEvent]:
        request = _Request(self, *args, **kwargs)
        return self._router.stream(
            replace(request.prompt, lacks_usage=request.settings.include_usage is None),
            request.stream,
            lambda events: request.read(
                next(e.response for e in events if e.type == "response.completed")
            ),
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

    def _stores(self, name: str) -> bool:
        """Say whether a model's provider keeps histories. The others ignore their ids."""
        with suppress(Exception):  # one that cannot be resolved fails when it is called
            return isinstance(self._model(name), OpenAIResponsesModel)
        return False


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
        self._pool, self.settings = pool, model_settings
        self._arguments = {
            "system_instructions": system_instructions,
            "input": input,
            "tools": tools,
            "output_schema": output_schema,
            "handoffs": handoffs,
            "tracing": tracing,
            **rest,
        }
        given: Any = [{"role": "user", "content": input}] if isinstance(input, str) else input
        names = tuple(pool._given)
        self._conversation: str | None = rest.get("conversation_id")
        key = self._conversation or rest.get("previous_response_id")
        self._earlier = earlier = _store.histories.get(key or "")
        items = [*(earlier.items if earlier else ()), *given]
        readable = [item for item in items if isinstance(item, Mapping)]
        self._whole = not key or bool(earlier and earlier.whole and not self._conversation)
        self._stores = pool._stores(names[0]) and model_settings.store is not False
        if key and self._stores:
            _store.users.add(names)
        # The next message may reach another process, which only a provider can tell the history.
        storing = (
            [names[0], *filter(pool._stores, names[1:])] if key or names in _store.users else ()
        )
        holder = earlier.holder if earlier and not self._whole else None
        structured = output_schema and not output_schema.is_plain_text()
        needs = needs_of(contents_of(readable), tools=[*tools, *handoffs], structured=structured)
        self.prompt = Prompt(
            history_of(readable),
            needs if self._whole else {*needs, "a history that a provider keeps"},
            self._conversation,
            among=[holder] if holder in names else storing,
            messages=items,
            translate=translate if self._whole and len(readable) == len(items) else None,
            instructions=system_instructions,
        )

    async def send(self, attempt: Attempt) -> ModelResponse:
        model = self._pool._model(attempt.model)
        reply = await model.get_response(**self._arguments_for(attempt))
        reply.response_id = self._keep(attempt, reply.response_id, reply.output)
        return reply

    async def stream(self, attempt: Attempt) -> AsyncIterator[TResponseStreamEvent]:
        model, done = self._pool._model(attempt.model), []
        events = model.stream_response(**self._arguments_for(attempt))
        async with closing_if_possible(events):
            async for event in events:
                if event.type == "response.output_item.done":
                    done.append(event.item)
                elif event.type == "response.completed":
                    reply = event.response
                    reply.output = reply.output or done
                    reply.id = self._keep(attempt, reply.id, reply.output)
                    if attempt.asks_usage:
                        attempt.usage, reply.usage = read_usage(reply.usage), None
                yield event

    def read(self, reply: Any) -> Completion:
        # A stored conversation keeps every reply, so a failed one could not be taken back.
        acted = bool(self._conversation) or any(i.type in _HOSTED_ACTIONS for i in reply.output)
        return Completion(*read_output(reply.output), read_usage(reply.usage), acted=acted)

    def _arguments_for(self, attempt: Attempt) -> dict[str, Any]:
        model, settings = self._pool._given[attempt.model], self.settings
        if isinstance(model, str) and settings == ModelSettings():
            settings = get_default_model_settings(model)  # as the SDK does for a model's name
        if attempt.asks_usage:
            settings = replace(settings, include_usage=True)
        arguments = self._arguments | {"model_settings": settings}
        elsewhere = self._earlier and self._earlier.holder != attempt.model
        if self._whole and (elsewhere or list(attempt.messages) != self.prompt.messages):
            arguments |= {"input": list(attempt.messages), "previous_response_id": None}
        return arguments

    def _keep(self, attempt: Attempt, reply_id: Any, output: Sequence[Any]) -> Any:
        """Remember the history, and return the id for the program to continue it by."""
        if not self._stores:
            return reply_id
        holder = None if reply_id in (None, NO_ID) else attempt.model
        reply_id = reply_id if holder else f"resp_cadmas_{uuid4().hex}"
        items = [*self.prompt.messages, *(item.model_dump(exclude_unset=True) for item in output)]
        stored = _Stored(items, holder, self._whole, len(str(items)) + _ITEM_BYTES * len(items))
        _store.put(self._conversation or reply_id, stored)
        return reply_id


def _name_of(model: Model | str) -> object:
    return getattr(model, "model", model)
