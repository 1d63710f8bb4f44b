"""Reports one run of a team, or of an agent that is in none."""

from collections.abc import AsyncGenerator, Collection, Iterable, Sequence
from contextlib import aclosing, suppress
from functools import partial
from typing import Any, Literal

from autogen_agentchat.agents import AssistantAgent, UserProxyAgent
from autogen_agentchat.base import ChatAgent, Response, TaskResult, Team
from autogen_agentchat.messages import (
    BaseChatMessage,
    CodeExecutionEvent,
    HandoffMessage,
    StructuredMessage,
    ToolCallExecutionEvent,
    ToolCallRequestEvent,
    ToolCallSummaryMessage,
)
from autogen_core import CancellationToken, MessageHandlerContext

from cadmas._coroutines import within
from cadmas._errors import never_raises
from cadmas._model_usage import estimate_usage, read_usage
from cadmas._recorder import Recorder
from cadmas._router import Router
from cadmas._specialists import Specialist, is_written
from cadmas._turn import Turn
from cadmas.autogen import _agents
from cadmas.autogen._agents import handoffs_of, router_of, unwrapped
from cadmas.autogen._messages import Message, redirected, request_in, said_before, text_in
from cadmas.autogen._models import ModelPool

Stream = AsyncGenerator[Any, None]
Order = Literal["fixed", "handoffs", "selection", "tasks"]
"""How a team finds its next speaker. With `tasks`, its manager writes each one an instruction."""

# The runs in progress, by team id. A team's runtime may have been started in any context,
# but it always says which team's message it is handling.
running: dict[str, "TeamRun"] = {}


def handled_run(participant: ChatAgent | Team | None = None) -> "TeamRun | None":
    """Return the run whose message is being handled, if that asks this participant to speak."""
    with suppress(RuntimeError):
        handler = MessageHandlerContext.agent_id()
        run = running.get(handler.key)
        if not (run and participant):
            return run
        asked = handler.type == f"{participant.name}_{handler.key}"
        return run if asked and run.participants[participant.name] is participant else None
    return None


