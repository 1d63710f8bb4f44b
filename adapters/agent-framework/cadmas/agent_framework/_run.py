"""Reports one run of a workflow, or of an agent that is in none."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import aclosing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from agent_framework_orchestrations import BaseGroupChatOrchestrator, HandoffAgentExecutor

from agent_framework import AgentExecutor, AgentResponse, Message
from cadmas._coroutines import within
from cadmas._errors import never_raises
from cadmas._model_usage import estimate_usage, read_usage
from cadmas._recorder import Recorder
from cadmas._specialists import Specialist
from cadmas._turn import Turn
from cadmas.agent_framework._messages import (
    callees_of,
    contents_of,
    handoff_in,
    history_of,
    is_hosted_call,
    is_plain,
    remembered,
    router_of,
    user_words,
    words_in,
)
from cadmas.agent_framework._model_pool import ModelPool
from cadmas.agent_framework._streams import Items, items_of

# Where a skipped triage's session keeps the messages that it has yet to see.
_UNSEEN = "cadmas_unseen"


@dataclass(frozen=True)
class Place:
    """Where in a run some code is: in an agent's `run`, in its turn, or in one of its tools."""

    run: "WorkflowRun"
    recorder: Recorder
    executor: AgentExecutor | None = None
    agent: object = None
    turn: Turn | None = None
    tool: str | None = None

    @contextmanager
    def entered(self) -> Iterator[None]:
        token = place.set(self)
        try:
            with self.recorder.active(self.turn):
                yield
        finally:
            place.reset(token)

    def around(self, reply: Callable[[], Any]) -> Items:
        """Run an agent here, and return its updates and its response."""
        return within(self.entered, items_of(reply))


# A workflow's tasks inherit it.
place: ContextVar[Place | None] = ContextVar("cadmas_agent_framework_place", default=None)


