"""Follows the runs of workflows that are watched, or that have a pool.

Middleware sees neither the end of a run, nor a checkpoint, nor an orchestrator's choice, and not
every agent takes any. So this wraps a few methods, which leave every other workflow alone.
"""

import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from agent_framework_orchestrations import (
    AgentBasedGroupChatOrchestrator,
    AgentOrchestrationOutput,
    BaseGroupChatOrchestrator,
    HandoffAgentExecutor,
)
from agent_framework_orchestrations._orchestration_request_info import AgentApprovalExecutor
from typing_extensions import Unpack

from agent_framework import (
    AgentExecutor,
    AgentResponse,
    Message,
    Workflow,
    WorkflowAgent,
    WorkflowRunState,
)
from cadmas import _sessions
from cadmas._options import Settings, WatchOptions, never_raises
from cadmas.agent_framework._chat import Chat, current_chat
from cadmas.agent_framework._messages import router_of, user_words
from cadmas.agent_framework._participant import Participant, is_plain
from cadmas.agent_framework._streams import Items

# The key in a workflow's state, which its checkpoints hold.
_SESSION_KEY = "cadmas_session"
_IDLE = (WorkflowRunState.IDLE, WorkflowRunState.IDLE_WITH_PENDING_REQUESTS)

Method = Callable[..., Any]
W = TypeVar("W", bound=Workflow | WorkflowAgent)


@dataclass
class _Memory:
    """What is kept with a workflow between its runs."""

    watch: Settings | None = None
    chat: Chat | None = None
    # The session of the checkpoint that it was restored from.
    session: str | None = None


def watch(workflow: W, **options: Unpack[WatchOptions]) -> W:
    """Record the workflow's runs, and return it. Only `triage` can change anything in them."""
    built = workflow.workflow if isinstance(workflow, WorkflowAgent) else workflow
    if not isinstance(built, Workflow):
        raise TypeError(f"watch takes a workflow from build() or as_agent(), not {workflow!r}")
    if not _executors(built):
        raise ValueError(f"the workflow {built.name!r} has no agent to watch")
    _memory(built).watch = Settings(options, WatchOptions)
    instrument()
    return workflow


@functools.cache
def instrument() -> None:
    """Wrap the methods of every workflow. Only a workflow that is followed notices."""
    _wrap(Workflow, "_run_core", _run_workflow)
    _wrap(AgentExecutor, "_run_agent", _run_agent)
    _wrap(AgentExecutor, "_run_agent_streaming", _run_agent)
    _wrap(HandoffAgentExecutor, "_is_handoff_requested", _find_handoff)
    _wrap(BaseGroupChatOrchestrator, "_send_request_to_participant", _call_on)
    _wrap(AgentBasedGroupChatOrchestrator, "_invoke_agent", _choose_speaker)


def _wrap(cls: type, name: str, wrapper: Method) -> None:
    """Replace a method with `wrapper(self, the method as it was, *its arguments)`."""
    with never_raises("this version of Agent Framework cannot be followed in full"):
        own = getattr(cls, name)

        @functools.wraps(own)
        def method(self: object, *args: Any, **kwargs: Any) -> Any:
            return wrapper(self, functools.partial(own, self), *args, **kwargs)

        setattr(cls, name, method)


def _memory(workflow: Workflow) -> _Memory:
    memory: _Memory = vars(workflow).setdefault("_cadmas", _Memory())
    return memory


def _executors(workflow: Workflow) -> dict[str, AgentExecutor]:
    """Return the executors of a workflow's agents, also of those whose replies a user approves."""
    found: dict[str, AgentExecutor] = {}
    for name, executor in workflow.executors.items():
        if isinstance(executor, AgentApprovalExecutor):
            found |= _executors(executor.workflow)
        elif isinstance(executor, AgentExecutor):
            found[name] = executor
    return found


def _run_workflow(workflow: Workflow, own: Method, message: Any = None, **arguments: Any) -> Items:
    events: Items = own(message, **arguments)
    executors, outer = _executors(workflow).values(), current_chat.get()
    if outer and any(map(outer.has, executors)):
        return events
    if "_cadmas" in vars(workflow) or any(router_of(each.agent) for each in executors):
        return _follow(workflow, message, arguments, events)
    return events


