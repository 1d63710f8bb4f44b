"""Watching and learned routing for OpenAI Swarm."""

import copy
import functools
import json
import math
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing, suppress
from contextvars import ContextVar
from typing import Any

from typing_extensions import Self, Unpack

from cadmas import _sessions
from cadmas._attempts import Attempts
from cadmas._conversation import Ask
from cadmas._job import Job
from cadmas._options import RetryOptions, WatchOptions, never_raises
from cadmas._reply import is_transfer
from cadmas._router import Member, Router
from cadmas._run import Run
from cadmas._text import text_of, transcript_of
from cadmas._triage import Specialist, tool_for
from cadmas._watch import Watch

try:
    import swarm
    import swarm.repl.repl
    from swarm.types import Agent, Response, Result

    from cadmas._swarm_models import ModelPool
except ImportError as missing:
    raise ImportError(
        "cadmas.swarm needs OpenAI Swarm: pip install git+https://github.com/openai/swarm.git "
        "(the PyPI package named swarm is another project)"
    ) from missing

from cadmas._swarm_triage import calling, returned, takes_arguments, targets

__all__ = ["ModelPool", "Run", "Swarm", "transfer", "watch"]


_RUN_ARGUMENTS = (
    *("agent", "messages", "context_variables", "model_override"),
    *("stream", "debug", "max_turns", "execute_tools"),
)

_Chunk = dict[str, Any]
_Chunks = Generator[_Chunk, None, None]


class _Pool:
    def __init__(
        self, agents: Sequence[Agent], options: RetryOptions, description: str | None = None
    ) -> None:
        if strangers := [agent for agent in agents if not isinstance(agent, Agent)]:
            raise TypeError(f"a pool's members must be Swarm agents, not {strangers[0]!r}")
        self.agents = {agent.name: agent for agent in agents}
        members = [Member(agent.name, model=agent.model) for agent in agents]
        self.router, self.description = Router(members, options, retries=True), description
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


def watch(**options: Unpack[WatchOptions]) -> Watch:
    """Record the runs of every Swarm client in this process. By default it changes none."""
    _instrument()
    return _watch._start(options)


class Swarm(swarm.Swarm):  # type: ignore[misc]  # Swarm has no types
    """Swarm's client, with handoffs routed inside the pools given to `route`."""

    _cadmas_pools: Sequence[_Pool] = ()

    def route(self, agents: Sequence[Agent], **options: Unpack[RetryOptions]) -> Self:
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
    **options: Unpack[RetryOptions],
) -> Callable[..., Result]:
    """Return a transfer function, called `name`, that hands off to the best of `agents`.

    The first agent is the one used in shadow mode and while the sidecar is down.
    """
    pool, first = _Pool(agents, options, description), agents[0]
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
    vars(function)["_cadmas_pool"] = pool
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

        def as_stream(client: Any, **arguments: Any) -> _Chunks:
            yield {"response": run(client, **arguments)}

        named = dict(zip(_RUN_ARGUMENTS, (agent, messages, *args), strict=False), **kwargs)
        [last] = chat.follow(as_stream, named)
        return last["response"]

    @functools.wraps(run_and_stream)
    def followed_stream(
        self: Any, agent: Agent, messages: Any, *args: Any, **kwargs: Any
    ) -> _Chunks:
        if chat := _chat(self, agent, messages):
            names = (name for name in _RUN_ARGUMENTS if name != "stream")
            named = dict(zip(names, (agent, messages, *args), strict=False), **kwargs)
            yield from chat.follow(run_and_stream, named)
        else:
            yield from run_and_stream(self, agent, messages, *args, **kwargs)

    class DemoClient(swarm.repl.repl.Swarm):  # type: ignore[misc]
        _cadmas_pools = _routed

    swarm.Swarm.run, swarm.Swarm.run_and_stream = followed_run, followed_stream
    swarm.repl.repl.Swarm = DemoClient


