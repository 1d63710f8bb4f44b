"""Several models, presented to a Swarm agent as the name of one."""

from collections.abc import Sequence
from typing import Any

from typing_extensions import Self, Unpack

from cadmas._coroutines import as_coroutine, as_stream, block_on, iterate
from cadmas._model_pool import ModelRouter, by_name
from cadmas._model_prompt import Attempt, Prompt
from cadmas._openai import (
    contents_of,
    history_of,
    needs_of,
    read_chunks,
    read_completion,
    shows_content,
    translate,
)
from cadmas._options import ModelOptions
from cadmas._patches import Patches


class ModelPool(str):
    """An agent's `model` that gives each job to the best of `models`.

    As a string it is the first of them, which answers in shadow mode and while the sidecar is down.
    """

    _router: ModelRouter

    def __new__(cls, models: Sequence[str], **options: Unpack[ModelOptions]) -> Self:
        if not (isinstance(models, list | tuple) and all(isinstance(m, str) for m in models)):
            raise TypeError(f"pass a list of the models' names, not {models!r}")
        router = ModelRouter(by_name(models, str), options)
        pool = super().__new__(cls, models[0])
        pool._router = router
        PATCHES.apply()
        return pool

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, _: object) -> Self:
        return self


def _build_agent(own: Any, agent: Any, /, **fields: Any) -> None:
    own(agent, **fields)
    if isinstance(fields.get("model"), ModelPool):  # validation has made it a plain string
        agent.model = fields["model"]


def _complete(
    own: Any,
    client: Any,
    agent: Any,
    history: list[Any],
    context_variables: Any,
    model_override: str | None,
    stream: bool,
    debug: bool,
) -> Any:
    pool = model_override or agent.model
    if not isinstance(pool, ModelPool):
        return own(client, agent, history, context_variables, model_override, stream, debug)

    def invoke(attempt: Attempt) -> Any:
        said = list(attempt.messages) if attempt.translation else history
        reply = own(client, agent, said, context_variables, attempt.model, stream, debug)
        return as_stream(reply) if stream else reply

    messages = [dict(message) for message in history]
    prompt = Prompt(
        history_of(messages),
        needs_of(contents_of(messages), tools=agent.functions),
        messages=messages,
        translate=translate,
        instructions=agent.instructions,
    )
    if stream:
        return iterate(pool._router.stream(prompt, invoke, read_chunks, shows_content))
    return block_on(pool._router.call(prompt, as_coroutine(invoke), read_completion))


PATCHES = Patches(
    "Swarm",
    wraps={"swarm:Agent.__init__": _build_agent, "swarm:Swarm.get_chat_completion": _complete},
)
