"""Several models, presented to a Swarm agent as the name of one."""

import functools
from collections.abc import Sequence
from typing import Any

import swarm
from typing_extensions import Self, Unpack

from cadmas._model_pool import (
    ModelOptions,
    ModelRouter,
    Prompt,
    by_name,
    history_of,
    needs_of,
)
from cadmas._openai import read_chunks, read_completion, shows_content


class ModelPool(str):
    """An agent's `model` that gives each job to the best of `models`.

    As a string it is the first of them, which answers in shadow mode and while the sidecar is down.
    """

    _router: ModelRouter

    def __new__(cls, models: Sequence[str], **options: Unpack[ModelOptions]) -> Self:
        if not (isinstance(models, list | tuple) and all(isinstance(m, str) for m in models)):
            raise TypeError(f"pass a list of the models' names, not {models!r}")
        router = ModelRouter(list(by_name(models, str)), options)
        pool = super().__new__(cls, models[0])
        pool._router = router
        _instrument()
        return pool

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, _: object) -> Self:
        return self


@functools.cache
def _instrument() -> None:
    """Make every client ask the pool, where an agent has one."""
    build, complete = swarm.Agent.__init__, swarm.Swarm.get_chat_completion

    @functools.wraps(build)
    def build_with_pool(self: Any, **fields: Any) -> None:
        build(self, **fields)
        if isinstance(fields.get("model"), ModelPool):  # validation has made it a plain string
            self.model = fields["model"]

    @functools.wraps(complete)
    def pooled(
        self: Any,
        agent: Any,
        history: list[Any],
        context_variables: Any,
        model_override: str | None,
        stream: bool,
        debug: bool,
    ) -> Any:
        def invoke(model: str | None) -> Any:
            return complete(self, agent, history, context_variables, model, stream, debug)

        pool = model_override or agent.model
        if not isinstance(pool, ModelPool):
            return invoke(model_override)
        messages = [dict(message) for message in history]
        prompt = Prompt(history_of(messages), needs_of(messages, tools=agent.functions))
        if stream:
            return pool._router.stream(prompt, invoke, read_chunks, shows_content)
        return pool._router.call(prompt, invoke, read_completion)

    swarm.Agent.__init__, swarm.Swarm.get_chat_completion = build_with_pool, pooled
