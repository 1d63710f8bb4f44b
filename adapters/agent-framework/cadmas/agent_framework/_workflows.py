"""Follows the runs of workflows and agents that are watched or have a pool, and those inside them.

Middleware sees neither the end of a run, nor a checkpoint, nor an orchestrator's choice, and not
every agent takes any. So this wraps a few methods, which leave every other run alone.
"""

from collections.abc import Iterator, Mapping
from contextlib import aclosing, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from agent_framework_orchestrations import AgentOrchestrationOutput, MagenticOrchestrator
from typing_extensions import Unpack

from agent_framework import (
    Agent,
    AgentExecutor,
    AgentResponse,
    FunctionTool,
    Message,
    Workflow,
    WorkflowAgent,
    WorkflowExecutor,
    WorkflowRunState,
    normalize_messages,
)
from cadmas._conversations import key_of
from cadmas._coroutines import within
from cadmas._errors import never_raises
from cadmas._options import Settings, WatchOptions
from cadmas._patches import Patches
from cadmas._pool_job import checking
from cadmas._recorder import Recorder, start, start_from
from cadmas._text import as_json
from cadmas.agent_framework._messages import (
    history_of,
    is_plain,
    output_of,
    remembered,
    router_of,
    user_words,
)
from cadmas.agent_framework._run import Place, WorkflowRun, place
from cadmas.agent_framework._streams import Items, reply_of

# The key in a workflow's state, which its checkpoints hold.
_SESSION_KEY = "cadmas_session"
_IDLE = (WorkflowRunState.IDLE, WorkflowRunState.IDLE_WITH_PENDING_REQUESTS)

W = TypeVar("W", bound=Workflow | WorkflowAgent | Agent[Any])


@dataclass
class _Memory:
    """What is kept with a workflow or an agent between its runs."""

    watch: Settings | None = None
    recorder: Recorder | None = None
    # The session of the checkpoint that it was restored from.
    session: str | None = None


def watch(workflow: W, **options: Unpack[WatchOptions]) -> W:
    """Record the runs of a workflow or of a lone agent, and return it."""
    built = workflow.workflow if isinstance(workflow, WorkflowAgent) else workflow
    if not isinstance(built, Workflow | Agent):
        raise TypeError(f"watch takes an Agent, or a workflow from build(), not {workflow!r}")
    if isinstance(built, Workflow) and not any(_executors(built)):
        raise ValueError(f"the workflow {built.name!r} has no agent to watch")
    _memory(built).watch = Settings(options, WatchOptions)
    PATCHES.apply()
    return workflow


def _memory(owner: object) -> _Memory:
    memory: _Memory = vars(owner).setdefault("_cadmas", _Memory())
    return memory


def _executors(workflow: Workflow) -> Iterator[AgentExecutor]:
    for executor in workflow.executors.values():
        if isinstance(executor, WorkflowExecutor):
            yield from _executors(executor.workflow)
        elif isinstance(executor, AgentExecutor):
            yield executor


def _here() -> Place | None:
    """Return where this code is in a run. What a judge runs is in none."""
    here = place.get()
    return here if here and here.recorder.running and not checking.get() else None


def _run_workflow(own: Any, workflow: Workflow, message: Any = None, **arguments: Any) -> Items:
    events: Items = own(workflow, message, **arguments)
    executors, here = list(_executors(workflow)), _here()
    if here and any(executor in here.run.executors for executor in executors):
        return events
    called = here and (here.tool or isinstance(here.agent, WorkflowAgent))
    if called or "_cadmas" in vars(workflow) or any(router_of(e.agent) for e in executors):
        return _follow(workflow, message, arguments, events)
    return events


async def _follow(
    workflow: Workflow, message: Any, arguments: Mapping[str, Any], events: Items
) -> Items:
    run = None
    with never_raises():
        run = await _start(workflow, message, arguments)
        events = within(Place(run, run.recorder).entered, events)
    with run.recorder.ending_on_error() if run else nullcontext():
        async with aclosing(events):
            async for event in events:
                if run and event.type == "superstep_started":
                    with never_raises():
                        workflow._runner.state.set(_SESSION_KEY, run.recorder.session)
                elif run and event.type == "status" and event.state in _IDLE:
                    await run.end()
                yield event


async def _start(workflow: Workflow, message: Any, arguments: Mapping[str, Any]) -> WorkflowRun:
    memory, own, here = _memory(workflow), None, _here()
    if memory.recorder:  # a stream that its reader dropped is closed only later
        memory.recorder.end(interrupted=True)
        own = memory.recorder.conversation
    if checkpoint_id := arguments.get("checkpoint_id"):
        memory.session = await _session_in(workflow, checkpoint_id, arguments)
        own = own if memory.session else None
    recorder = memory.recorder = start(memory.watch, session=memory.session, own=own)
    run = WorkflowRun(recorder, list(_executors(workflow)))
    given = [message] if message is not None else (arguments.get("responses") or {}).values()
    if said := [words for words in map(user_words, given) if words is not None]:
        recorder.user("\n".join(said))
    run.unheard = message is not None and not said
    if here and here.tool:  # a workflow goes by the name of its tool
        recorder.turn(here.tool).stop()
    return run


async def _session_in(workflow: Workflow, checkpoint_id: str, arguments: Mapping[str, Any]) -> Any:
    storage = arguments.get("checkpoint_storage")
    with suppress(Exception):  # the run itself will say why it cannot be loaded
        load = storage.load if storage else workflow._runner.context.load_checkpoint
        return getattr(await load(checkpoint_id), "state", {}).get(_SESSION_KEY)
    return None


