"""Participants that stand for a pool: one for all its members, or one for each in a Swarm."""

from collections.abc import Mapping, Sequence
from contextlib import aclosing
from typing import Any, TypeVar, cast

from autogen_agentchat.agents import AssistantAgent, BaseChatAgent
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

from cadmas._options import Options, RetryOptions
from cadmas._pool_attempts import Attempts
from cadmas._recorder import Recorder
from cadmas._router import Router
from cadmas._turn import Turn
from cadmas.autogen._agents import reports_its_actions, router_for, unwrapped
from cadmas.autogen._messages import Item, Message, text_in
from cadmas.autogen._run import Stream, TeamRun
from cadmas.autogen._teams import PATCHES, memory_of, response_of, tap

M = TypeVar("M", bound=Message)
# Each member's saved state, and the messages that it had not seen.
_Knowledge = dict[str, tuple[Mapping[str, Any], list[BaseChatMessage]]]

_STATE_TYPE = "CadmasPoolState"
_BUILT_IN = MessageFactory()
_HARMLESS = (ModelClientStreamingChunkEvent, ThoughtEvent, MemoryQueryEvent)


class _Proxy(BaseChatAgent):
    """Passes a team's calls on to a pool's agents. Its turns and its state are the first one's."""

    def __init__(self, name: str, about: str, agents: Sequence[ChatAgent], router: Router) -> None:
        super().__init__(name, about)
        self._agents = {agent.name: agent for agent in agents}
        self._first, self._cadmas_router = agents[0], router

    @property
    def produced_message_types(self) -> Sequence[type[BaseChatMessage]]:
        types = (t for agent in self._agents.values() for t in agent.produced_message_types)
        return list(dict.fromkeys(types))

    def on_messages_stream(
        self, messages: Sequence[BaseChatMessage], cancellation_token: CancellationToken
    ) -> Stream:
        return self._first.on_messages_stream(messages, cancellation_token)

    async def on_messages(
        self, messages: Sequence[BaseChatMessage], cancellation_token: CancellationToken
    ) -> Response:
        return await response_of(self.on_messages_stream(messages, cancellation_token))

    async def save_state(self) -> Mapping[str, Any]:
        return await self._first.save_state()

    async def load_state(self, state: Mapping[str, Any]) -> None:
        for agent in self._agents.values():
            await agent.load_state(state)

    async def on_reset(self, cancellation_token: CancellationToken) -> None:
        for agent in self._agents.values():
            await agent.on_reset(cancellation_token)

    async def on_pause(self, cancellation_token: CancellationToken) -> None:
        for agent in self._agents.values():
            await agent.on_pause(cancellation_token)

    async def on_resume(self, cancellation_token: CancellationToken) -> None:
        for agent in self._agents.values():
            await agent.on_resume(cancellation_token)

    async def close(self) -> None:
        for agent in self._agents.values():
            await agent.close()


def route_handoffs(
    participants: Sequence[ChatAgent], agents: Sequence[ChatAgent], **options: Unpack[Options]
) -> list[ChatAgent]:
    """Return a Swarm team's participants, with a handoff to any of `agents` sent to the best.

    Those of `agents` that are not yet participants are added. A human's handoff
    goes where the human said.
    """
    router, routes = router_for(agents, options), PATCHES.apply()
    team = {agent.name: agent for agent in participants}
    for agent in (team.get(each.name, each) for each in agents):
        proxy = _Proxy(agent.name, agent.description, [agent], router)
        vars(proxy).update(_wrapped_agent=agent, _cadmas_reroute=router)
        team[agent.name] = proxy if routes else agent
    return list(team.values())


