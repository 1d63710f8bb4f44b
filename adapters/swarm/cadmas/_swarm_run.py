"""Tells a recorder what happens in a run of Swarm, and routes its handoffs."""

import copy
import functools
import inspect
import json
import math
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from contextvars import ContextVar
from typing import Any

from swarm.types import Agent, Response

from cadmas._conversations import key_of
from cadmas._coroutines import block_on
from cadmas._errors import never_raises
from cadmas._model_usage import estimate_usage, read_usage
from cadmas._openai import history_of
from cadmas._options import RetryOptions
from cadmas._patches import Patches, Watch
from cadmas._pool_attempts import Attempts
from cadmas._recorder import start_from
from cadmas._router import Member, Router
from cadmas._specialists import Specialist, is_transfer, tool_for
from cadmas._swarm_models import ModelPool
from cadmas._swarm_triage import calling, returned, takes_arguments, targets
from cadmas._text import text_of
from cadmas._turn import Turn

_Chunk = dict[str, Any]
_Chunks = Generator[_Chunk, None, None]

_signature = functools.cache(inspect.signature)


class Pool:
    def __init__(
        self, agents: Sequence[Agent], options: RetryOptions, description: str | None = None
    ) -> None:
        if strangers := [agent for agent in agents if not isinstance(agent, Agent)]:
            raise TypeError(f"a pool's members must be Swarm agents, not {strangers[0]!r}")
        self.agents = {agent.name: agent for agent in agents}
        members = [Member(agent.name, model=agent.model) for agent in agents]
        self.router, self.description = Router(members, options, RetryOptions), description
        PATCHES.apply()

    def holds(self, agent: Agent) -> bool:
        # Not by name: Swarm lets agents share one, and by default they all do.
        return self.agents.get(agent.name) is agent


# The latest pools given to any client's `route`, and to `transfer`.
routed: deque[Pool] = deque(maxlen=64)
transfers: deque[Pool] = deque(maxlen=64)
# The calls to `transfer` functions in the reply that is being handled, each with its task.
asked: ContextVar[list[tuple[Pool, str]] | None] = ContextVar("cadmas_swarm_asked", default=None)


def transferred(agent: Agent) -> str:
    return json.dumps({"assistant": agent.name})


def _run(own: Any, *args: Any, **kwargs: Any) -> Any:
    def as_chunks(**arguments: Any) -> _Chunks:
        yield {"response": own(**arguments)}

    arguments = _signature(own).bind(*args, **kwargs).arguments
    if arguments.get("stream") or not (follower := _follower(arguments)):
        return own(*args, **kwargs)
    [last] = follower.follow(as_chunks)
    return last["response"]


def _run_and_stream(own: Any, *args: Any, **kwargs: Any) -> _Chunks:
    follower = _follower(_signature(own).bind(*args, **kwargs).arguments)
    yield from follower.follow(own) if follower else own(*args, **kwargs)


def _demo_client(own: Any, *args: Any, **kwargs: Any) -> Any:
    """Give the client that `run_demo_loop` makes the pools of every other."""
    client = own(*args, **kwargs)
    client._cadmas_pools = routed
    return client


PATCHES = Patches(
    "Swarm",
    wraps={
        "swarm:Swarm.run": _run,
        "swarm:Swarm.run_and_stream": _run_and_stream,
        "swarm.repl.repl:Swarm": _demo_client,
    },
    needs=["swarm:Swarm.get_chat_completion", "swarm:Swarm.handle_tool_calls"],
)
watching = Watch(PATCHES)


def _follower(arguments: dict[str, Any]) -> "_Follower | None":
    pools = list(getattr(arguments["self"], "_cadmas_pools", ()))
    if arguments["agent"] and (watching._settings or pools or transfers):
        with never_raises():
            return _Follower(arguments, pools)
    return None