def _run_agent(own: Any, agent: Agent[Any], messages: Any = None, **arguments: Any) -> Any:
    here, watch = _here(), vars(agent).get("_cadmas", _Memory()).watch
    has_run = place.get() and getattr(place.get(), "agent", None) is agent
    if has_run or not (watch or router_of(agent) or (here and here.tool)):
        return own(agent, messages, **arguments)
    items = _run_alone(agent, normalize_messages(messages), watch, arguments)
    return reply_of(items, stream=arguments.get("stream", False))


async def _run_alone(
    agent: Agent[Any], messages: list[Message], watch: Settings | None, arguments: dict[str, Any]
) -> Items:
    session = arguments.get("session")
    history = history_of([*remembered(session), *messages])
    run = WorkflowRun(start_from(history, watch, session=session.session_id if session else None))
    with run.recorder.ending_on_error():
        async with aclosing(run.speak(agent, None, messages, **arguments)) as items:
            async for item in items:
                if isinstance(item, AgentResponse):
                    await run.end()
                    run.recorder.keep(key_of([*history, *history_of(item.messages)]))
                yield item


async def _run_tool(own: Any, tool: FunctionTool, /, **arguments: Any) -> Any:
    here, output = _here(), None
    if not (here and here.turn):
        return await own(tool, **arguments)
    try:
        with replace(here, agent=None, tool=tool.name).entered():
            return (output := await own(tool, **arguments))
    finally:
        with never_raises():
            here.recorder.turn(here.turn.agent)  # a call has stopped its clock
            here.turn.tool(tool.name, as_json(arguments.get("arguments") or {}), output_of(output))


class _Participant:
    """Takes the place of an executor's agent for one turn."""

    def __init__(self, run: WorkflowRun, executor: AgentExecutor) -> None:
        self._speak, self._agent = partial(run.speak, executor.agent, executor), executor.agent

    def __getattr__(self, name: str) -> Any:
        return getattr(self._agent, name)

    def run(self, messages: list[Message], **arguments: Any) -> Any:
        return reply_of(self._speak(list(messages), **arguments), stream=arguments["stream"])


async def _run_executor(own: Any, executor: AgentExecutor, *args: Any, **kwargs: Any) -> Any:
    here, agent = place.get(), executor.agent
    if not (here and executor in here.run.executors):
        return await own(executor, *args, **kwargs)
    vars(executor)["_agent"] = _Participant(here.run, executor)
    try:
        return await own(executor, *args, **kwargs)
    finally:
        executor._agent = agent


def _find_handoff(own: Any, executor: AgentExecutor, response: AgentResponse[Any]) -> Any:
    """Return a handoff's target, and the message with the result of its call."""
    found, here = own(executor, response), place.get()
    if here and (target := here.run.redirects.pop(executor.id, None)):
        return target, found[1] if found else Message("tool", [])  # which was skipped
    return found


async def _call_on(own: Any, orchestrator: Any, target: str, *args: Any, **kwargs: Any) -> None:
    here = _here()
    if here and here.recorder.watch and not here.turn:
        with never_raises():
            manager = here.run.manager(orchestrator)
            # Magentic writes each instruction for the participant that it has chosen.
            if isinstance(orchestrator, MagenticOrchestrator):
                here.run.give_task(manager, target, kwargs.get("additional_instruction") or "")
            else:
                target = await manager.correct(target)
                manager.handoff(target)
    await own(orchestrator, target, *args, **kwargs)


async def _choose_speaker(own: Any, orchestrator: Any, *args: Any, **kwargs: Any) -> Any:
    here = _here()
    if here and here.recorder.watch and not here.turn:
        with never_raises("a triage call was not skipped"):
            manager, plain = here.run.manager(orchestrator), is_plain(orchestrator._agent)
            if speaker := await manager.skip(only_hands_off=plain):
                return AgentOrchestrationOutput(terminate=False, reason="", next_speaker=speaker)
    return await own(orchestrator, *args, **kwargs)


_CORE, _TEAMS = "agent_framework", "agent_framework_orchestrations"

PATCHES = Patches(
    "Agent Framework",
    wraps={
        f"{_CORE}:Agent.run": _run_agent,
        f"{_CORE}:FunctionTool.invoke": _run_tool,
        f"{_CORE}:Workflow._run_core": _run_workflow,
        f"{_CORE}:AgentExecutor._run_agent": _run_executor,
        f"{_CORE}:AgentExecutor._run_agent_streaming": _run_executor,
        f"{_TEAMS}:HandoffAgentExecutor._is_handoff_requested": _find_handoff,
        f"{_TEAMS}:BaseGroupChatOrchestrator._send_request_to_participant": _call_on,
        f"{_TEAMS}:AgentBasedGroupChatOrchestrator._invoke_agent": _choose_speaker,
    },
    needs=[
        f"{_CORE}:AgentExecutor._agent",
        f"{_CORE}:AgentExecutor._full_conversation",
        f"{_CORE}:AgentResponse._response_format",
        f"{_CORE}:Workflow._runner",
        f"{_TEAMS}:HandoffAgentExecutor._handoff_targets",
        f"{_TEAMS}:HandoffAgentExecutor._autonomous_mode",
        f"{_TEAMS}:BaseGroupChatOrchestrator._participant_registry",
        f"{_TEAMS}:AgentBasedGroupChatOrchestrator._agent",
    ],
)