class TeamRun:
    def __init__(
        self,
        recorder: Recorder,
        participants: Sequence[ChatAgent | Team],
        order: Order = "fixed",
        manager: str = "",
    ) -> None:
        self.recorder, self._order, self._manager = recorder, order, manager
        self.participants = {participant.name: participant for participant in participants}
        # The latest speaker since the user's message.
        self._speaker: str | None = None
        # In a Swarm an agent speaks until it hands off. These words may not be its last.
        self._unsent: tuple[Turn, str] | None = None
        self._after_tool = False

    def manager(self, eligible: Collection[str] | None = None) -> Turn:
        """Begin the turn of the manager that picks each speaker."""
        return self.recorder.turn(self._manager, self._specialists(self.participants, eligible))

    def _specialists(
        self, names: Iterable[str], eligible: Collection[str] | None = None
    ) -> list[Specialist]:
        agents = (self.participants[name] for name in names if not self._is_human(name))
        barred = self.participants.keys() - (self.participants if eligible is None else eligible)
        return [Specialist(a.name, a.description, router_of(a), a.name in barred) for a in agents]

    def _is_human(self, name: str) -> bool:
        return isinstance(self.participants.get(name), UserProxyAgent | None)

    async def speak(
        self, agent: Any, messages: Sequence[BaseChatMessage], token: CancellationToken, own: Stream
    ) -> Stream:
        """Pass on a participant's turn, which is its `own` stream unless it is a Pool."""
        recorder, turn, stream = self.recorder, None, own
        with never_raises():
            if isinstance(agent, UserProxyAgent):
                stream = self._ask_the_user(own)
            elif take_turn := getattr(agent, "_cadmas_take_turn", None):
                recorder = self._choose(agent.name, messages)
                stream = take_turn(self, recorder, messages, token)
            else:
                recorder = self._choose(agent.name, messages)
                if router := router_of(agent):
                    await recorder.jobs.recall(router)
                turn = self.begin(recorder, agent, router)
                stream = self.follow(recorder, turn, agent, own)
        try:
            async with aclosing(stream):
                async for item in stream:
                    yield await self._rerouted(agent, item) if isinstance(item, Response) else item
        except BaseException as error:
            if turn and turn.busy:  # the team raises only the error's text
                turn.fail(error)
            raise
        finally:
            if recorder is not self.recorder:
                await recorder.finish()

    async def _ask_the_user(self, stream: Stream) -> Stream:
        with never_raises():
            self._send_words()
            self.recorder.await_user()
            await self.recorder.judge()
        async with aclosing(stream):
            async for item in stream:
                if isinstance(item, Response):
                    self._speaker = None
                    with never_raises():
                        self.recorder.user(text_in([item.chat_message]))
                yield item

    def _choose(self, name: str, messages: Sequence[BaseChatMessage]) -> Recorder:
        """Report the manager's choice of a speaker, and return the recorder for that one's turn."""
        previous, self._speaker = self._speaker, name
        if self._order == "tasks" and self.recorder.watch:
            manager = self.manager()
            call = manager.call(name, text_in(messages[-1:]))
            manager.stop()
            return call
        if self._order == "selection" and self.recorder.watch and name != previous:
            self.manager().handoff(name)
        return self.recorder

    def begin(self, recorder: Recorder, agent: ChatAgent | Team, pool: Router | None) -> Turn:
        handoffs = handoffs_of(agent).values() if self._order == "handoffs" else ()
        specialists = self._specialists(handoff.target for handoff in handoffs)
        return recorder.turn(
            agent.name,
            [*specialists, *_agents.callees_of(agent)],
            model=_agents.model_of(_agents.client_of(agent)),
            instructions=_agents.instructions_of(agent),
            pool=pool,
        )

    async def follow(self, recorder: Recorder, turn: Turn, agent: Any, stream: Stream) -> Stream:
        """Pass on an agent's stream, and tell its turn what the agent did."""
        events = _Events(turn, agent)
        async with aclosing(within(partial(recorder.active, turn), stream)) as items:
            async for item in items:
                with never_raises():
                    if events.is_work(item):
                        self._send_words(result=False)
                    if isinstance(item, ToolCallExecutionEvent):  # a call has stopped its clock
                        recorder.turn(turn.agent)
                    if reply := await events.note(item):
                        self._end_turn(turn, agent, reply)
                        await recorder.judge()
                yield item

    def _end_turn(self, turn: Turn, agent: object, reply: BaseChatMessage) -> None:
        turn.stop()
        self._after_tool = isinstance(reply, ToolCallSummaryMessage)
        if isinstance(reply, HandoffMessage) and self._order == "handoffs":
            earlier, self._unsent = self._unsent[1] if self._unsent else "", None
            own = said_before(reply) if handoffs_of(agent) else text_in([reply])
            said, job = "\n".join(filter(None, [earlier, own])), turn.job
            if not self._is_human(reply.target):
                if earlier:  # a message of its own, whose words its job takes with the handoff
                    turn.reply("")
                turn.handoff(reply.target, said)
                return
            # A member that turns to the user before it has touched its tools wants something.
            answered = job and any(message["role"] == "user" for message in job.transcript)
            asks = job and _agents.tools_of(agent) and not (job.acted or answered)
            turn.reply(said, result=False if asks else None)
        elif isinstance(reply, StructuredMessage):
            turn.reply(text_in([reply]), result=True)
        elif not self._after_tool:
            self._send_words(result=False)
            self._unsent = turn, text_in([reply])
            # An answer that a peer may replace must be judged before the team sees it.
            if self._order != "handoffs" or (turn.job and turn.job.retryable):
                self._send_words()

    def _send_words(self, *, result: bool | None = None) -> None:
        unsent, self._unsent = self._unsent, None
        if unsent:
            turn, busy = unsent[0], unsent[0].busy
            turn.reply(unsent[1], result=result)
            if busy:
                self.recorder.turn(turn.agent)

    async def route(
        self, router: Router, text: str, sender: str | None, proposed: str | None
    ) -> str | None:
        """Return the member that speaks next under its own name. The sender is not chosen again."""
        barred = [sender or ""]
        return await self.recorder.route(
            router, text, sender=sender, proposed=proposed, barred=barred
        )

    async def _rerouted(self, sender: ChatAgent, response: Response) -> Response:
        handoff = response.chat_message
        if not isinstance(handoff, HandoffMessage) or self._is_human(sender.name):
            return response
        if not (router := getattr(self.participants.get(handoff.target), "_cadmas_reroute", None)):
            return response
        text = "\n".join(filter(None, [self.recorder.request, text_in([handoff])]))
        target = await self.route(router, text, sender.name, handoff.target)
        handoff = redirected(handoff, target or handoff.target)
        return Response(chat_message=handoff, inner_messages=response.inner_messages)

    def hear(self, task: Sequence[BaseChatMessage]) -> None:
        if task:
            self.recorder.user(request_in(task))

    async def until_its_end(self, stream: Stream, last: type[TaskResult | Response]) -> Stream:
        """Pass on the run's stream. It ends before its `last` item, at which a reader may stop."""
        with self.recorder.ending_on_error():
            async with aclosing(stream):
                async for item in stream:
                    if isinstance(item, last):
                        await self._end(item.messages[-1:] if isinstance(item, TaskResult) else ())
                    yield item

    async def _end(self, last: Sequence[Message]) -> None:
        with never_raises():
            self._send_words()
            if any(isinstance(m, BaseChatMessage) and m.source == self._manager for m in last):
                self.manager().reply(text_in(last))
        # In a Swarm, an agent that has called a tool was about to speak again.
        await self.recorder.finish(interrupted=self._order == "handoffs" and self._after_tool)


