"""Watching and learned routing for OpenAI Swarm."""

import copy
import functools
import inspect
import json
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from typing import Any
from weakref import WeakKeyDictionary

from typing_extensions import Self, Unpack

from cadmas import _sessions
from cadmas._conversation import Ask
from cadmas._options import Options, WatchOptions, never_raises
from cadmas._reply import is_transfer
from cadmas._router import Member, Router
from cadmas._run import Run
from cadmas._text import text_of, transcript_of
from cadmas._watch import Watch

try:
    import swarm
    import swarm.repl.repl
    from swarm.types import Agent, Response, Result
except ImportError as missing:
    raise ImportError(
        "cadmas.swarm needs OpenAI Swarm: pip install git+https://github.com/openai/swarm.git "
        "(the PyPI package named swarm is another project)"
    ) from missing

__all__ = ["Run", "Swarm", "transfer", "watch"]


class _Pool:
    def __init__(self, agents: Sequence[Agent], options: Options) -> None:
        if strangers := [agent for agent in agents if not isinstance(agent, Agent)]:
            raise TypeError(f"a pool's members must be Swarm agents, not {strangers[0]!r}")
        self.agents = {agent.name: agent for agent in agents}
        self.router = Router([Member(agent.name, model=agent.model) for agent in agents], options)
        _instrument()

    def holds(self, agent: Agent) -> bool:
        # Not by name: Swarm lets agents share one, and by default they all do.
        return self.agents.get(agent.name) is agent


_watch = Watch()
# The latest pools given to any client's `route`, and to `transfer`.
_routed: deque[_Pool] = deque(maxlen=64)
_transfers: deque[_Pool] = deque(maxlen=64)
# The calls to `transfer` functions in the reply that is being handled, each with its task.
_asked: ContextVar[list[tuple[_Pool, str]] | None] = ContextVar("cadmas_swarm_asked", default=None)
# The agents that each function has been seen to return.
_returned: WeakKeyDictionary[Callable[..., Any], set[str]] = WeakKeyDictionary()


def watch(**options: Unpack[WatchOptions]) -> Watch:
    """Record the runs of every Swarm client in this process. It changes nothing in them."""
    _instrument()
    return _watch._start(options)


class Swarm(swarm.Swarm):  # type: ignore[misc]  # Swarm has no types
    """Swarm's client, with handoffs routed inside the pools given to `route`."""

    _cadmas_pools: Sequence[_Pool] = ()

    def route(self, agents: Sequence[Agent], **options: Unpack[Options]) -> Self:
        """Send a handoff to any of `agents` to the best of them, and return this client.

        The pool also applies in `run_demo_loop`, which makes a client of its own.
        """
        pool = _Pool(agents, options)
        self._cadmas_pools = [*self._cadmas_pools, pool]
        _routed.appendleft(pool)
        return self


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
    _transfers.appendleft(pool)

    def function(task: str = "") -> Result:
        chosen = first
        if (asked := _asked.get()) is not None:
            asked.append((pool, text_of(task)))
        else:
            ask = Ask(pool.router, text_of(task), None, first.name)
            chosen = pool.agents[_sessions.route_alone(ask) or first.name]
        return Result(value=_transferred(chosen), agent=chosen)

    function.__name__ = name
    function.__doc__ = (
        f"{description or f'Transfer to {first.name}.'} Give the user's request as task."
    )
    _returned[function] = set(pool.agents)
    return function


def _transferred(agent: Agent) -> str:
    return json.dumps({"assistant": agent.name})


@functools.cache
def _instrument() -> None:
    """Make every client's runs pass through a _Chat, where there is a reason to."""
    run, run_and_stream = swarm.Swarm.run, swarm.Swarm.run_and_stream

    @functools.wraps(run)
    def followed_run(self: Any, agent: Agent, messages: Any, *args: Any, **kwargs: Any) -> Any:
        streams = args[2] if len(args) > 2 else kwargs.get("stream")
        chat = None if streams else _chat(self, agent, messages)
        if not chat:
            return run(self, agent, messages, *args, **kwargs)
        with chat.step():
            response = run(chat.client, agent, messages, *args, **kwargs)
        chat.end(response)
        return response

    @functools.wraps(run_and_stream)
    def followed_stream(
        self: Any, agent: Agent, messages: Any, *args: Any, **kwargs: Any
    ) -> Iterator[dict[str, Any]]:
        chat = _chat(self, agent, messages)
        chunks = run_and_stream(chat.client if chat else self, agent, messages, *args, **kwargs)
        yield from chat.follow(chunks) if chat else chunks

    class DemoClient(swarm.repl.repl.Swarm):  # type: ignore[misc]
        _cadmas_pools = _routed

    swarm.Swarm.run, swarm.Swarm.run_and_stream = followed_run, followed_stream
    swarm.repl.repl.Swarm = DemoClient


def _chat(client: Any, agent: Agent, messages: Any) -> "_Chat | None":
    pools = list(getattr(client, "_cadmas_pools", ()))
    if agent and (_watch._settings or pools or _transfers):
        with never_raises():
            return _Chat(client, agent, messages, pools)
    return None