class WorkflowRun:
    """`executors` are those of its agents, also in its sub-workflows."""

    def __init__(self, recorder: Recorder, executors: Sequence[AgentExecutor] = ()) -> None:
        self.recorder, self.executors = recorder, executors
        self._agents = {executor.id: executor.agent for executor in executors}
        # Whether the input was no message, so that the first agent's messages show the request.
        self.unheard = False
        # Where triage sends each sender's latest handoff, in place of its model's choice.
        self.redirects: dict[str, str] = {}
        # The tasks that Magentic has given, until their agents begin, and its manager.
        self._calls: dict[str, Recorder] = {}
        self._caller: Turn | None = None
        # An autonomous agent speaks until it hands off. These words may not be its last.
        self._unsent: tuple[Turn, str] | None = None
        self._awaits_approval = False

    def _specialists(self, described: Mapping[str, str | None]) -> list[Specialist]:
        return [
            Specialist(n, text, router_of(self._agents.get(n))) for n, text in described.items()
        ]

    def manager(self, orchestrator: BaseGroupChatOrchestrator) -> Turn:
        """Begin the turn of the orchestrator that picks each speaker."""
        specialists = self._specialists(orchestrator._participant_registry.participants)
        return _begin(
            self.recorder, orchestrator.id, getattr(orchestrator, "_agent", 0), specialists
        )

    def give_task(self, manager: Turn, name: str, task: str) -> None:
        self._caller, self._calls[name] = manager, manager.call(name, task)
        manager.stop()

    def begin(self, here: Place, name: str, agent: object) -> Turn:
        """Begin the turn that an agent takes, for itself or for the pool that runs here."""
        targets = sorted(getattr(here.executor, "_handoff_targets", ()))
        handoffs = self._specialists({to: self._agents[to].description for to in targets})
        return _begin(here.recorder, name, agent, handoffs, router_of(here.agent))

    async def speak(
        self, agent: Any, executor: AgentExecutor | None, messages: list[Message], **arguments: Any
    ) -> Items:
        """Run an agent for one turn. A pool begins its members' turns itself."""
        name, turn = executor.id if executor else agent.name or agent.id, None
        here = Place(self, self._calls.pop(name, self.recorder), executor, agent)
        state = arguments["session"].state if executor else {}
        self.redirects.pop(name, None)
        if _UNSEEN in state:  # the empty message is the result of the call that was never made
            messages = [*state[_UNSEEN], *(message for message in messages if message.contents)]
        with never_raises():
            self._catch_up(executor, [*remembered(arguments.get("session")), *messages])
            turn = None if router_of(agent) else self.begin(here, name, agent)
        if turn and await self._skip(here, turn, plain=not arguments.get("tools")):
            state[_UNSEEN] = messages
            yield AgentResponse(messages=[])
            return
        reply = partial(agent.run, messages, **arguments)
        items = (
            self.follow(replace(here, turn=turn), reply, messages) if turn else here.around(reply)
        )
        try:
            async with aclosing(items):
                async for item in items:
                    yield item
            state.pop(_UNSEEN, None)
        except BaseException as error:
            if turn and turn.busy:
                turn.fail(error)
            raise
        finally:
            if here.recorder is not self.recorder:
                await here.recorder.finish()

    def _catch_up(self, executor: AgentExecutor | None, messages: list[Message]) -> None:
        """Read what was said in another process, or in an input that is not a message."""
        recorder = self.recorder
        if self.unheard:
            self.unheard = False
            recorder.user(user_words(messages) or "")
        if recorder.jobs.named and not recorder.jobs.history:
            by_handoffs = isinstance(executor, HandoffAgentExecutor)
            history = history_of(
                executor._full_conversation if executor and by_handoffs else messages
            )
            recorder.jobs.history = history

    async def _skip(self, here: Place, turn: Turn, *, plain: bool) -> bool:
        """Make the handoff in the model's place, if the sidecar is sure and may."""
        with never_raises("a triage call was not skipped"):
            targets = getattr(here.executor, "_handoff_targets", ())
            plain = plain and is_plain(here.agent, handoffs=len(targets))
            if targets and (to := await turn.skip(only_hands_off=plain)):
                turn.handoff(to)
                self.redirects[turn.agent] = to
        return turn.agent in self.redirects

    async def follow(self, here: Place, reply: Callable[[], Any], given: list[Message]) -> Items:
        """Pass on an agent's reply, and tell its turn how that ended."""
        async with aclosing(here.around(reply)) as items:
            async for item in items:
                if isinstance(item, AgentResponse) and here.turn:
                    with never_raises():
                        _note_work(here.turn, here.agent, given, item)
                        await self._end_turn(here.executor, here.turn, item)
                        await here.recorder.judge()
                yield item

    async def _end_turn(self, executor: Any, turn: Turn, response: AgentResponse[Any]) -> None:
        said, earlier, self._unsent = words_in(response), self._unsent, None
        turn.stop()
        if response.user_input_requests:
            self._awaits_approval = True
        elif proposed := handoff_in(response, getattr(executor, "_handoff_targets", ())):
            said = said or (earlier[1] if earlier else "")
            if (to := await turn.correct(proposed, said)) != proposed:
                self.redirects[executor.id] = to
            turn.handoff(to, said)
        elif getattr(executor, "_autonomous_mode", False):
            self._unsent = turn, said
        else:
            turn.reply(said, result=True if getattr(response, "_response_format", None) else None)

    async def end(self) -> None:
        with never_raises():
            if self._unsent:
                self._unsent[0].reply(self._unsent[1])
            if self._caller and not self._awaits_approval:
                self._caller.reply("")
        await self.recorder.finish(interrupted=self._awaits_approval)


def _begin(
    recorder: Recorder, name: str, agent: object, reach: list[Specialist], pool: Any = None
) -> Turn:
    options = getattr(agent, "default_options", {})
    model, instructions = options.get("model"), options.get("instructions")
    specialists = [*reach, *callees_of(agent)]
    return recorder.turn(name, specialists, model=model, instructions=instructions, pool=pool)


def _note_work(turn: Turn, agent: object, given: object, response: AgentResponse[Any]) -> None:
    """Note the model's usage and its provider's tools. Other tools are noted as they run."""
    client = getattr(agent, "client", None)
    if client and not isinstance(client, ModelPool):  # which reports its own
        prompt = [message.text for message in given] if isinstance(given, list) else ""
        turn.used(read_usage(response.usage_details) or estimate_usage(prompt, response.text))
    for content in filter(is_hosted_call, contents_of(response.messages)):
        turn.tool(content.type)
