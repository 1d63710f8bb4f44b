"""AutoGen's entries in the tests of whole conversations. Each is mixed into a Desk."""

from autogen_agentchat.messages import HandoffMessage
from autogen_agentchat.tools import AgentTool
from autogen_core import CancellationToken

from cadmas.autogen import watch
from programs import assistant


class FromTheTop:
    """A Swarm whose program hands each message to the first agent."""

    async def say(self, text):
        return await super().say(HandoffMessage(source="user", target=self.first, content=text))


class Asking(AgentTool):
    @property
    def name(self):
        return f"ask_{super().name}"

    @property
    def schema(self):
        return {**super().schema, "name": self.name}


class Tools:
    """A lone agent that has the others as tools."""

    def build(self):
        def agent(name, tools):
            return assistant(self.model, name, tools=tools, max_tool_iterations=20)

        tools = [Asking(agent(name, [self.pay])) for name in self.routes[self.first]]
        self.agent = watch(agent(self.first, tools), **self.watch)

    async def say(self, text):
        return await self.agent.run(task=text)

    async def restart(self):
        await self.agent.on_reset(CancellationToken())
