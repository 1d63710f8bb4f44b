"""LangGraph's entries in the tests that every adapter runs."""

import asyncio
import os
from types import SimpleNamespace
from uuid import uuid4

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from langgraph_swarm import create_handoff_tool, create_swarm

from cadmas.langgraph import Pool, watch

os.environ["LANGSMITH_TRACING_V2"] = "false"  # of LangSmith's switches, the one that wins


def chat_model(url, name, **settings):
    return ChatOpenAI(
        model=name, base_url=url, api_key="none", max_retries=0, stream_usage=True, **settings
    )


def agent(model, name, targets=(), tools=(), **settings):
    handoffs = [create_handoff_tool(agent_name=target) for target in targets]
    return create_agent(chat_model(model.url, name), [*tools, *handoffs], name=name, **settings)


def swarm(model, routes, tools=(), pool=None, bare=()):
    """Return a swarm's builder, in which a pool of ada and bo takes the place of ada."""
    agents = {
        name: agent(model, name, targets, () if name in bare else tools)
        for name, targets in routes.items()
    }
    if pool is not None:
        agents["ada"] = Pool("ada", [agents["ada"], agents.pop("bo")], **pool)
    return create_swarm(list(agents.values()), default_active_agent=next(iter(routes)))


def by_hand(model, routes, pay):
    """Return the builder of a graph of functions, with one node that runs every agent's tools."""

    def speaker(name):
        tools = [pay, *(create_handoff_tool(agent_name=target) for target in routes[name])]
        bound = chat_model(model.url, name).bind_tools(tools)

        def speak(state):
            reply = bound.invoke(state["messages"]).model_copy(update={"name": name})
            if not reply.tool_calls:
                return {"messages": [reply]}
            [call] = reply.tool_calls
            if call["name"] == "pay":
                return Command(goto="cashier", update={"messages": [reply]})
            words = {"messages": [AIMessage(reply.content, name=name)]} if reply.content else None
            return Command(goto=call["name"].removeprefix("transfer_to_"), update=words)

        return speak

    def last_speaker(state):
        return next((m.name for m in state["messages"][::-1] if m.name in routes), first)

    def cashier(state):
        paid = pay.invoke(state["messages"][-1].tool_calls[0])
        return Command(goto=last_speaker(state), update={"messages": [paid]})

    first, builder = next(iter(routes)), StateGraph(MessagesState)
    for name, targets in routes.items():
        builder.add_node(name, speaker(name), destinations=tuple(targets))
    return builder.add_node(cashier).add_conditional_edges(START, last_speaker)


def worth_two_attempts(client):
    """Teach the sidecar that bo is the better, and that ada is still worth a try."""
    for _ in range(12):
        for name, score in (("bo", 1), ("ada", 0.5)):
            client.outcome(agent=name, task={"skill": "work", "context": {}}, score=score)
    return {"client": client, "attempts": 2, "explore": False}


def user(content):
    return {"messages": [{"role": "user", "content": content}]}


def said(messages):
    return [(m.type, m.name, m.content, [c["name"] for c in tool_calls(m)]) for m in messages]


def tool_calls(message):
    return getattr(message, "tool_calls", ())


class Threaded:
    """A swarm whose checkpoints keep its chat, run with `invoke`. It is mixed into a Desk."""

    saver = thread = None

    def build(self):
        self.saver, self.thread = self.saver or InMemorySaver(), self.thread or uuid4().hex
        self.graph = self._builder().compile(self.saver)
        if self.watch:
            assert watch(self.graph, **self.watch) is self.graph

    def _builder(self):
        bare = [name for name, tools in self.tools.items() if not tools]
        return swarm(self.model, self.routes, [self.pay], self.pool, bare)

    async def _run(self, given, config):
        return await asyncio.to_thread(self.graph.invoke, given, config)

    async def say(self, text):
        state = await self._run(user(text), {"configurable": {"thread_id": self.thread}})
        before, self.history = len(self.history), state["messages"]
        return said(self.history[before:])

    async def restart(self):
        self.history, self.thread = [], uuid4().hex


class Streamed(Threaded):
    """The same with no checkpoints, whose program keeps the state and streams the tokens."""

    async def _run(self, given, config):
        given = (
            self.state | {"messages": [*self.history, *given["messages"]]}
            if self.history
            else given
        )
        graph = self.graph.copy({"checkpointer": None})
        modes = {"stream_mode": ["messages", "values"], "subgraphs": True}
        async for inside, mode, chunk in graph.astream(given, **modes):
            if mode == "values" and not inside:
                self.state = chunk
        return self.state


class ByHand(Threaded):
    def _builder(self):
        return by_hand(self.model, self.routes, tool(self.pay))


class FromTheTop(Threaded):
    """A swarm whose program starts each message at the first agent."""

    async def _run(self, given, config):
        return await super()._run(given | {"active_agent": self.first}, config)


def as_tool(subagent):
    @tool(f"ask_{subagent.name}", description=f"Ask {subagent.name}")
    def ask(task: str) -> str:
        return subagent.invoke(user(task))["messages"][-1].text

    return ask


class Tools(Threaded):
    """A lone agent that has the others as tools."""

    def _builder(self):
        tools = [as_tool(agent(self.model, n, tools=[self.pay])) for n in self.routes[self.first]]
        lead = agent(self.model, self.first, tools=tools).builder
        return SimpleNamespace(compile=lambda saver: lead.compile(saver, name=self.first))


def routed(model, pool):
    """Return a swarm in which triage hands a task to a pool."""
    routes = {"triage": ["ada"], "ada": ["triage"], "bo": ["triage"]}
    return swarm(model, routes, pool=pool).compile()