class _Chat:
    """One call of Swarm.run, told to its conversation."""

    def __init__(self, client: Any, agent: Agent, messages: Any, pools: Sequence[_Pool]) -> None:
        self._own_client, self._pools, self._agent = client, pools, agent
        self._history: Sequence[dict[str, Any]] = ()
        self._before = transcript_of(m if isinstance(m, dict) else dict(m) for m in messages)
        # Runs may share a client, so each has a copy whose two steps lead here.
        self.client = copy.copy(client)
        self.client.get_chat_completion = self._complete
        self.client.handle_tool_calls = self._call_tools
        self._conversation = _sessions.start_from(self._before, _watch._settings)
        if pool := next((p for p in (*pools, *_transfers) if p.holds(agent)), None):
            self._conversation.recall(pool.router)
        self._job = self._conversation.begin(agent.name)

    @contextmanager
    def step(self) -> Iterator[None]:
        """Run Swarm's code in the conversation, and end that if the code raises."""
        try:
            with self._conversation.activated():
                yield
        except BaseException as error:
            self._conversation.end(error)
            raise

    def follow(self, chunks: Generator[dict[str, Any], None, None]) -> Iterator[dict[str, Any]]:
        with closing(chunks):
            while True:
                with self.step():  # not across the yield, where the caller's code runs
                    chunk = next(chunks, None)
                if chunk is None:
                    return
                if "response" in chunk:
                    self.end(chunk["response"])
                try:
                    yield chunk
                except GeneratorExit as abandoned:
                    self._conversation.end(abandoned)
                    raise

    def end(self, response: Response) -> None:
        with never_raises():
            last = response.messages[-1] if response.messages else {}
            replied = last.get("role") == "assistant" and not last.get("tool_calls")
            if replied:
                self._job.said(text_of(last["content"]))
            self._conversation.end(interrupted=not replied)
            self._conversation.floor.judge()
            history = [*self._before, *transcript_of(response.messages)]
            _sessions.keep(self._conversation, _sessions.key_of(history))

    def _complete(self, agent: Agent, history: Any, *args: Any, **kwargs: Any) -> Any:
        self._history = history
        self._job.start()
        complete = self._own_client.get_chat_completion
        if args:
            completion = complete(agent, history, *args, **kwargs)
        else:
            completion = complete(agent=agent, history=history, **kwargs)
        if usage := getattr(completion, "usage", None):
            with never_raises():
                self._job.used(usage.prompt_tokens, usage.completion_tokens)
        return completion

    def _call_tools(self, calls: Sequence[Any], *args: Any, **kwargs: Any) -> Response:
        asked: list[tuple[_Pool, str]] = []
        token = _asked.set(asked)
        try:
            response = self._own_client.handle_tool_calls(calls, *args, **kwargs)
        finally:
            _asked.reset(token)
        with never_raises():
            self._note_calls(calls, response)
            if response.agent is not None and response.agent.name != self._agent.name:
                self._hand_off(response, asked)
            self._agent = response.agent or self._agent
        return response

    def _note_calls(self, calls: Sequence[Any], response: Response) -> None:
        functions = {function.__name__: function for function in self._agent.functions}
        outputs = {m.get("tool_call_id"): m["content"] for m in response.messages}
        said = text_of(self._history[-1].get("content"))
        if response.agent is None:
            self._job.said(said)
        for call in calls:
            name, output = call.function.name, outputs.get(call.id, "")
            if name not in functions:
                continue
            if output.startswith('{"assistant": '):
                with suppress(TypeError, ValueError):
                    target = json.loads(output)["assistant"]
                    _returned.setdefault(functions[name], set()).add(target)
            elif response.agent is None or (output and not is_transfer(name)):
                self._job.called(name, call.function.arguments, output)
        if response.agent is not None:  # these are the agent's last words, whatever else it called
            self._job.said(said)

    def _hand_off(self, response: Response, asked: Sequence[tuple[_Pool, str]]) -> None:
        """Follow the one handoff of a reply that takes effect, and route it if it is to a pool."""
        conversation, sender, proposed = self._conversation, self._agent.name, response.agent
        pools = (*reversed(asked), *((pool, "") for pool in self._pools))
        pool, task = next((entry for entry in pools if entry[0].holds(proposed)), (None, ""))
        conversation.floor.handed_off(self._job, pool.agents if pool else ())
        conversation.floor.judge()
        if pool:
            if isinstance(self._own_client, Swarm) or not task:
                task = conversation.request
            chosen = conversation.route(Ask(pool.router, task, sender, proposed.name, [sender]))
            response.agent = pool.agents[chosen or proposed.name]
            for message in response.messages:
                if message["content"] == _transferred(proposed):
                    message["content"] = _transferred(response.agent)
        specialists = self._within_reach() if conversation.watch else ()
        self._job = conversation.begin(response.agent.name, specialists=specialists)

    def _within_reach(self) -> set[str]:
        names = {name for function in self._agent.functions for name in _targets(function)}
        peers = (pool.agents for pool in self._pools if not names.isdisjoint(pool.agents))
        return names.union(*peers)


def _targets(function: Callable[..., Any]) -> set[str]:
    """Return whom a function hands off to, from what it has returned and what it refers to."""
    names: set[str] = set()
    with suppress(TypeError):  # not every callable has weak references
        names.update(_returned.get(function, ()))
    plain = inspect.unwrap(function)
    if not inspect.isfunction(plain):
        return names
    used = [plain.__globals__.get(name) for name in plain.__code__.co_names]
    for cell in plain.__closure__ or ():
        with suppress(ValueError):  # not assigned yet
            used.append(cell.cell_contents)
    # A function that does more may only be running the agent, as a tool.
    if is_transfer(function.__name__) or all(isinstance(v, Agent) or v is Result for v in used):
        names.update(value.name for value in used if isinstance(value, Agent))
    return names