def _replied(response: Response) -> bool:
    last = response.messages[-1] if response.messages else {}
    return last.get("role") == "assistant" and not last.get("tool_calls")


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
        self._all_pools = (*pools, *_transfers)
        # Swarm's own history and variables, and the history's length when the job began.
        self._history: Sequence[dict[str, Any]] = ()
        self._variables: dict[str, Any] = {}
        self._job_began: int | None = None
        self._before = transcript_of(m if isinstance(m, dict) else dict(m) for m in messages)
        # Runs may share a client, so each has a copy whose two steps lead here.
        self.client = copy.copy(client)
        self.client.get_chat_completion = self._complete
        self.client.handle_tool_calls = self._call_tools
        self._conversation = _sessions.start_from(self._before, _watch._settings)
        if pool := next((p for p in self._all_pools if p.holds(agent)), None):
            self._conversation.recall(pool.router)
        self._job = self._conversation.begin(agent.name)

    def follow(self, run: Callable[..., _Chunks], arguments: dict[str, Any]) -> _Chunks:
        """Pass on the chunks of a run. If its last answer fails, a peer's run takes over."""
        try:
            response = yield from self._attempts(run, arguments)
        except BaseException as error:
            self._conversation.end(error)
            raise
        self._end(response)
        yield {"response": response}

    def _attempts(
        self, run: Callable[..., _Chunks], arguments: dict[str, Any]
    ) -> Generator[_Chunk, None, Response]:
        attempts: Attempts[list[_Chunk]] | None = None
        first = arguments
        while True:
            began_with, error = self._job, None
            try:
                held = yield from self._holding_back(run(self.client, **arguments))
                response = held[-1]["response"]
                response.messages[:0] = arguments["messages"][len(first["messages"]) :]
                self._note_reply(response)
            except Exception as raised:
                if not (self._job.retryable and self._job.busy):
                    raise
                self._job.failed(error := raised)
            if not attempts or self._job is not began_with:
                attempts = Attempts(self._conversation, self._job)
            if not (retry := attempts.next(None if error else held)):
                break
            arguments = self._hand_over(retry, first)
        self._job, standing = attempts.standing()
        if standing is None:
            assert error
            raise error
        yield from standing[:-1]
        return standing[-1]["response"]

    def _holding_back(self, chunks: _Chunks) -> Generator[_Chunk, None, list[_Chunk]]:
        """Yield what can no longer be retried, and return the rest, with the response last."""
        held: list[_Chunk] = []
        with closing(chunks):
            while True:
                job = self._job
                with self._conversation.activated():  # not across a yield, where the caller runs
                    chunk = next(chunks)
                if job is not self._job or not job.retryable:
                    yield from held
                    held = []
                if "response" in chunk:
                    return [*held, chunk]
                if self._job.retryable:
                    held.append(chunk)
                else:
                    yield chunk

    def _hand_over(self, retry: Job, first: Mapping[str, Any]) -> dict[str, Any]:
        """Return the arguments of a peer's run, which starts where the failed job began."""
        failed, pool = self._agent, next(p for p in self._all_pools if p.router is retry.router)
        self._job, self._agent = retry, pool.agents[retry.agent or ""]
        history, self._job_began = list(self._history[: self._job_began]), None
        if history and history[-1].get("content") == _transferred(failed):
            history[-1] = {**history[-1], "content": _transferred(self._agent)}
        return {
            **first,
            "agent": self._agent,
            "messages": history,
            "context_variables": self._variables,
            "max_turns": first.get("max_turns", math.inf) - len(history) + len(first["messages"]),
        }

    def _note_reply(self, response: Response) -> None:
        with never_raises():
            if _replied(response):
                self._job.said(text_of(response.messages[-1]["content"]))
                if self._job.retryable:
                    with self._conversation.trace.current():
                        self._conversation.floor.replied(self._job)
                        self._conversation.floor.judge()

    def _end(self, response: Response) -> None:
        with never_raises():
            self._conversation.end(interrupted=not _replied(response))
            self._conversation.floor.judge()
            history = [*self._before, *transcript_of(response.messages)]
            _sessions.keep(self._conversation, _sessions.key_of(history))

    def _complete(self, agent: Agent, history: Any, *args: Any, **kwargs: Any) -> Any:
        self._history = history
        self._variables = args[0] if args else kwargs.get("context_variables", {})
        if self._job_began is None:
            self._job_began = len(history)
        self._job.start()
        with never_raises("a triage call was not skipped"):
            if skipped := self._skipped(stream=args[2] if len(args) > 2 else kwargs["stream"]):
                return skipped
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
        if (watch := self._conversation.watch) and watch.acts and len(calls) == 1:
            with never_raises("a handoff was not corrected"):
                self._correct(calls[0])
        token = _asked.set(asked)
        try:
            response = self._own_client.handle_tool_calls(calls, *args, **kwargs)
        except BaseException:
            self._job.acted = True  # a function may have done its work before it raised
            raise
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
                    returned.setdefault(functions[name], set()).add(target)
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
        if conversation.watch:
            specialists = [specialist for _, specialist in self._specialists()]
            conversation.triage.follow(proposed.name, specialists)
        if pool:
            if isinstance(self._own_client, Swarm) or not task:
                task = conversation.request
            chosen = conversation.route(Ask(pool.router, task, sender, proposed.name, [sender]))
            response.agent = pool.agents[chosen or proposed.name]
            for message in response.messages:
                if message["content"] == _transferred(proposed):
                    message["content"] = _transferred(response.agent)
        self._job, self._job_began = conversation.begin(response.agent.name), None

    def _specialists(self) -> list[tuple[str, Specialist]]:
        """Return whom the agent can hand off to, each with the name of the function."""
        found = []
        for function in self._agent.functions:
            if pool := getattr(function, "_cadmas_pool", None):
                first = Specialist(pool.router.names[0], pool.description, pool.router)
                found.append((function.__name__, first))
                continue
            names, transfers = targets(function)
            plain = transfers and len(names) == 1 and not takes_arguments(function)
            description = function.__doc__ if len(names) == 1 else None
            for name in names:
                router = next((p.router for p in self._pools if name in p.agents), None)
                found.append((function.__name__, Specialist(name, description, router, not plain)))
        return found

    def _skipped(self, *, stream: bool) -> Any:
        """Return the completion that hands off in the model's place, if the sidecar is sure."""
        triage = self._conversation.triage
        if not triage.may_skip(only_hands_off=True):  # which spares the search for handoffs
            return None
        found = self._specialists()
        handoffs = dict(found)
        # A function that takes arguments, or that does more than hand off, is another tool.
        plain = [name for name, specialist in handoffs.items() if not specialist.needs_model]
        only_hands_off = len(plain) == len(self._agent.functions)
        if self._agent.tool_choice == "none" or not triage.may_skip(only_hands_off=only_hands_off):
            return None
        to = triage.skip([specialist for _, specialist in found])
        return calling(tool_for(to, handoffs), stream=stream) if to else None

    def _correct(self, call: Any) -> None:
        """Change a reply's only call, before it runs, if the sidecar is sure of another handoff."""
        found = self._specialists()
        proposed = [specialist.name for name, specialist in found if name == call.function.name]
        if len(proposed) != 1:
            return
        reply = self._history[-1]
        to = self._conversation.triage.correct(
            proposed[0], [specialist for _, specialist in found], said=text_of(reply.get("content"))
        )
        if to != proposed[0]:
            call.function.name, call.function.arguments = tool_for(to, dict(found)), "{}"
            reply["tool_calls"][0]["function"].update(name=call.function.name, arguments="{}")
