"""A chat agent that speaks for others."""

from collections.abc import Sequence

from autogen_agentchat.agents import BaseChatAgent
from autogen_agentchat.base import ChatAgent, Response
from autogen_agentchat.messages import BaseChatMessage
from autogen_core import CancellationToken

from cadmas.autogen._chat import Chat


class Front(BaseChatAgent):
    """Passes a team's calls on to its agents. A subclass supplies join and on_messages_stream."""

    def __init__(self, name: str, description: str, agents: Sequence[ChatAgent]) -> None:
        super().__init__(name, description)
        self._agents = {agent.name: agent for agent in agents}

    def join(self, chat: Chat) -> None:
        """Tell a team's run, as it starts, what this participant stands for."""
        raise NotImplementedError

    @property
    def produced_message_types(self) -> Sequence[type[BaseChatMessage]]:
        types = (t for agent in self._agents.values() for t in agent.produced_message_types)
        return list(dict.fromkeys(types))

    async def on_messages(
        self, messages: Sequence[BaseChatMessage], cancellation_token: CancellationToken
    ) -> Response:
        items = [item async for item in self.on_messages_stream(messages, cancellation_token)]
        if not (items and isinstance(items[-1], Response)):
            raise RuntimeError(f"{self.name} gave no final response")
        return items[-1]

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