class Pool(_Proxy):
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
        router = router_for(agents, options, RetryOptions, name)
        super().__init__(name, description or agents[0].description, agents, router)
        self._forget()
        if PATCHES.apply():
            tap(self)

    def _forget(self) -> None:
        # What each agent has missed, to be told when it next speaks.
        self._unseen: dict[str, list[BaseChatMessage]] = {name: [] for name in self._agents}
        self._speaker: str | None = None
        self._unanswered = False

    async def on_messages_stream(
        self, messages: Sequence[BaseChatMessage], cancellation_token: CancellationToken
    ) -> Stream:
        """Let the first agent speak. Where it can be routed, `_cadmas_take_turn` runs instead."""
        async with aclosing(super().on_messages_stream(messages, cancellation_token)) as stream:
            async for item in stream:
                yield self._presented(item, self._first.name)

    async def _cadmas_take_turn(
        self, run: TeamRun, recorder: Recorder, news: Sequence[BaseChatMessage], token: Any
    ) -> Stream:
        """Pass on the events of the attempt that stands."""
        for unseen in self._unseen.values():
            # After a turn that failed, a team sends the same messages again.
            known = {message.id for message in unseen} if self._unanswered else set()
            unseen.extend(message for message in news if message.id not in known)
        self._unanswered, chosen = True, await self._choose(recorder, news)
        attempts = Attempts[list[Item]](recorder, recorder.turn(chosen, pool=self._cadmas_router))
        # What the members knew before answers that may be discarded.
        before: _Knowledge = {}
        async for turn in attempts:
            agent, held = self._agents[turn.agent], []
            unseen, self._unseen[agent.name] = self._unseen[agent.name], []
            if attempts.held and isinstance(unwrapped(agent), AssistantAgent):
                before.setdefault(agent.name, (await agent.save_state(), unseen))
            with attempts:
                own = _noting_actions(turn, agent, agent.on_messages_stream(unseen, token))
                run.begin(recorder, agent, self._cadmas_router)
                async with aclosing(run.follow(recorder, turn, agent, own)) as stream:
                    async for item in stream:
                        held.append(item)
                        while held and not attempts.held:
                            await self._settle_on(agent.name, before)
                            yield self._presented(held.pop(0), agent.name)
                attempts.keep(held)
        turn, held = attempts.standing()
        await self._settle_on(turn.agent, before)
        for item in held:
            yield self._presented(item, turn.agent)

    async def _choose(self, recorder: Recorder, news: Sequence[BaseChatMessage]) -> str:
        router = self._cadmas_router
        if self._speaker and not news:  # it goes on from its own tool call or reply
            await recorder.jobs.recall(router)
            return self._speaker
        return await recorder.choose(router, text_in(news), news[-1].source if news else None)

    async def _settle_on(self, speaker: str, before: _Knowledge) -> None:
        """Make the other members forget their own attempts."""
        self._speaker = speaker
        while before:
            name, (state, unseen) = before.popitem()
            if name != speaker:
                await self._agents[name].load_state(state)
                self._unseen[name][:0] = unseen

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
            "session": memory_of(self).session,
            "agents": {name: await agent.save_state() for name, agent in self._agents.items()},
            "unseen": {name: [_dump(m) for m in unseen] for name, unseen in self._unseen.items()},
        }

    async def load_state(self, state: Mapping[str, Any]) -> None:
        self._forget()
        memory_of(self).reset(state.get("session"))
        if state.get("type") != _STATE_TYPE:  # saved by the one agent that the pool replaced
            await super().load_state(state)
            return
        self._speaker = state["speaker"] if state["speaker"] in self._agents else None
        for name in self._agents.keys() & state["agents"].keys():
            await self._agents[name].load_state(state["agents"][name])
            messages = map(_BUILT_IN.create, state["unseen"][name])
            self._unseen[name] = [m for m in messages if isinstance(m, BaseChatMessage)]


async def _noting_actions(turn: Turn, agent: ChatAgent, stream: Stream) -> Stream:
    """Keep a peer from doing again what a member that raises may have done."""
    idle = reports_its_actions(agent)
    try:
        async with aclosing(stream):
            async for item in stream:
                idle = idle and isinstance(item, _HARMLESS)
                yield item
    except Exception:
        if turn.job and not idle:
            turn.job.acted = True
        raise


def _dump(message: BaseChatMessage) -> Mapping[str, Any]:
    """Save a message. One of the program's own types is kept as the text a model would see."""
    if not _BUILT_IN.is_registered(type(message)):
        message = TextMessage(source=message.source, content=message.to_model_text())
    return message.dump()