class _Follower:
    """One call of Swarm.run."""

    def __init__(self, arguments: dict[str, Any], pools: Sequence[Pool]) -> None:
        self._client, self._agent, self._pools = arguments["self"], arguments["agent"], pools
        # Runs may share a client, so each has a copy whose two steps lead here.
        client = copy.copy(self._client)
        client.get_chat_completion, client.handle_tool_calls = self._complete, self._call_tools
        self._arguments = {**arguments, "self": client}
        self._turn: Turn | None = None
        # Swarm's own history and variables, and the history's length when the turn began.
        self._history: list[dict[str, Any]] = []
        self._variables: dict[str, Any] = {}
        self._began = 0
        # Whether the latest reply's usage is yet to be estimated.
        self._uncounted = False
        # Who made the handoff that Cadmas wrote, where in the history, and what it returned.
        self._written: tuple[Agent, int] | None = None
        self._transfer: tuple[str, Response] | None = None
        self._before = history_of(map(dict, arguments["messages"]))
        self._recorder = start_from(self._before, watching._settings)
        if pool := self._pool_of(self._agent):
            block_on(self._recorder.jobs.recall(pool.router))

    def _pool_of(self, agent: Agent) -> Pool | None:
        return next((pool for pool in (*self._pools, *transfers) if pool.holds(agent)), None)

    @property
    def _retryable(self) -> bool:
        return bool(self._turn and self._turn.job and self._turn.job.retryable)

    def follow(self, run: Callable[..., _Chunks]) -> _Chunks:
        """Pass on the chunks of a run. If its last answer fails, a peer's run takes over."""
        with self._recorder.ending_on_error():
            *held, last = yield from self._attempts(run)
            yield from held
        with never_raises():
            block_on(self._recorder.finish(interrupted=not _replied(last["response"])))
            self._recorder.keep(key_of([*self._before, *history_of(last["response"].messages)]))
        yield last

    def _attempts(self, run: Callable[..., _Chunks]) -> Generator[_Chunk, None, list[_Chunk]]:
        attempts: Attempts[list[_Chunk]] | None = None
        arguments = self._arguments
        while True:
            began_with, held, error = self._turn and self._turn.job, [], None
            try:
                held = yield from self._holding_back(run(**arguments))
                response = held[-1]["response"]
                response.messages[:0] = arguments["messages"][len(self._arguments["messages"]) :]
                self._note_reply(response)
            except Exception as raised:
                if not (self._turn and self._retryable):
                    raise
                error = raised
            if not (self._turn and self._retryable):
                return held
            if not attempts or self._turn.job is not began_with:
                attempts = Attempts(self._recorder, self._turn, stand_ins=False)
            with attempts:
                if error:
                    raise error
                attempts.keep(held)
            if not (retry := block_on(attempts.advance())):
                return attempts.standing()[1]
            arguments = self._hand_over(retry.agent)

    def _holding_back(self, chunks: _Chunks) -> Generator[_Chunk, None, list[_Chunk]]:
        """Yield what can no longer be retried, and return the rest, with the response last."""
        held: list[_Chunk] = []
        with closing(chunks):
            while True:
                job = self._turn and self._turn.job
                with self._recorder.active():  # not across a yield, where the caller runs
                    chunk = next(chunks)
                if not (self._retryable and self._turn and self._turn.job is job):
                    yield from held
                    held = []
                if "response" in chunk:
                    return [*held, chunk]
                if self._retryable:
                    held.append(chunk)
                else:
                    yield chunk

    def _hand_over(self, member: str) -> dict[str, Any]:
        """Return the arguments of a peer's run, which starts where the failed turn began."""
        failed, pool, first = self._agent, self._pool_of(self._agent), self._arguments
        self._agent = pool.agents[member] if pool else failed
        history = self._history[: self._began]
        if history and history[-1].get("content") == transferred(failed):
            history[-1] = {**history[-1], "content": transferred(self._agent)}
        turns = first.get("max_turns", math.inf) - len(history) + len(first["messages"])
        peers = {"agent": self._agent, "context_variables": self._variables}
        return {**first, **peers, "messages": history, "max_turns": turns}

    def _begin(self, model: object) -> Turn:
        agent, pool = self._agent, self._pool_of(self._agent)
        self._began = self._began if self._turn else len(self._history)
        self._turn = self._recorder.turn(
            agent.name,
            model=model,
            instructions=agent.instructions,
            pool=pool.router if pool else None,
        )
        return self._turn

    def _complete(
        self,
        agent: Agent,
        history: list[Any],
        context_variables: dict[str, Any],
        model_override: str | None,
        stream: bool,
        debug: bool,
    ) -> Any:
        self._history, self._variables = history, context_variables
        model, turn = model_override or agent.model, None
        with never_raises():
            turn = self._begin(model)
            if skipped := self._skip(turn, stream=stream):
                self._written = agent, len(history)
                return skipped
        arguments: dict[str, Any] = {
            "context_variables": context_variables,
            "model_override": model_override,
            "stream": stream,
            "debug": debug,
        }
        try:
            completion = self._client.get_chat_completion(agent=agent, history=history, **arguments)
        except Exception as error:
            if not (turn and self._written and turn.refused(error)):
                raise
            # Swarm cannot go back to the triage, so `_call_tools` makes its handoff for it.
            (self._agent, length), self._written, self._turn = self._written, None, None
            del history[length:]
            return self._complete(self._agent, history, **arguments)
        if turn and not isinstance(model, ModelPool):  # which counts itself
            with never_raises():
                turn.used(usage := read_usage(getattr(completion, "usage", None)))
                self._uncounted = not usage
        return completion

    def _count(self, turn: Turn) -> None:
        """Estimate the usage of the latest reply, if it was streamed."""
        if self._uncounted:
            self._uncounted = False
            turn.used(
                estimate_usage([self._agent.instructions, self._history[:-1]], self._history[-1:])
            )

    def _note_reply(self, response: Response) -> None:
        if self._turn and _replied(response):
            with never_raises():
                if self._transfer and not self._written:  # the triage answered after a refusal
                    response.agent, response.messages[-1]["sender"] = self._agent, self._agent.name
                self._count(self._turn)
                self._turn.reply(text_of(response.messages[-1]["content"]))

    def _call_tools(self, calls: Sequence[Any], _: object, *args: Any, **kwargs: Any) -> Response:
        turn, agent = self._turn, self._agent
        if turn and self._recorder.acts and len(calls) == 1:
            with never_raises("a handoff was not corrected"):
                self._correct(turn, calls[0])
        pools: list[tuple[Pool, str]] = []
        token = asked.set(pools)
        try:
            response = self._repeated(calls) or self._client.handle_tool_calls(
                calls, agent.functions, *args, **kwargs
            )
        except BaseException:
            if turn and turn.job:
                turn.job.acted = True  # a function may have done its work before it raised
            raise
        finally:
            asked.reset(token)
        with never_raises():
            if turn:
                self._count(turn)
                self._note_calls(turn, calls, response)
            if turn and response.agent is not None and response.agent.name != agent.name:
                block_on(self._hand_off(turn, response, pools))
        if self._written and not self._transfer:
            self._transfer = calls[0].function.name, response
        self._agent = response.agent = response.agent or agent
        return response

    def _repeated(self, calls: Sequence[Any]) -> Response | None:
        """If the triage now makes the handoff that was refused, return what its function gave."""
        if self._written or not self._transfer:
            return None
        (name, response), self._transfer = self._transfer, None
        self._history[-1]["sender"] = self._agent.name
        if [call.function.name for call in calls] != [name]:
            return None
        response.messages[0]["tool_call_id"] = calls[0].id
        return response

    def _note_calls(self, turn: Turn, calls: Sequence[Any], response: Response) -> None:
        functions = {function.__name__: function for function in self._agent.functions}
        outputs = {m.get("tool_call_id"): m["content"] for m in response.messages}
        for call in calls:
            name, output = call.function.name, outputs.get(call.id, "")
            if name not in functions:
                continue
            if output.startswith('{"assistant": '):
                with suppress(TypeError, ValueError):
                    returned.setdefault(functions[name], set()).add(json.loads(output)["assistant"])
            elif response.agent is None or (output and not is_transfer(name)):
                turn.tool(name, call.function.arguments, output)

    async def _hand_off(
        self, turn: Turn, response: Response, calls: Sequence[tuple[Pool, str]]
    ) -> None:
        """Follow the one handoff of a reply that takes effect, and route it if it is to a pool."""
        recorder, sender, proposed = self._recorder, self._agent.name, response.agent
        pools = (*reversed(calls), *((pool, "") for pool in self._pools))
        pool, task = next((entry for entry in pools if entry[0].holds(proposed)), (None, ""))
        self._handoffs(turn)
        turn.handoff(proposed.name, text_of(self._history[-1].get("content")))
        self._turn = None
        await recorder.judge()
        if pool:
            task = recorder.request if self._pools or not task else task
            chosen = await recorder.route(
                pool.router, task, sender=sender, proposed=proposed.name, barred=[sender]
            )
            response.agent = pool.agents[chosen or proposed.name]
            for message in response.messages:
                if message["content"] == transferred(proposed):
                    message["content"] = transferred(response.agent)

    def _handoffs(self, turn: Turn) -> list[tuple[str, Specialist]]:
        """Tell a turn whom its agent can hand off to, and return each with its function's name."""
        found = []
        for function in self._agent.functions:
            if pool := getattr(function, "_cadmas_pool", None):
                first = Specialist(pool.router.names[0], pool.description, pool.router)
                found.append((function.__name__, first))
                continue
            names, only_transfers = targets(function)
            plain = only_transfers and len(names) == 1 and not takes_arguments(function)
            description = function.__doc__ if len(names) == 1 else None
            for name in names:
                router = next((p.router for p in self._pools if name in p.agents), None)
                found.append((function.__name__, Specialist(name, description, router, not plain)))
        turn.specialists = [specialist for _, specialist in found]
        return found

    def _skip(self, turn: Turn, *, stream: bool) -> Any:
        """Return the completion that hands off in the model's place, if the sidecar is sure."""
        if self._agent.tool_choice == "none" or not turn.may_skip(only_hands_off=True):
            return None
        handoffs = dict(self._handoffs(turn))
        # A function that takes arguments, or that does more than hand off, is another tool.
        plain = [each for each in handoffs.values() if not each.needs_model]
        to = block_on(turn.skip(only_hands_off=len(plain) == len(self._agent.functions)))
        return calling(tool_for(to, handoffs), turn.model, stream=stream) if to else None

    def _correct(self, turn: Turn, call: Any) -> None:
        """Change a reply's only call, before it runs, if the sidecar is sure of another handoff."""
        found, reply = self._handoffs(turn), self._history[-1]
        proposed = [specialist.name for name, specialist in found if name == call.function.name]
        said = text_of(reply.get("content"))
        if len(proposed) == 1 and (to := block_on(turn.correct(proposed[0], said))) != proposed[0]:
            call.function.name, call.function.arguments = tool_for(to, dict(found)), "{}"
            reply["tool_calls"][0]["function"].update(name=call.function.name, arguments="{}")
            self._written = self._agent, len(self._history) - 1


def _replied(response: Response) -> bool:
    last = response.messages[-1] if response.messages else {}
    return last.get("role") == "assistant" and not last.get("tool_calls")
