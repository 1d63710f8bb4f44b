"""Tells a conversation what happens in one run of a team."""

from collections.abc import AsyncGenerator, Collection, Iterable, Sequence
from contextlib import aclosing, suppress
from typing import Any

from autogen_agentchat.agents import UserProxyAgent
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
from autogen_core import AgentId, MessageHandlerContext

from cadmas._conversation import Ask, Conversation
from cadmas._job import Job
from cadmas._options import never_raises
from cadmas._router import Router
from cadmas._triage import Handoffs, Specialist
from cadmas.autogen._messages import handoffs_of, has_tools, redirected, said_before, text_in

# The runs in progress, by team id. A team's runtime may have been started in any context,
# but it always says which team's message it is handling.
running: dict[str, "Chat"] = {}


def handler() -> AgentId | None:
    """Return whose message AutoGen's runtime is handling. Its key is the team's id."""
    with suppress(RuntimeError):
        return MessageHandlerContext.agent_id()
    return None


def chat_calling(name: str) -> "Chat | None":
    """Return the run whose team is now asking the participant of this name to speak."""
    called = handler()
    return running.get(called.key) if called and called.type == f"{name}_{called.key}" else None


class Chat:
    """One run of a team, or one turn of a Pool that is in none."""

    def __init__(
        self,
        conversation: Conversation,
        participants: Sequence[ChatAgent | Team] = (),
        *,
        by_handoffs: bool = False,
        chooser: str | None = None,
    ) -> None:
        """In a team that goes `by_handoffs`, an agent speaks until it hands off.

        `chooser` is the manager of a team that picks each speaker freely.
        """
        self.conversation = conversation
        self.participants = {participant.name: participant for participant in participants}
        self.by_handoffs = by_handoffs
        self.chooser = chooser
        conversation.floor.fixed_order = not (by_handoffs or chooser)
        # The latest job done under each participant's name, and the agent that did the last.
        self._jobs: dict[str, Job] = {}
        self._last_agent: object = None
        # The pools that each participant's handoffs are routed in.
        self.routers: dict[str, list[Router]] = {}
        # The participants that are a Pool, which begins its members' turns itself.
        self.pools: dict[str, ChatAgent] = {}
        self.pool_routers: dict[str, Router] = {}

    async def participate(
        self, participant: ChatAgent | Team, messages: Sequence[BaseChatMessage], stream: Any
    ) -> AsyncGenerator[Any, None]:
        """Pass on the stream of a participant's turn."""
        name = participant.name
        human = isinstance(participant, UserProxyAgent)
        if human:
            with never_raises():
                self.conversation.floor.await_user()
                await self.conversation.floor.judge_async()
        elif name not in self.pools:
            with never_raises():
                if router := self._pool_of(participant):
                    await self.conversation.recall_async(router)
                stream = self.turn(self.begin(name, name, messages), participant, stream)
        async with aclosing(stream):
            async for item in stream:
                if isinstance(item, Response):
                    with never_raises():
                        if human:
                            self.conversation.user_said(text_in([item.chat_message]))
                        else:
                            self._note_handoff(name, item.chat_message)
                            item = await self._rerouted(name, item)  # noqa: PLW2901
                yield item

    def begin(self, name: str, agent: str, messages: Sequence[BaseChatMessage]) -> Job:
        """Begin the turn that an agent takes under a participant's name."""
        after = None
        if self.conversation.floor.fixed_order and messages:  # a graph's branches run in parallel
            after = self._jobs.get(messages[-1].source)
        reach = self._agents_among(self.participants) if self.chooser else ()
        job = self.conversation.begin(agent, after=after, specialists=reach, chooser=self.chooser)
        self.note_job(name, job)
        return job

    def note_job(self, name: str, job: Job) -> None:
        """Note the job whose reply the team gets under a participant's name."""
        self._jobs[name] = job

    def specialists(self, names: Iterable[str], sender: str = "") -> list[Specialist]:
        """Return those of the named participants that are not people."""

        def pool(name: str) -> Router | None:
            routers = (
                *self.routers.get(sender, ()),
                *selected_in(self.participants[name]).values(),
            )
            return self.pool_routers.get(name) or next(
                (r for r in routers if name in r.names), None
            )

        agents = self._agents_among(names)
        return [Specialist(n, self.participants[n].description, pool(n)) for n in agents]

    def handoffs(self, name: str, agent: object) -> Handoffs:
        """Return the handoffs of the agent that speaks under a participant's name."""
        return {
            tool: specialist
            for tool, handoff in handoffs_of(unwrapped(agent)).items()
            for specialist in self.specialists([handoff.target], name)
        }

    async def turn(self, job: Job, agent: object, stream: Any) -> AsyncGenerator[Any, None]:
        """Pass on an agent's stream, and tell its job what the agent did."""
        job.start()
        self._last_agent = agent
        turn = _Turn(job, unwrapped(agent))
        try:
            async with aclosing(stream):
                async for item in stream:
                    with never_raises():
                        if reply := turn.note(item):
                            await self._end_turn(job, agent, reply)
                    yield item
        except BaseException as error:
            if job.busy:
                with self.conversation.trace.current():
                    job.failed(error)
            raise

    async def _end_turn(self, job: Job, agent: object, reply: BaseChatMessage) -> None:
        conversation = self.conversation
        job.stop()
        if not self.by_handoffs:
            conversation.floor.replied(job)
        elif isinstance(reply, HandoffMessage):
            target = self.participants.get(reply.target)
            if target is None or isinstance(target, UserProxyAgent):
                # An agent that turns to the user before it has touched its tools wants something.
                asking = has_tools(unwrapped(agent)) and not (job.acted or job.answered)
                conversation.floor.await_user(needs_input=asking)
            else:
                pool = self.pool_routers.get(reply.target)
                conversation.floor.handed_off(job, pool.names if pool else [reply.target])
        elif job.retryable:  # it would speak again, but by then the team has seen the answer
            conversation.floor.replied(job)
        await conversation.floor.judge_async()

    def _note_handoff(self, sender: str, reply: BaseChatMessage) -> None:
        if self.by_handoffs and self.conversation.watch and isinstance(reply, HandoffMessage):
            specialists = list(self.handoffs(sender, self._last_agent).values())
            self.conversation.triage.follow(reply.target, specialists)

    async def _rerouted(self, sender: str, response: Response) -> Response:
        handoff = response.chat_message
        if not isinstance(handoff, HandoffMessage):
            return response
        for router in self.routers.get(sender, ()):
            if handoff.target in router.names:
                said = (self.conversation.request, text_in([handoff]))
                ask = Ask(router, "\n".join(filter(None, said)), sender, handoff.target, [sender])
                target = await self.conversation.route_async(ask) or handoff.target
                return Response(
                    chat_message=redirected(handoff, target), inner_messages=response.inner_messages
                )
        return response

    def _pool_of(self, participant: ChatAgent | Team) -> Router | None:
        routers = (*self.routers.get(participant.name, ()), *selected_in(participant).values())
        return next((router for router in routers if participant.name in router.names), None)

    def _agents_among(self, names: Iterable[str]) -> Collection[str]:
        known = (name for name in names if name in self.participants)
        return [name for name in known if not isinstance(self.participants[name], UserProxyAgent)]


