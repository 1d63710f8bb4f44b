"""Rerouted handoffs for the Swarm team."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from typing import Any

from autogen_agentchat.agents import UserProxyAgent
from autogen_agentchat.base import ChatAgent
from autogen_agentchat.messages import BaseChatMessage
from autogen_core import CancellationToken
from typing_extensions import Unpack

from cadmas._options import Options
from cadmas._router import Router
from cadmas.autogen._chat import Chat
from cadmas.autogen._front import Front
from cadmas.autogen._messages import Item, member
from cadmas.autogen._teams import instrument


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
    instrument()
    return [a if isinstance(a, UserProxyAgent) else _Rerouting(a, router) for a in team.values()]


class _Rerouting(Front):
    """A participant whose handoffs into the pool are routed, by the Chat of its team's run."""

    def __init__(self, agent: ChatAgent, router: Router) -> None:
        super().__init__(agent.name, agent.description, [agent])
        self._wrapped_agent = agent
        self._router = router

    def join(self, chat: Chat) -> None:
        chat.routers.setdefault(self.name, []).append(self._router)
        if isinstance(self._wrapped_agent, Front):
            self._wrapped_agent.join(chat)

    def on_messages_stream(
        self, messages: Sequence[BaseChatMessage], cancellation_token: CancellationToken
    ) -> AsyncGenerator[Item, None]:
        return self._wrapped_agent.on_messages_stream(messages, cancellation_token)

    # The state is the agent's own, so that what was saved before routing still loads.
    async def save_state(self) -> Mapping[str, Any]:
        return await self._wrapped_agent.save_state()

    async def load_state(self, state: Mapping[str, Any]) -> None:
        await self._wrapped_agent.load_state(state)
