"""Tells a recorder what happens in a run of the Agents SDK."""

import functools
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import aclosing, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

import agents
from agents import Agent, FunctionTool, ItemHelpers, ModelResponse, RunState
from agents.lifecycle import RunHooksBase
from agents.models import get_default_model

from cadmas import _recorder
from cadmas._agents_models import ModelPool
from cadmas._agents_triage import TriagedModel, specialist
from cadmas._conversations import Key, key_of
from cadmas._errors import never_raises
from cadmas._model_usage import estimate_usage, read_usage
from cadmas._openai import history_of
from cadmas._patches import Patches, Watch
from cadmas._pool_job import unrecorded
from cadmas._router import Router
from cadmas._specialists import Specialist
from cadmas._text import as_json, text_of
from cadmas._turn import Turn

# Tools that run at the provider, where no hook sees them.
_HOSTED = ("web_search", "file_search", "code_interpreter", "image_generation", "mcp")
_STORED_HISTORY = ("conversation_id", "previous_response_id", "auto_previous_response_id")

# Each run has its own, even one that a tool of another run starts.
running: ContextVar["Hooks | None"] = ContextVar("cadmas_agents_hooks", default=None)


async def _run(own: Any, runner: Any, starting_agent: Any, input: Any, **kwargs: Any) -> Any:  # noqa: A002
    """Give every run its Hooks. Hooks alone see neither errors nor a run's end."""
    with _following(input, kwargs) as hooks:
        result = await own(runner, starting_agent, input, **kwargs)
    if hooks:
        await hooks.end(result)
    return result


def _run_streamed(own: Any, runner: Any, starting_agent: Any, input: Any, **kwargs: Any) -> Any:  # noqa: A002
    with _following(input, kwargs) as hooks:
        result = own(runner, starting_agent, input, **kwargs)
    if hooks:
        vars(result)["stream_events"] = functools.partial(hooks.follow, result)
    return result


@contextmanager
def _following(given: Any, arguments: dict[str, Any]) -> Iterator["Hooks | None"]:
    hooks = None
    if isinstance(arguments.get("hooks"), RunHooksBase | None):  # else the SDK refuses the run
        with never_raises():
            hooks = arguments["hooks"] = Hooks(given, arguments)
    token = running.set(hooks)
    try:
        with hooks.recorder.active() if hooks else nullcontext():
            yield hooks
    except BaseException as error:
        if hooks:
            hooks.fail(error)
        raise
    finally:
        running.reset(token)


def _get_model(own: Any, agent: Agent[Any], run_config: agents.RunConfig) -> Any:
    """Put the sidecar's triage in front of the models of a run whose watch allows it to act."""
    model, hooks = own(agent, run_config), running.get()
    return TriagedModel(model, hooks, agent, run_config) if hooks and hooks.recorder.acts else model


async def _guardrail(own: Any, *args: Any, **kwargs: Any) -> Any:
    with unrecorded():
        return await own(*args, **kwargs)


PATCHES = Patches(
    "the Agents SDK",
    wraps={
        "agents.run:AgentRunner.run": _run,
        "agents.run:AgentRunner.run_streamed": _run_streamed,
        "agents.run_internal.run_loop:get_model": _get_model,
        "agents:InputGuardrail.run": _guardrail,
        "agents:OutputGuardrail.run": _guardrail,
        "agents:ToolInputGuardrail.run": _guardrail,
        "agents:ToolOutputGuardrail.run": _guardrail,
    },
    needs=["agents.tool:get_function_tool_origin"],
)
watching = Watch(PATCHES)


def _paused_at(interruptions: Sequence[Any]) -> Key:
    return Key(("approval", *(item.call_id for item in interruptions)))


def _specialists(agent: Agent[Any]) -> list[Specialist]:
    # A handoff or a tool that a function enables may be out of reach this time.
    found = [specialist(e) for e in agent.handoffs if getattr(e, "is_enabled", True) is True]
    for tool in agent.tools:
        if isinstance(tool, FunctionTool) and tool.is_enabled is True:
            origin = PATCHES["get_function_tool_origin"](tool)
            if origin and origin.agent_name:
                pool = vars(tool).get("_cadmas_router")
                found.append(
                    Specialist(origin.agent_name, tool.description, pool, needs_model=True)
                )
    return found