async def _follow(
    workflow: Workflow, message: Any, arguments: Mapping[str, Any], events: Items
) -> Items:
    chat = None
    with never_raises():
        chat = await _start(workflow, message, arguments)
    async with aclosing(events):
        if not chat:
            async for event in events:
                yield event
            return
        conversation = chat.conversation
        try:
            while True:
                with _inside(chat):  # not across the yield, where the caller's code runs
                    event = await anext(events, None)
                if event is None:
                    return
                if event.type == "superstep_started":
                    with never_raises():
                        workflow._runner.state.set(_SESSION_KEY, conversation.session)
                elif event.type == "status" and event.state in _IDLE:
                    conversation.end(interrupted=chat.interrupted)
                    await conversation.floor.judge_async()
                yield event
        except BaseException as error:
            if _memory(workflow).chat is chat:
                conversation.end(error)
            raise


@contextmanager
def _inside(chat: Chat) -> Iterator[None]:
    token = current_chat.set(chat)
    try:
        with chat.conversation.activated():
            yield
    finally:
        current_chat.reset(token)


async def _start(workflow: Workflow, message: Any, arguments: Mapping[str, Any]) -> Chat:
    memory = _memory(workflow)
    own = memory.chat.conversation if memory.chat else None
    if own:  # a stream that its reader dropped is closed only later
        own.end(interrupted=True)
    if checkpoint_id := arguments.get("checkpoint_id"):
        memory.session = await _session_in(workflow, checkpoint_id, arguments)
        own = own if memory.session else None
    conversation = _sessions.start(memory.watch, session=memory.session, own=own)
    start = workflow.get_start_executor()
    orchestrator = start if isinstance(start, BaseGroupChatOrchestrator) else None
    memory.chat = Chat(conversation, _executors(workflow), orchestrator)
    answers = map(user_words, (arguments.get("responses") or {}).values())
    if message is not None:
        conversation.request = ""
        conversation.user_said(user_words(message) or "")
    elif said := [words for words in answers if words is not None]:
        conversation.user_said("\n".join(said))
    return memory.chat


async def _session_in(workflow: Workflow, checkpoint_id: str, arguments: Mapping[str, Any]) -> Any:
    storage = arguments.get("checkpoint_storage")
    with suppress(Exception):  # the run itself will say why it cannot be loaded
        load = storage.load if storage else workflow._runner.context.load_checkpoint
        return getattr(await load(checkpoint_id), "state", {}).get(_SESSION_KEY)
    return None


async def _run_agent(executor: AgentExecutor, own: Method, *args: Any, **kwargs: Any) -> Any:
    chat = current_chat.get()
    if not (chat and chat.has(executor)):
        return await own(*args, **kwargs)
    agent = executor.agent
    vars(executor)["_agent"] = Participant(chat, executor)
    try:
        return await own(*args, **kwargs)
    finally:
        executor._agent = agent


def _find_handoff(executor: AgentExecutor, own: Method, response: AgentResponse[Any]) -> Any:
    """Return a handoff's target, and the message with the result of its call."""
    found, chat = own(response), current_chat.get()
    if chat and chat.has(executor) and (target := chat.redirects.pop(executor.id, None)):
        if found:
            return target, found[1]
        if not response.messages:  # the call was skipped
            return target, Message("tool", [])
    return found


async def _call_on(orchestrator: object, own: Method, target: str, *args: Any, **kw: Any) -> None:
    chat = current_chat.get()
    if chat and chat.orchestrator is orchestrator:
        with never_raises("the choice of a speaker was not triaged"):
            triage = chat.conversation.triage
            target = await triage.correct_async(target, chat.specialists(), chooser=chat.chooser)
    await own(target, *args, **kw)


async def _choose_speaker(
    orchestrator: AgentBasedGroupChatOrchestrator, own: Method, *args: Any, **kwargs: Any
) -> Any:
    chat = current_chat.get()
    if chat and chat.orchestrator is orchestrator:
        with never_raises("a triage call was not skipped"):
            triage, plain = chat.conversation.triage, is_plain(orchestrator._agent)
            if triage.may_skip(only_hands_off=plain, chooser=chat.chooser) and (
                speaker := await triage.skip_async(chat.specialists(), chooser=chat.chooser)
            ):
                return AgentOrchestrationOutput(terminate=False, reason="", next_speaker=speaker)
    return await own(*args, **kwargs)
