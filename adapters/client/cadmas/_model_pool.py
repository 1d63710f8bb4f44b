"""A pool of models behind one agent. An adapter only makes one attempt, and reads its reply."""

from collections.abc import (
    AsyncGenerator,
    AsyncIterator,
    Awaitable,
    Callable,
    Collection,
    Mapping,
    Sequence,
)
from typing import Any, Generic, TypeVar, get_args

from cadmas._coroutines import closing_if_possible
from cadmas._errors import never_raises, warn_once
from cadmas._model_call import ModelCall
from cadmas._model_prompt import Attempt, Completion, Prompt
from cadmas._options import Ability, ModelOptions
from cadmas._router import Member, Router

T = TypeVar("T")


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


class ModelRouter:
    """Makes each call with the model that has the job.

    `invoke` makes an attempt, and is called again for each further one. `read` says what its
    reply amounts to. An error in `passes` is the framework's own, and goes straight through.
    """

    def __init__(
        self,
        listed: Mapping[str, object],
        options: ModelOptions,
        lacks: Mapping[str, Collection[Ability]] | None = None,
        passes: tuple[type[Exception], ...] = (),
    ) -> None:
        """`listed` has the pool's models, each with its name in price lists."""
        self._router = Router([Member(name, model=name) for name in listed], options, ModelOptions)
        declared = options.get("lacks") or {}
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

    async def call(
        self,
        prompt: Prompt,
        invoke: Callable[[Attempt], Awaitable[T]],
        read: Callable[[T], Completion],
    ) -> T:
        async def whole(attempt: Attempt) -> AsyncIterator[T]:
            yield await invoke(attempt)

        [reply] = [r async for r in self.stream(prompt, whole, lambda r: read(r[0]), _never)]
        return reply

    def stream(
        self,
        prompt: Prompt,
        invoke: Callable[[Attempt], AsyncIterator[T]],
        read: Callable[[list[T]], Completion],
        shows: Callable[[T], bool],
    ) -> AsyncGenerator[T, None]:
        """Pass on a reply's chunks. Those before the first that `shows` content are held back."""
        return _Chunks(self.start(prompt), read, shows, self._passes).stream(invoke)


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

    async def stream(
        self, invoke: Callable[[Attempt], AsyncIterator[T]]
    ) -> AsyncGenerator[T, None]:
        call, again = self._call, True
        try:
            await call.choose()
            while again:
                try:
                    stream = invoke(call.attempt)
                    async with closing_if_possible(stream):
                        async for chunk in stream:
                            for due in self._add(chunk):
                                yield due
                except Exception as error:
                    again = self._failed(error) or await call.retry()
                else:
                    again = self._complete() or await call.retry()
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
