"""Learned routing for OpenAI Swarm."""

import copy
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from typing_extensions import Self, Unpack

from cadmas._router import Member, Options, Router, warn_once
from cadmas._run import Run
from cadmas._text import request_in, text_of
from cadmas._turn import Turn

try:
    import swarm
    from swarm.types import Agent, Response, Result
except ImportError as missing:
    raise ImportError(
        "cadmas.swarm needs OpenAI Swarm: pip install git+https://github.com/openai/swarm.git "
        "(the PyPI package named swarm is another project)"
    ) from missing

__all__ = ["Run", "Swarm", "transfer"]


class _Pool:
    def __init__(self, agents: Sequence[Agent], options: Options) -> None:
        self.agents = {agent.name: agent for agent in agents}
        self.router = Router([Member(agent.name, model=agent.model) for agent in agents], options)

    def holds(self, agent: Agent) -> bool:
        # Not by name: Swarm lets agents share one, and by default they all do.
        return self.agents.get(agent.name) is agent


# The pools whose transfer functions ran in the reply that Swarm, below, is handling.
_asked: ContextVar[list[_Pool] | None] = ContextVar("cadmas_swarm_asked", default=None)


def transfer(
    agents: Sequence[Agent],
    *,
    name: str,
    description: str | None = None,
    **options: Unpack[Options],
) -> Callable[..., Result]:
    """Return a transfer function, called `name`, that hands off to the best of `agents`.

    The first agent is the one used in shadow mode and while the sidecar is down.
    """
    pool, first = _Pool(agents, options), agents[0]

    def function(task: str = "") -> Result:
        chosen = first
        if (asked := _asked.get()) is not None:
            asked.append(pool)
        else:
            chosen = _choose_unwatched(pool, first, text_of(task))
        return Result(value=_transferred(chosen), agent=chosen)

    function.__name__ = name
    function.__doc__ = (
        f"{description or f'Transfer to {first.name}.'} Give the user's request as task."
    )
    return function


def _transferred(agent: Agent) -> str:
    return json.dumps({"assistant": agent.name})


def _choose_unwatched(pool: _Pool, first: Agent, task: str) -> Agent:
    """Choose under the stock client, which shows neither answers nor which handoff won."""
    if "judge" in pool.router.options:
        warn_once("a judge sees answers only if the client is cadmas.swarm.Swarm.")
    turn = pool.router.open(task, sender=None, proposed=first.name)
    chosen = pool.agents[turn.decision.agent or first.name]

    # Swarm asks for instructions only from the agent that it really runs.
    def instructions(context_variables: dict[str, Any]) -> Any:
        if turn.agent is None and not turn.closed:
            turn.start(chosen.name)
        own = chosen.instructions
        return own(context_variables) if callable(own) else own

    return chosen.model_copy(update={"instructions": instructions})


@dataclass
class _Chat:
    """One call of Swarm.run."""

    id: str = field(default_factory=lambda: uuid4().hex)
    speaker: str | None = None
    history: Sequence[dict[str, Any]] = ()
    turn: Turn | None = None
    # A handoff to one of these gives the task back.
    back: Sequence[str | None] = ()

    @contextmanager
    def watched(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if self.turn and self.turn.running:
                self.turn.failed(error)
            raise

    def end(self, response: Response) -> None:
        if not (self.turn and self.turn.running):
            return
        last = response.messages[-1]
        if self.turn.agent != self.speaker:  # max_turns ran out at the handoff
            self.turn.close(status="cancelled")
        elif last["role"] == "assistant" and not last.get("tool_calls"):
            self.turn.answered(text_of(last["content"]))


class Swarm(swarm.Swarm):  # type: ignore[misc]  # Swarm has no types
    """Swarm's client, with handoffs routed inside the pools given to `route`."""

    _pools: Sequence[_Pool] = ()
    _chat: _Chat | None = None

    def route(self, agents: Sequence[Agent], **options: Unpack[Options]) -> Self:
        """Send a handoff to any of `agents` to the best of them, and return this client."""
        self._pools = [*self._pools, _Pool(agents, options)]
        return self

    def run(self, *args: Any, **kwargs: Any) -> Any:
        """Run as Swarm does."""
        client, chat = self._for_one_chat()
        with chat.watched():
            response = super(Swarm, client).run(*args, **kwargs)
        if isinstance(response, Response):  # else a stream, which run_and_stream watches
            chat.end(response)
        return response

    def run_and_stream(self, *args: Any, **kwargs: Any) -> Iterator[dict[str, Any]]:
        """Stream as Swarm does."""
        client, chat = self._for_one_chat()
        with chat.watched():
            for chunk in super(Swarm, client).run_and_stream(*args, **kwargs):
                if "response" in chunk:
                    chat.end(chunk["response"])
                yield chunk

    def _for_one_chat(self) -> tuple[Self, _Chat]:
        """Return a copy to keep one run's state in, since runs may share this client."""
        client = copy.copy(self)
        client._chat = _Chat()
        return client, client._chat

    def get_chat_completion(
        self, agent: Agent, history: list[dict[str, Any]], *args: Any, **kwargs: Any
    ) -> Any:
        """Call the model as Swarm does, and note what it cost."""
        chat = self._chat or _Chat()
        chat.speaker, chat.history = agent.name, history
        completion = super().get_chat_completion(agent, history, *args, **kwargs)
        if chat.turn and (usage := getattr(completion, "usage", None)):
            chat.turn.used(usage.prompt_tokens, usage.completion_tokens)
        return completion

    def handle_tool_calls(self, tool_calls: Sequence[Any], *args: Any, **kwargs: Any) -> Response:
        """Call the tools as Swarm does, and route the one handoff that takes effect."""
        chat = self._chat or _Chat()
        asked: list[_Pool] = []
        token = _asked.set(asked)
        try:
            response = super().handle_tool_calls(tool_calls, *args, **kwargs)
        finally:
            _asked.reset(token)
        target = response.agent
        stays = target is None or target.name == chat.speaker
        if chat.turn and (stays or len(tool_calls) > 1):
            chat.turn.called_tool()
        if stays:
            return response
        if turn := chat.turn:
            if said := text_of(chat.history[-1].get("content")):
                turn.answered(said)
            else:
                turn.passed_on(back=target.name in chat.back)
        chat.turn = None
        if pool := next((p for p in (*asked[::-1], *self._pools) if p.holds(target)), None):
            _reroute(chat, pool, response)
        return response


def _reroute(chat: _Chat, pool: _Pool, response: Response) -> None:
    proposed = response.agent
    chat.back = [chat.speaker, *pool.agents]
    chat.turn = pool.router.open(
        request_in(chat.history),
        sender=chat.speaker,
        proposed=proposed.name,
        chat=chat.id,
        barred=[chat.speaker or ""],
    )
    response.agent = pool.agents[chat.turn.decision.agent or proposed.name]
    chat.turn.start(response.agent.name)
    for message in response.messages:
        if message["content"] == _transferred(proposed):
            message["content"] = _transferred(response.agent)
