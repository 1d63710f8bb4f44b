"""Several interchangeable agents, presented to a team as one."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from typing import Any, TypeVar, cast

from autogen_agentchat.agents import AssistantAgent, CodeExecutorAgent
from autogen_agentchat.base import ChatAgent, Response
from autogen_agentchat.messages import (
    BaseChatMessage,
    MemoryQueryEvent,
    MessageFactory,
    ModelClientStreamingChunkEvent,
    TextMessage,
    ThoughtEvent,
)
from autogen_core import CancellationToken
from typing_extensions import Unpack

from cadmas import _sessions
from cadmas._attempts import Attempts
from cadmas._conversation import Ask, Conversation
from cadmas._job import Job
from cadmas._options import RetryOptions
from cadmas._outage import is_outage
from cadmas._router import Router
from cadmas.autogen._chat import Chat, chat_calling, unwrapped
from cadmas.autogen._front import Front
from cadmas.autogen._messages import Item, Message, member, text_in
from cadmas.autogen._teams import instrument

M = TypeVar("M", bound=Message)
# A member's saved state, and the messages that it has not seen.
_Knowledge = tuple[Mapping[str, Any], list[BaseChatMessage]]

_STATE_TYPE = "CadmasPoolState"
_BUILT_IN = MessageFactory()
_HARMLESS = (ModelClientStreamingChunkEvent, ThoughtEvent, MemoryQueryEvent)


class Pool(Front):
    """A chat agent that gives each job to the best of `agents`.

    The first agent is the one the program would use anyway: it speaks in shadow
    mode and while the sidecar is down. Messages carry the pool's name as their
    source, and the agent's in metadata["cadmas_agent"].

    With `attempts`, an answer that fails the judge is held back, and another agent tries.
    """

    def __init__(
        self,
        name: str,
        agents: Sequence[ChatAgent],
        *,
        description: str | None = None,
        **options: Unpack[RetryOptions],
    ) -> None:
        self._router = Router([member(agent) for agent in agents], options, retries=True)
        settings = self._router.settings
        opaque = [agent.name for agent in agents if not _reports_its_actions(agent)]
        if opaque and settings.attempts > 1 and not settings.repeat_actions:
            raise ValueError(
                f"{opaque[0]!r} could act without a sign that the pool can see, and another attempt"
                " would then act again. If its work is safe to repeat, pass repeat_actions=True"
            )
        super().__init__(name, description or agents[0].description, agents)
        self._forget()
        instrument()

    def _forget(self) -> None:
        # What each agent has missed, to be told when it next speaks.
        self._unseen: dict[str, list[BaseChatMessage]] = {name: [] for name in self._agents}
        self._speaker: str | None = None
        self._unanswered = False
        # Its conversation when it is in no team, and the session of the state that it loaded.
        self._conversation: Conversation | None = None
        self._session: str | None = None

    def join(self, chat: Chat) -> None:
        chat.pools[self.name], chat.pool_routers[self.name] = self, self._router

    async def on_messages_stream(
        self, messages: Sequence[BaseChatMessage], cancellation_token: CancellationToken
    ) -> AsyncGenerator[Item, None]:
        for unseen in self._unseen.values():
            # After a turn that failed, a team sends the same messages again.
            known = {message.id for message in unseen} if self._unanswered else set()
            unseen.extend(message for message in messages if message.id not in known)
        self._unanswered = True
        chat = chat_calling(self.name)
        if chat and chat.pools.get(self.name) is self:
            stream = self._take_turn(chat, messages, cancellation_token)
        else:
            stream = self._run_alone(messages, cancellation_token)
        async with aclosing(stream):
            async for item in stream:
                yield item

    async def _run_alone(
        self, messages: Sequence[BaseChatMessage], token: CancellationToken
    ) -> AsyncGenerator[Item, None]:
        """Take a turn outside a team, which is a whole run."""
        conversation = _sessions.start(None, session=self._session, own=self._conversation)
        self._conversation = conversation
        if messages:
            conversation.user_said(text_in(messages))
        try:
            async with aclosing(self._take_turn(Chat(conversation), messages, token)) as stream:
                async for item in stream:
                    if isinstance(item, Response):
                        conversation.end()
                        await conversation.floor.judge_async()
                    yield item
        except BaseException as error:
            conversation.end(error)
            raise

    async def _take_turn(
        self, chat: Chat, messages: Sequence[BaseChatMessage], token: CancellationToken
    ) -> AsyncGenerator[Item, None]:
        """Pass on the events of the attempt that stands."""
        job: Job | None = chat.begin(
            self.name, await self._choose(chat.conversation, messages), messages
        )
        assert job
        attempts: Attempts[list[Item]] = Attempts(chat.conversation, job)
        # What the members knew before answers that may be discarded.
        before: dict[str, _Knowledge] = {}
        while job:
            held: list[Item] = []
            error = None
            try:
                async with aclosing(self._attempt(chat, job, token, before)) as stream:
                    async for item in stream:
                        held.append(item)
                        if not job.retryable:
                            for each in await self._release(chat, job, held, before):
                                yield each
                            held = []
            except Exception as raised:
                error = raised
            job = await attempts.next_async(None if error else held)
        job, standing = attempts.standing()
        for each in await self._release(chat, job, standing or [], before):
            yield each
        if error and standing is None:
            raise error

    async def _attempt(
        self, chat: Chat, job: Job, token: CancellationToken, before: dict[str, _Knowledge]
    ) -> AsyncGenerator[Item, None]:
        """Run a job's member, or a stand-in if its provider is out of reach."""
        stand_ins = self._router.order(job.decision) if job.pool and job.decision else []
        while name := job.agent:
            agent = self._agents[name]
            # A stand-in would do again what was done, and a refund would be paid twice.
            idle = _reports_its_actions(agent) and not (job.acted or job.resumed)
            self._speaker = name
            unseen, self._unseen[name] = self._unseen[name], []
            if job.retryable and isinstance(unwrapped(agent), AssistantAgent):
                before.setdefault(name, (await agent.save_state(), unseen))
            stream = chat.turn(job, agent, agent.on_messages_stream(unseen, token))
            try:
                async with aclosing(stream):
                    async for item in stream:
                        idle = idle and isinstance(item, _HARMLESS)
                        yield item
                return
            except Exception as error:
                job.acted |= not idle
                stand_ins = [other for other in stand_ins if other != name]
                if not (idle and stand_ins and is_outage(error)):
                    raise
                chat.conversation.stand_in(job, stand_ins[0])

    async def _release(
        self, chat: Chat, job: Job, held: list[Item], before: dict[str, _Knowledge]
    ) -> list[Item]:
        """Return a job's events as the team gets them. The other members forget their own attempts."""
        assert job.agent
        self._speaker = job.agent
        chat.note_job(self.name, job)
        while before:
            name, (state, unseen) = before.popitem()
            if name != job.agent:
                await self._agents[name].load_state(state)
                self._unseen[name][:0] = unseen
        return [self._presented(item, job.agent) for item in held]

    async def _choose(self, conversation: Conversation, messages: Sequence[BaseChatMessage]) -> str:
        if self._speaker and not messages:  # it goes on from its own tool call or reply
            await conversation.recall_async(self._router)
            return self._speaker
        held = conversation.held(self._router)
        first = self._router.names[0]
        proposed = (held and held.agent) or first
        text = text_in(messages) or conversation.request
        sender = messages[-1].source if messages else None
        return await conversation.route_async(Ask(self._router, text, sender, proposed)) or first

    def _presented(self, item: Item, agent: str) -> Item:
        if not isinstance(item, Response):
            return self._signed(item, agent)
        self._unanswered = False
        reply = self._signed(item.chat_message, agent)
        for peer in self._unseen.keys() - {agent}:
            self._unseen[peer].append(reply)
        inner = [self._signed(message, agent) for message in item.inner_messages or ()]
        return Response(chat_message=reply, inner_messages=inner)

    def _signed(self, message: M, agent: str) -> M:
        """Give a message the pool's name, which is the one that teams and conditions know."""
        if message.source != agent:
            return message
        metadata = {**message.metadata, "cadmas_agent": agent}
        return cast("M", message.model_copy(update={"source": self.name, "metadata": metadata}))

    async def on_reset(self, cancellation_token: CancellationToken) -> None:
        self._forget()
        await super().on_reset(cancellation_token)

    async def save_state(self) -> Mapping[str, Any]:
        return {
            "type": _STATE_TYPE,
            "version": "1.0.0",
            "speaker": self._speaker,
            "session": self._conversation.session if self._conversation else self._session,
            "agents": {name: await agent.save_state() for name, agent in self._agents.items()},
            "unseen": {name: [_dump(m) for m in unseen] for name, unseen in self._unseen.items()},
        }

    async def load_state(self, state: Mapping[str, Any]) -> None:
        self._forget()
        if state.get("type") != _STATE_TYPE:  # saved by the one agent that the pool replaced
            for agent in self._agents.values():
                await agent.load_state(state)
            return
        self._session = state.get("session")
        self._speaker = state["speaker"] if state["speaker"] in self._agents else None
        for name in self._agents.keys() & state["agents"].keys():
            await self._agents[name].load_state(state["agents"][name])
            messages = map(_BUILT_IN.create, state["unseen"][name])
            self._unseen[name] = [m for m in messages if isinstance(m, BaseChatMessage)]


def _reports_its_actions(agent: ChatAgent) -> bool:
    """Say whether an agent is known to yield an event before anything that it does."""
    inner: Any = unwrapped(agent)
    stream = type(inner).on_messages_stream
    return stream is AssistantAgent.on_messages_stream or (
        stream is CodeExecutorAgent.on_messages_stream and inner._model_client is not None
    )


def _dump(message: BaseChatMessage) -> Mapping[str, Any]:
    """Save a message. One of the program's own types is kept as the text a model would see."""
    if not _BUILT_IN.is_registered(type(message)):
        message = TextMessage(source=message.source, content=message.to_model_text())
    return message.dump()
