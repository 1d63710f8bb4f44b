"""A pool of models behind one agent. An adapter only translates one call of a model."""

from collections.abc import (
    AsyncGenerator,
    AsyncIterator,
    Awaitable,
    Callable,
    Collection,
    Generator,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import aclosing, closing, nullcontext
from typing import Any, Generic, TypeVar, cast, get_args

from cadmas._model_call import Ability, Completion, ModelCall, Prompt, ToolCall
from cadmas._options import RetryOptions, never_raises, warn_once
from cadmas._router import Member, Router
from cadmas._text import text_of, transcript_of

__all__ = [
    "Ability",
    "Completion",
    "ModelOptions",
    "ModelRouter",
    "Prompt",
    "ToolCall",
    "by_name",
    "history_of",
    "needs_of",
]

T = TypeVar("T")

Lacks = Mapping[str, Collection[Ability]]

_IMAGE_PARTS = ("image_url", "input_image", "image")


class ModelOptions(RetryOptions, total=False):
    """The keyword arguments that every pool of models takes."""

    lacks: Lacks
    """What each model cannot do, beyond what its framework knows."""


def by_name(models: Sequence[T] | Mapping[str, T], name_of: Callable[[T], object]) -> dict[str, T]:
    """Return a pool's models under the names that the sidecar will know them by."""
    if isinstance(models, str) or not isinstance(models, Sequence | Mapping):
        raise TypeError(f"pass a list of models, or a dict of them by name, not {models!r}")
    pairs = models.items() if isinstance(models, Mapping) else [(name_of(m), m) for m in models]
    named = {name: model for name, model in pairs if name and isinstance(name, str)}
    if len(named) != len(models):
        names = [name for name, _ in pairs]
        raise ValueError(f"the models need different names, not {names}; pass them as a dict")
    return named


def history_of(messages: Iterable[Mapping[str, Any]]) -> list[dict[str, str]]:
    """Return the text of OpenAI-style messages, with the tools' results even if they are empty."""
    history = []
    for message in messages:
        if call := message.get("tool_call_id") or ("output" in message and message.get("call_id")):
            output = text_of(message.get("content") or message.get("output"))
            history.append({"role": "tool", "name": "", "content": output, "call": str(call)})
        elif "call_id" not in message:
            history += transcript_of([message])
    return history


def needs_of(
    messages: Iterable[Mapping[str, Any]], *, tools: object = None, structured: object = None
) -> set[Ability]:
    """Return what a request with OpenAI-style messages asks of a model."""
    contents = (message.get("content") or message.get("output") for message in messages)
    parts = (part for content in contents if isinstance(content, list) for part in content)
    images = any(isinstance(part, Mapping) and part.get("type") in _IMAGE_PARTS for part in parts)
    asked: dict[Ability, object] = {
        "tools": tools,
        "images": images,
        "structured_output": structured,
    }
    return {ability for ability, wanted in asked.items() if wanted}


class ModelRouter:
    """Makes each call with the model that has the job.

    `invoke` calls the model of that name, and is called again for a stand-in or another
    attempt. `read` says what its reply amounts to.
    """

    def __init__(
        self, names: Sequence[str], options: ModelOptions, lacks: Lacks | None = None
    ) -> None:
        declared = _checked(options.get("lacks") or {}, names)
        shared = cast("RetryOptions", {k: v for k, v in options.items() if k != "lacks"})
        self._router = Router([Member(name, model=name) for name in names], shared, retries=True)
        self._lacks = {n: {*(lacks or {}).get(n, ()), *declared.get(n, ())} for n in names}

    def able(self, needs: Collection[Ability]) -> list[str]:
        """Return the models that have these abilities."""
        return [name for name, lacks in self._lacks.items() if lacks.isdisjoint(needs)]

    def start(self, prompt: Prompt, among: Sequence[str] = ()) -> ModelCall[Any]:
        """Return a call for the adapter to drive. The methods below drive their own.

        `among` lists the models that the framework allows this call, with its own choice first.
        """
        among, capable = among or self._router.names, self.able(prompt.needs)
        if not (able := [name for name in among if name in capable]):
            needs = sorted(prompt.needs)
            warn_once(f"no model of {sorted(among)} has all of {needs}, so one is asked anyway.")
        return ModelCall(self._router, able or among[:1], prompt)

    def call(
        self,
        prompt: Prompt,
        invoke: Callable[[str], T],
        read: Callable[[T], Completion],
        held: Callable[[str], T] | None = None,
    ) -> T:
        """Return a whole reply. `held` replaces `invoke` where the reply may yet be discarded."""
        call: ModelCall[list[T]] = self.start(prompt)

        def whole(model: str) -> Iterator[T]:
            return iter([(held if held and call.retryable else invoke)(model)])

        [reply] = _Chunks(call, lambda chunks: read(chunks[0]), _never).stream(whole)
        return reply

    async def call_async(
        self,
        prompt: Prompt,
        invoke: Callable[[str], Awaitable[T]],
        read: Callable[[T], Completion],
        held: Callable[[str], Awaitable[T]] | None = None,
    ) -> T:
        call: ModelCall[list[T]] = self.start(prompt)

        async def whole(model: str) -> AsyncIterator[T]:
            yield await (held if held and call.retryable else invoke)(model)

        stream = _Chunks(call, lambda chunks: read(chunks[0]), _never).stream_async(whole)
        [reply] = [chunk async for chunk in stream]
        return reply

    def stream(
        self,
        prompt: Prompt,
        invoke: Callable[[str], Iterator[T]],
        read: Callable[[list[T]], Completion],
        shows: Callable[[T], bool] = lambda _: True,
    ) -> Generator[T, None, None]:
        """Pass on a reply's chunks. Those before the first that `shows` content are held back."""
        return _Chunks(self.start(prompt), read, shows).stream(invoke)

    def stream_async(
        self,
        prompt: Prompt,
        invoke: Callable[[str], AsyncIterator[T]],
        read: Callable[[list[T]], Completion],
        shows: Callable[[T], bool] = lambda _: True,
    ) -> AsyncGenerator[T, None]:
        return _Chunks(self.start(prompt), read, shows).stream_async(invoke)


class _Chunks(Generic[T]):
    """Holds a reply back for as long as another model's could take its place."""

    def __init__(
        self,
        call: ModelCall[list[T]],
        read: Callable[[list[T]], Completion],
        shows: Callable[[T], bool],
    ) -> None:
        self._call, self._read, self._shows = call, read, shows
        self._chunks: list[T] = []
        self._shown = False
        self._error: Exception | None = None

    def stream(self, invoke: Callable[[str], Iterator[T]]) -> Generator[T, None, None]:
        call, again = self._call, True
        try:
            call.choose()
            while again:
                try:
                    stream = invoke(call.model)
                    with closing(stream) if isinstance(stream, Generator) else nullcontext():
                        for chunk in stream:
                            yield from self._add(chunk)
                except Exception as error:
                    again = self._failed(error) or call.retry()
                else:
                    self._complete()
                    again = call.retry()
            rest = self._rest()
        except BaseException as error:
            call.break_off(error)
            raise
        yield from rest

    async def stream_async(
        self, invoke: Callable[[str], AsyncIterator[T]]
    ) -> AsyncGenerator[T, None]:
        call, again = self._call, True
        try:
            await call.choose_async()
            while again:
                try:
                    stream = invoke(call.model)
                    closes = isinstance(stream, AsyncGenerator)
                    async with aclosing(cast("Any", stream)) if closes else nullcontext():
                        async for chunk in stream:
                            for due in self._add(chunk):
                                yield due
                except Exception as error:
                    again = self._failed(error) or await call.retry_async()
                else:
                    self._complete()
                    again = await call.retry_async()
            rest = self._rest()
        except BaseException as error:
            call.break_off(error)
            raise
        for due in rest:
            yield due

    def _add(self, chunk: T) -> list[T]:
        """Take a chunk, and return those that are due."""
        self._chunks.append(chunk)
        if self._shown:
            return [chunk]
        self._shown = not self._call.retryable and self._shows(chunk)
        return list(self._chunks) if self._shown else []

    def _complete(self) -> None:
        chunks, self._chunks, completion = self._chunks, [], None
        with never_raises():
            completion = self._read(chunks)
        self._call.answered(chunks, completion)

    def _failed(self, error: Exception) -> bool:
        """Say whether a stand-in has taken over. None can finish a reply that has begun to show."""
        if self._shown:
            raise error
        self._chunks, self._error = [], error
        return self._call.failed(error)

    def _rest(self) -> list[T]:
        """Return what is still due of the reply that stands, or raise the last error."""
        chunks = self._call.end()
        if chunks is None:
            assert self._error
            raise self._error
        return [] if self._shown else chunks


def _never(_: object) -> bool:
    return False


def _checked(lacks: object, names: Sequence[str]) -> Lacks:
    abilities = get_args(Ability)
    if not isinstance(lacks, Mapping) or not all(
        isinstance(listed, list | tuple | set | frozenset) and all(a in abilities for a in listed)
        for listed in lacks.values()
    ):
        raise TypeError(f"lacks must give each model a list out of {abilities}, not {lacks!r}")
    if strangers := [name for name in lacks if name not in names]:
        raise ValueError(f"lacks names {strangers[0]!r}, which is not in the pool {list(names)}")
    return lacks