class _Events:
    """Reads the events of one turn. Those of the agents that it runs pass through it too."""

    def __init__(self, turn: Turn, agent: Any) -> None:
        self._turn, self._agent = turn, unwrapped(agent)
        self._sources, self._handoffs = {agent.name, self._agent.name}, handoffs_of(agent)
        self._arguments: dict[str, str] = {}
        self._counted: set[object] = set()

    def is_work(self, item: Any) -> bool:
        calls = item.content if isinstance(item, ToolCallRequestEvent) else ()
        return any(call.name not in self._handoffs for call in calls)

    async def note(self, item: Any) -> BaseChatMessage | None:
        """Take one item of the stream, and return the reply if it is the last."""
        if isinstance(item, TaskResult):  # the participant is a team
            return next((m for m in item.messages[::-1] if isinstance(m, BaseChatMessage)), None)
        if isinstance(item, Response):
            for message in (*(item.inner_messages or ()), item.chat_message):
                await self._note_event(message)
            return item.chat_message
        await self._note_event(item)
        return None

    async def _note_event(self, event: Any) -> None:
        if event.source not in self._sources or (type(event), event.id) in self._counted:
            return
        self._counted.add((type(event), event.id))
        calls = event.content if isinstance(event, ToolCallRequestEvent) else ()
        self._arguments |= {call.id: call.arguments for call in calls}
        if event.models_usage and not any(is_written(call.id) for call in calls):
            await self._note_usage(event)
        if isinstance(event, CodeExecutionEvent):
            self._turn.tool("execute_code", "", event.result.output)
        for result in event.content if isinstance(event, ToolCallExecutionEvent) else ():
            if result.name not in self._handoffs:
                arguments = self._arguments.get(result.call_id, "")
                self._turn.tool(result.name, arguments, result.content)

    async def _note_usage(self, event: Any) -> None:
        usage = read_usage(event.models_usage)
        if not usage and isinstance(self._agent, AssistantAgent):  # a stream that reports none
            prompt = await self._agent.model_context.get_messages()
            usage = estimate_usage([_agents.instructions_of(self._agent), *prompt], event.to_text())
        if not isinstance(_agents.client_of(self._agent), ModelPool):  # which reports its own
            self._turn.used(usage)
