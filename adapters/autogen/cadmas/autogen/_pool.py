"""Several interchangeable agents, presented to a team as one."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from typing import Any, TypeVar, cast
from uuid import uuid4

from autogen_agentchat.base import ChatAgent, Response
from autogen_agentchat.messages import (
    BaseChatMessage,
    HandoffMessage,
    MessageFactory,
    TextMessage,
    ToolCallRequestEvent,
)
from autogen_core import CancellationToken
from typing_extensions import Unpack

from cadmas._async import off_loop
from cadmas._outage import is_outage
from cadmas._router import Options, Router
from cadmas.autogen._front import Front
from cadmas.autogen._messages import Item, Message, member, text_in
from cadmas.autogen._watch import Job

M = TypeVar("M", bound=Message)

_STATE_TYPE = "CadmasPoolState"
_BUILT_IN = MessageFactory()


class Pool(Front):
    """A chat agent that gives each turn to the best of `agents`.

    The first agent is the one the program would use anyway: it speaks in shadow
    mode and while the sidecar is down. Messages carry the pool's name as their
    source, and the agent's in metadata["cadmas_agent"].
    """

    def __init__(
        self,
        name: str,
        agents: Sequence[ChatAgent],
        *,
        description: str | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._router = Router([member(agent) for agent in agents], options)
        super().__init__(name, description or agents[0].description, agents)
        self._forget()

    def _forget(self) -> None:
        # What each agent has missed, to be told when it next speaks.
        self._unseen: dict[str, list[BaseChatMessage]] = {name: [] for name in self._agents}
        self._speaker: str | None = None
        self._unanswered = False
        self._job: Job | None = None
        self._chat = uuid4().hex

    async def on_messages_stream(
        self, messages: Sequence[BaseChatMessage], cancellation_token: CancellationToken
    ) -> AsyncGenerator[Item, None]:
        for unseen in self._unseen.values():
            # After a turn that failed, a team sends the same messages again.
            known = {message.id for message in unseen} if self._unanswered else set()
            unseen.extend(message for message in messages if message.id not in known)
        self._unanswered = True
        if self._speaker and not messages:  # it goes on from its own tool call or reply
            async for item in self._speak(self._speaker, cancellation_token):
                yield item
            return

        self._job = job = await self._open(messages)
        order = self._router.order(job.turn.decision)
        for name in order:
            job.turn.start(name)
            acted = False
            try:
                async for item in self._speak(name, cancellation_token):
                    acted |= isinstance(item, ToolCallRequestEvent)
                    yield item
            except Exception as error:
                # A stand-in would call the tools again, and a refund would be paid twice.
                if acted or name == order[-1] or not is_outage(error):
                    raise
            else:
                return

    async def _open(self, messages: Sequence[BaseChatMessage]) -> Job:
        last = messages[-1] if messages else None
        turn = await off_loop(
            self._router.open,
            text_in(messages) or (self._job.turn.task if self._job else ""),
            sender=last.source if last else None,
            proposed=self._router.names[0],
            chat=self._chat,
        )
        return Job(turn, (), last.source if isinstance(last, HandoffMessage) else None)

    async def _speak(self, name: str, token: CancellationToken) -> AsyncGenerator[Item, None]:
        self._speaker = name
        messages, self._unseen[name] = self._unseen[name], []
        stream = self._agents[name].on_messages_stream(messages, token)
        async for item in self._job.follow(stream) if self._job else stream:
            if not isinstance(item, Response):
                yield self._signed(item, name)
                continue
            self._unanswered = False
            reply = self._signed(item.chat_message, name)
            for peer in self._unseen.keys() - {name}:
                self._unseen[peer].append(reply)
            inner = [self._signed(message, name) for message in item.inner_messages or ()]
            yield Response(chat_message=reply, inner_messages=inner)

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
            "agents": {name: await agent.save_state() for name, agent in self._agents.items()},
            "unseen": {name: [_dump(m) for m in unseen] for name, unseen in self._unseen.items()},
        }

    async def load_state(self, state: Mapping[str, Any]) -> None:
        self._forget()
        if state.get("type") != _STATE_TYPE:  # saved by the one agent that the pool replaced
            for agent in self._agents.values():
                await agent.load_state(state)
            return
        self._speaker = state["speaker"] if state["speaker"] in self._agents else None
        for name in self._agents.keys() & state["agents"].keys():
            await self._agents[name].load_state(state["agents"][name])
            messages = map(_BUILT_IN.create, state["unseen"][name])
            self._unseen[name] = [m for m in messages if isinstance(m, BaseChatMessage)]


def _dump(message: BaseChatMessage) -> Mapping[str, Any]:
    """Save a message. One of the program's own types is kept as the text a model would see."""
    if not _BUILT_IN.is_registered(type(message)):
        message = TextMessage(source=message.source, content=message.to_model_text())
    return message.dump()