def selected_in(agent: object) -> dict[Sequence[str], Router]:
    """Return the selectors' pools that an agent is a member of."""
    return getattr(agent, "_cadmas_routers", {})


def unwrapped(agent: object) -> object:
    """Return the agent behind a message filter or behind routed handoffs."""
    while inner := getattr(agent, "_wrapped_agent", None):
        agent = inner
    return agent


class _Turn:
    """Reads the events of one turn into its job."""

    def __init__(self, job: Job, agent: object) -> None:
        self._job = job
        self._handoffs = handoffs_of(agent)
        self._arguments: dict[str, str] = {}
        self._counted: set[int] = set()

    def note(self, item: Any) -> BaseChatMessage | None:
        """Take one item of the stream, and return the reply if it is the last."""
        if isinstance(item, TaskResult):  # the participant is a team
            replies = [m for m in item.messages if isinstance(m, BaseChatMessage)]
            return self._replied(replies[-1]) if replies else None
        if isinstance(item, Response):
            for message in (*(item.inner_messages or ()), item.chat_message):
                self._count(message)
            return self._replied(item.chat_message)
        self._count(item)
        if isinstance(item, ToolCallRequestEvent):
            self._arguments |= {call.id: call.arguments for call in item.content}
        elif isinstance(item, ToolCallExecutionEvent):
            for result in item.content:
                if result.name not in self._handoffs:
                    arguments = self._arguments.get(result.call_id, "")
                    self._job.called(result.name, arguments, result.content)
        elif isinstance(item, CodeExecutionEvent):
            self._job.called("execute_code", "", item.result.output)
        return None

    def _count(self, message: Any) -> None:
        usage = getattr(message, "models_usage", None)
        if usage and (key := hash((type(message), message.id))) not in self._counted:
            self._counted.add(key)
            self._job.used(usage.prompt_tokens, usage.completion_tokens)

    def _replied(self, reply: BaseChatMessage) -> BaseChatMessage:
        if isinstance(reply, ToolCallSummaryMessage):
            self._job.relayed(text_in([reply]))
        elif isinstance(reply, StructuredMessage):
            self._job.gave(text_in([reply]))
        elif isinstance(reply, HandoffMessage) and self._handoffs:
            self._job.said(said_before(reply))  # the rest is the handoff's fixed message
        else:
            self._job.said(text_in([reply]))
        return reply
