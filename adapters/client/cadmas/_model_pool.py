"""A pool of models behind one agent. An adapter only makes one attempt, and reads its reply."""

from collections.abc import (
    AsyncGenerator,
    AsyncIterator,
    Awaitable,
    Callable,
    Collection,
    Generator,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import AbstractAsyncContextManager, aclosing, closing, nullcontext
from typing import Any, Generic, TypeVar, cast, get_args

from cadmas._model_call import ModelCall
from cadmas._model_prompt import Ability, Attempt, Completion, Prompt
from cadmas._options import RetryOptions, never_raises, warn_once
from cadmas._router import Member, Router

T = TypeVar("T")

Lacks = Mapping[str, Collection[Ability]]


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


def closing_if_possible(stream: AsyncIterator[Any]) -> AbstractAsyncContextManager[object]:
    return aclosing(stream) if isinstance(stream, AsyncGenerator) else nullcontext()


class ModelRouter:
    """Makes each call with the model that has the job.

    `invoke` makes an attempt, and is called again for each further one. `read` says what its
    reply amounts to. An error in `passes` is the framework's own, and goes straight through.
    """

    def __init__(
        self,
        listed: Mapping[str, object],
        options: ModelOptions,
        lacks: Lacks | None = None,
        passes: tuple[type[Exception], ...] = (),
    ) -> None:
        """`listed` has the pool's models, each with its name in price lists."""
        declared = _checked(options.get("lacks") or {}, list(listed))
        shared = cast("RetryOptions", {k: v for k, v in options.items() if k != "lacks"})
        self._router = Router([Member(name, model=name) for name in listed], shared, retries=True)
        self._listed, self._passes = listed, passes
        self._lacks = {n: {*(lacks or {}).get(n, ()), *declared.get(n, ())} for n in listed}

    def able(self, needs: Collection[str]) -> list[str]:
        """Return the models that are not known to lack any of these."""
        return [name for name, lacks in self._lacks.items() if lacks.isdisjoint(needs)]

    def start(self, prompt: Prompt, *, rated: bool = False) -> ModelCall[Any]:
        """Return a call for the adapter to drive. The methods below drive their own.

        `rated` says that the program can give a verdict without a Run.
        """
        among, capable = prompt.among or self._router.names, self.able(prompt.needs)
        if not (able := [name for name in among if name in capable]):
            needs = [ability for ability in get_args(Ability) if ability in prompt.needs]
            warn_once(f"no model of {sorted(among)} has all of {needs}, so one is asked anyway.")
        listed = {name: self._listed[name] for name in able or among[:1]}
        return ModelCall(self._router, listed, prompt, rated=rated)

    def call(
        self, prompt: Prompt, invoke: Callable[[Attempt], T], read: Callable[[T], Completion]
    ) -> T:
        [reply] = self.stream(prompt, lambda a: iter([invoke(a)]), lambda r: read(r[0]), _never)
        return reply

    async def call_async(
        self,
        prompt: Prompt,
        invoke: Callable[[Attempt], Awaitable[T]],
        read: Callable[[T], Completion],
    ) -> T:
        async def whole(attempt: Attempt) -> AsyncIterator[T]:
            yield await invoke(attempt)

        [reply] = [r async for r in self.stream_async(prompt, whole, lambda r: read(r[0]), _never)]
        return reply

    def stream(
        self,
        prompt: Prompt,
        invoke: Callable[[Attempt], Iterator[T]],
        read: Callable[[list[T]], Completion],
        shows: Callable[[T], bool],
    ) -> Generator[T, None, None]:
        """Pass on a reply's chunks. Those before the first that `shows` content are held back."""
        return _Chunks(self.start(prompt), read, shows, self._passes).stream(invoke)

    def stream_async(
        self,
        prompt: Prompt,
        invoke: Callable[[Attempt], AsyncIterator[T]],
        read: Callable[[list[T]], Completion],
        shows: Callable[[T], bool],
    ) -> AsyncGenerator[T, None]:
        return _Chunks(self.start(prompt), read, shows, self._passes).stream_async(invoke)


class _Chunks(Generic[T]):
    """Holds a reply back for as long as another model's could take its place."""

    def __init__(
        self,
        call: ModelCall[list[T]],
        read: Callable[[list[T]], Completion],
        shows: Callable[[T], bool],
        passes: tuple[type[Exception], ...],
    ) -> None:
        self._call, self._read, self._shows, self._passes = call, read, shows, passes
        self._chunks: list[T] = []
        self._shown = False
        self._errors: dict[str, Exception] = {}

    def stream(self, invoke: Callable[[Attempt], Iterator[T]]) -> Generator[T, None, None]:
        call, again = self._call, True
        try:
            call.choose()
            while again:
                try:
                    stream = invoke(call.attempt)
                    with closing(stream) if isinstance(stream, Generator) else nullcontext():
                        for chunk in stream:
                            yield from self._add(chunk)
                except Exception as error:
                    again = self._failed(error) or call.retry()
                else:
                    again = self._complete() or call.retry()
        except BaseException as error:
            call.break_off(error)
            raise
        yield from self._rest()

    async def stream_async(
        self, invoke: Callable[[Attempt], AsyncIterator[T]]
    ) -> AsyncGenerator[T, None]:
        call, again = self._call, True
        try:
            await call.choose_async()
            while again:
                try:
                    stream = invoke(call.attempt)
                    async with closing_if_possible(stream):
                        async for chunk in stream:
                            for due in self._add(chunk):
                                yield due
                except Exception as error:
                    again = self._failed(error) or await call.retry_async()
                else:
                    again = self._complete() or await call.retry_async()
        except BaseException as error:
            call.break_off(error)
            raise
        for due in self._rest():
            yield due

    def _add(self, chunk: T) -> list[T]:
        """Take a chunk, and return those that are due."""
        self._chunks.append(chunk)
        if self._shown:
            return [chunk]
        self._shown = not self._call.attempt.held and self._shows(chunk)
        return list(self._chunks) if self._shown else []

    def _complete(self) -> bool:
        """Say whether the reply was void, and another model has taken over."""
        chunks, self._chunks, completion = self._chunks, [], None
        with never_raises():
            completion = self._read(chunks)
        void = not self._shown and completion and self._call.is_void(completion)
        if void and self._call.failed(ConnectionError("the provider sent no reply")):
            return True
        self._call.answered(chunks, completion)
        return False

    def _failed(self, error: Exception) -> bool:
        """Say whether there is another attempt. None can finish a reply that has begun to show."""
        if self._shown or isinstance(error, self._passes):
            raise error
        self._chunks, self._errors[self._call.attempt.model] = [], error
        return self._call.failed(error)

    def _rest(self) -> list[T]:
        """Return what is still due of the reply that stands, or raise as the program's model did."""
        chunks = self._call.end()
        if chunks is None:
            raise self._errors.get(self._call.first) or list(self._errors.values())[-1]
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