class Hooks(RunHooksBase[Any, Agent[Any]]):
    """The hooks of one run. They call those that the run already had."""

    def __init__(self, given: Any, arguments: Mapping[str, Any]) -> None:
        self._hooks: Any = arguments.get("hooks") or RunHooksBase()
        config = arguments.get("run_config") or {}
        config = config if isinstance(config, dict) else vars(config)
        self._model_override = config.get("model")
        # Whether the provider keeps the history. A resumed run's state may say so.
        self.stored = isinstance(given, RunState) or any(map(arguments.get, _STORED_HISTORY))
        key = None
        if isinstance(given, RunState):
            given, key = [], _paused_at(given.get_interruptions())
        elif previous := arguments.get("previous_response_id"):
            key = Key(("response", previous))
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        self._history = history_of(item for item in items if isinstance(item, Mapping))
        session = getattr(arguments.get("session"), "session_id", None)
        session = session or arguments.get("conversation_id") or config.get("group_id")
        self.recorder = _recorder.start_from(
            list(self._history), watching._settings, session=session, key=key
        )
        # The turn under way, and the model call whose handoff Cadmas wrote.
        self.turn: Turn | None = None
        self.written: TriagedModel | None = None
        # The latest prompt, until its usage is counted, and the words of the reply to it.
        self.prompt: list[Any] | None = None
        self._said = ""

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_hooks"), name)

    async def begin(self, agent: Agent[Any]) -> Turn:
        """Note that an agent is at work. A resumed run may begin at any hook."""
        recorder, pool = self.recorder, vars(agent).get("_cadmas_router")
        if pool and not recorder.turns:
            await recorder.jobs.recall(pool)
        model = self._model_override or agent.model or get_default_model()
        self.turn = recorder.turn(
            agent.name,
            _specialists(agent) if recorder.watch and not self.turn else None,
            model=getattr(model, "model", model),
            instructions=agent.instructions,
            pool=pool,
        )
        return self.turn

    async def route(self, router: Router, proposed: str) -> str | None:
        sender = self.turn.agent if self.turn else None
        await self.hand_off(proposed)
        barred, text = [sender] if sender else [], self.recorder.request
        return await self.recorder.route(
            router, text, sender=sender, proposed=proposed, barred=barred
        )

    async def hand_off(self, to: str) -> None:
        turn, self.turn = self.turn, None
        if turn:
            turn.handoff(to, self._said)
            await self.recorder.judge()

    async def follow(self, result: Any) -> AsyncIterator[Any]:
        """Stand in for `stream_events`, the only place where a streamed run's errors show."""
        try:
            async with aclosing(type(result).stream_events(result)) as events:
                async for event in events:
                    yield event
        except BaseException as error:
            self.fail(error)
            raise
        await self.end(result)

    def fail(self, error: BaseException) -> None:
        if self.turn and self.recorder.running:
            with never_raises():
                if isinstance(error, agents.InputGuardrailTripwireTriggered):
                    self.turn.cancel()  # the request was at fault
                else:
                    self.turn.fail(error)
        self.recorder.end(error)

    async def end(self, result: Any) -> None:
        """End the run. Its output counts only now, when the guardrails have passed it."""
        recorder, output = self.recorder, result.final_output
        if not recorder.running:
            return
        with never_raises():
            if self.turn and output is not None:
                # A typed output, or a tool's, is a result whatever it says.
                text = as_json(output)
                self.turn.reply(text, result=text != self._said or None)
        await recorder.finish(interrupted=output is None)
        with never_raises():
            if result.interruptions:
                recorder.keep(_paused_at(result.interruptions))
                return
            recorder.keep(key_of(self._history))
            if response := result.last_response_id:
                recorder.keep(Key(("response", response)))

    async def on_llm_start(
        self, context: Any, agent: Agent[Any], system_prompt: str | None, input_items: list[Any]
    ) -> None:
        with never_raises():
            if self.recorder.jobs.named and not self.recorder.turns:
                self.recorder.jobs.history = history_of(input_items)  # a Session's shows here
            await self.begin(agent)
            pooled = isinstance(self._model_override or agent.model, ModelPool)
            self.prompt = None if pooled else [system_prompt, input_items]  # a pool counts itself
        await self._hooks.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Any, agent: Agent[Any], response: ModelResponse) -> None:
        with never_raises():
            turn = self.turn or await self.begin(agent)
            self._said = text_of([ItemHelpers.extract_text(item) for item in response.output])
            if self.prompt:
                turn.used(read_usage(response.usage) or estimate_usage(self.prompt, self._said))
            for item in response.output:
                if item.type.removesuffix("_call") in _HOSTED:
                    turn.tool(item.type)
            if self._said:
                self._history.append({"role": "assistant", "name": "", "content": self._said})
        await self._hooks.on_llm_end(context, agent, response)

    async def on_tool_start(self, context: Any, agent: Agent[Any], tool: Any) -> None:
        with never_raises():
            await self.begin(agent)
        await self._hooks.on_tool_start(context, agent, tool)

    async def on_tool_end(self, context: Any, agent: Agent[Any], tool: Any, result: object) -> None:
        with never_raises():
            turn, output = self.turn or await self.begin(agent), text_of(str(result))
            turn.tool(tool.name, getattr(context, "tool_arguments", ""), output)
            call = getattr(context, "tool_call_id", "")
            self._history.append({"role": "tool", "name": "", "content": output, "call": call})
        await self._hooks.on_tool_end(context, agent, tool, result)

    async def on_handoff(self, context: Any, from_agent: Agent[Any], to_agent: Agent[Any]) -> None:
        with never_raises():
            await self.hand_off(to_agent.name)
        await self._hooks.on_handoff(context=context, from_agent=from_agent, to_agent=to_agent)

    async def on_agent_start(self, context: Any, agent: Agent[Any]) -> None:
        await self._hooks.on_agent_start(context, agent)

    async def on_agent_end(self, context: Any, agent: Agent[Any], output: Any) -> None:
        if self.turn:
            self.turn.stop()
        await self._hooks.on_agent_end(context, agent, output)
