"""Rerouted handoffs for the Swarm team."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from typing import Any
from uuid import uuid4

from autogen_agentchat.base import ChatAgent, Response
from autogen_agentchat.messages import BaseChatMessage, HandoffMessage
from autogen_core import CancellationToken
from typing_extensions import Unpack

from cadmas._async import off_loop
from cadmas._router import Options, Router
from cadmas.autogen._front import Front
from cadmas.autogen._messages import Item, member, redirected, text_in
from cadmas.autogen._watch import Job, offer


def route_handoffs(
    participants: Sequence[ChatAgent], agents: Sequence[ChatAgent], **options: Unpack[Options]
) -> list[ChatAgent]:
    """Return a Swarm team's participants, with a handoff to any of `agents` sent to the best.

    Those of `agents` that are not yet participants are added. A human's handoff
    goes where the human said.
    """
    router = Router([member(agent) for agent in agents], options)
    team = {agent.name: agent for agent in participants}
    for agent in agents:
        team.setdefault(agent.name, agent)
    pool = [team[name] for name in router.names]
    return [a if member(a).human else _Rerouting(a, router, pool) for a in team.values()]


class _Rerouting(Front):
    """A participant whose handoffs into the pool are routed."""

    def __init__(self, agent: ChatAgent, router: Router, pool: Sequence[ChatAgent]) -> None:
        super().__init__(agent.name, agent.description, [agent])
        self._agent = agent
        self._router = router
        self._pool = pool
        self._task = ""
        self._chat = uuid4().hex

    async def on_messages_stream(
        self, messages: Sequence[BaseChatMessage], cancellation_token: CancellationToken
    ) -> AsyncGenerator[Item, None]:
        asked = [m for m in messages if m.source not in self._router.names]
        self._task = text_in(asked) or self._task
        async for item in self._agent.on_messages_stream(messages, cancellation_token):
            yield await self._reroute(item) if isinstance(item, Response) else item

    async def _reroute(self, response: Response) -> Response:
        handoff = response.chat_message
        if not isinstance(handoff, HandoffMessage) or handoff.target not in self._router.names:
            return response
        turn = await off_loop(
            self._router.open,
            "\n".join(filter(None, (self._task, text_in([handoff])))),
            sender=self.name,
            proposed=handoff.target,
            chat=self._chat,
            barred=[self.name],
        )
        handoff = redirected(handoff, turn.decision.agent or handoff.target)
        offer(Job(turn, self._router.names, handed_by=self.name), handoff, self._pool)
        return Response(chat_message=handoff, inner_messages=response.inner_messages)

    async def on_reset(self, cancellation_token: CancellationToken) -> None:
        self._task, self._chat = "", uuid4().hex
        await super().on_reset(cancellation_token)

    # The state is the agent's own, so that what was saved before routing still loads.
    async def save_state(self) -> Mapping[str, Any]:
        return await self._agent.save_state()

    async def load_state(self, state: Mapping[str, Any]) -> None:
        await self._agent.load_state(state)
