"""One support desk of many turns, built in each framework.

A desk is given its routes, as {agent: whom it can hand off to}, and starts with the first
agent. Every agent that is not `bare` has the tool `pay`. `pool` holds the options of a pool of ada and bo, who
stand where the routes say ada. Each agent's model has the agent's name.
"""

import asyncio
import functools
import json

import agents
import autogen
import pytest
from autogen.agentchat import initiate_group_chat
from autogen.agentchat.group import AgentNameTarget, OnCondition, StringLLMCondition
from autogen.agentchat.group.patterns import DefaultPattern
from autogen_agentchat.conditions import TextMessageTermination
from autogen_agentchat.teams import SelectorGroupChat
from autogen_agentchat.teams import Swarm as SwarmTeam

import cadmas.ag2
import cadmas.agents
import cadmas.autogen
import desks_agent_framework
import desks_autogen
import desks_langgraph
from cadmas import _conversations, _options, _run
from programs import assistant, conversable, model_client, needs_swarm, openai_client, sdk_agent
from scripted import calling

REFUNDS = {"triage": ["ada"], "ada": ["triage"], "bo": ["triage"]}
SHOP = {"triage": ["sales", "refunds"], "sales": ["triage"], "refunds": ["triage"]}
AIRLINE = {
    "triage": ["modification", "baggage"],
    "modification": ["cancel", "change"],
    "cancel": ["triage"],
    "change": ["triage"],
    "baggage": ["triage"],
}


def pay() -> str:
    """Pay the refund."""
    return "paid"


def to(agent, saying=None):
    """Return a reply that hands off to an agent, whatever the framework calls the tool."""

    def reply(request):
        tools = [tool["function"]["name"] for tool in request["tools"]]
        return calling(next(t for t in tools if f"_to_{agent}" in t), content=saying)

    return reply


def forget_everything():
    """Lose what the adapters hold in memory, as a request that reaches another process does."""
    _conversations.waiting = _conversations.Table()
    _options._seen.clear()
    _run._clients.clear()


class Desk:
    """`say` continues the chat and returns its new messages. `restart` begins another chat."""

    def __init__(self, model, routes, *, watch=None, pool=None, bare=()):
        self.model, self.routes, self.watch, self.pool = model, routes, watch, pool
        self.first = next(iter(routes))
        self.on_pay = lambda: None

        def pay() -> str:
            """Pay the refund."""
            self.on_pay()
            return "paid"

        self.pay = pay
        self.tools = {name: [] if name in bare else [pay] for name in routes}
        self.build()
        self.history, self.speaker = [], self.first

    async def restart(self):
        self.history, self.speaker = [], self.first

    async def move(self):
        """Go on in what is, to Cadmas, another process."""
        forget_everything()
        self.build()


class OpenAISwarm(Desk):
    stream = False

    def build(self):
        import swarm

        import cadmas.swarm

        def transfer(agent):
            def function():
                return agent

            function.__name__ = f"transfer_to_{agent.name}"
            return function

        self.agents = {name: swarm.Agent(name=name, model=name) for name in self.routes}
        for name, targets in self.routes.items():
            self.agents[name].functions = self.tools[name] + [
                transfer(self.agents[t]) for t in targets
            ]
        kind = cadmas.swarm.Swarm if self.pool else swarm.Swarm
        self.client = kind(openai_client(self.model))
        if self.pool:
            self.client.route([self.agents["ada"], self.agents["bo"]], **self.pool)
        if self.watch:
            cadmas.swarm.watch(**self.watch)

    def _run(self):
        result = self.client.run(self.agents[self.speaker], self.history, stream=self.stream)
        return list(result)[-1]["response"] if self.stream else result

    async def say(self, text):
        self.history.append({"role": "user", "content": text})
        response = await asyncio.to_thread(self._run)
        self.history += response.messages
        self.speaker = response.agent.name
        return [(message.get("sender"), message["content"]) for message in response.messages]


class OpenAISwarmStreamed(OpenAISwarm):
    stream = True


class OpenAISwarmFromTheTop(OpenAISwarm):
    def _run(self):
        return self.client.run(self.agents[self.first], self.history)


class OpenAISwarmTools(OpenAISwarm):
    """Swarm has no agents as tools, but a function can run one."""

    def build(self):
        super().build()

        def asking(agent):
            def function(task):
                response = self.client.run(agent, [{"role": "user", "content": task}])
                return response.messages[-1]["content"]

            function.__name__ = f"ask_{agent.name}"
            return function

        self.agents[self.first].functions = [
            asking(self.agents[name]) for name in self.routes[self.first]
        ]


class AgentsSDK(Desk):
    def build(self):
        self.agents = {
            name: sdk_agent(self.model, name, tools=list(map(agents.function_tool, tools)))
            for name, tools in self.tools.items()
        }
        for name, targets in self.routes.items():
            self.agents[name].handoffs = [self.agents[target] for target in targets]
        if self.pool:
            members = [self.agents["ada"], self.agents["bo"]]
            cadmas.agents.route_handoffs(self.agents[self.first], members, **self.pool)
        if self.watch:
            cadmas.agents.watch(**self.watch)

    async def _run(self, items):
        return await agents.Runner.run(self.agents[self.speaker], items, max_turns=30)

    async def say(self, text):
        result = await self._run([*self.history, {"role": "user", "content": text}])
        self.history, self.speaker = result.to_input_list(), result.last_agent.name
        return [*((item.agent.name, item.type) for item in result.new_items), result.final_output]


class AgentsSDKStreamed(AgentsSDK):
    async def _run(self, items):
        result = agents.Runner.run_streamed(self.agents[self.speaker], items, max_turns=30)
        async for _ in result.stream_events():
            pass
        return result


class AgentsSDKFromTheTop(AgentsSDK):
    """Starts each message at the first agent, as many web servers do."""

    async def _run(self, items):
        return await agents.Runner.run(self.agents[self.first], items)


class AgentsSDKTools(AgentsSDK):
    def build(self):
        self.agents = {
            name: sdk_agent(self.model, name, tools=[agents.function_tool(self.pay)])
            for name in self.routes
        }
        self.agents[self.first].tools = [
            self.agents[name].as_tool(f"ask_{name}", None) for name in self.routes[self.first]
        ]
        cadmas.agents.watch(**self.watch)


class AutoGenSwarm(Desk):
    def build(self):
        everyone = {
            name: assistant(self.model, name, handoffs=targets, tools=self.tools[name])
            for name, targets in self.routes.items()
        }
        done = functools.reduce(lambda a, b: a | b, map(TextMessageTermination, self.routes))
        self.team = self._team(everyone, done)
        if self.watch:
            assert cadmas.autogen.watch(self.team, **self.watch) is self.team

    def _team(self, everyone, done):
        team = list(everyone.values())
        if self.pool:
            members = [everyone["ada"], everyone["bo"]]
            team = cadmas.autogen.route_handoffs(team, members, **self.pool)
        return SwarmTeam(team, termination_condition=done)

    async def say(self, text):
        result = await self.team.run(task=text)
        return [(m.source, m.type, getattr(m, "target", None)) for m in result.messages]

    async def restart(self):
        await self.team.reset()

    async def move(self):
        state = json.dumps(await self.team.save_state(), default=str)
        await super().move()
        await self.team.load_state(json.loads(state))


class AutoGenPool(AutoGenSwarm):
    def _team(self, everyone, done):
        pool = cadmas.autogen.Pool("ada", [everyone["ada"], everyone["bo"]], **self.pool)
        others = [agent for name, agent in everyone.items() if name not in ("ada", "bo")]
        return SwarmTeam([*others, pool], termination_condition=done)


class AutoGenSelector(AutoGenSwarm):
    def _team(self, everyone, done):
        members = [everyone["ada"], everyone["bo"]]
        select = cadmas.autogen.selector(members, existing=lambda _: "ada", **self.pool)
        llm = model_client(self.model, "selector")
        return SelectorGroupChat(members, llm, selector_func=select, termination_condition=done)


class AG2Handoffs(Desk):
    def build(self):
        pass  # a pattern changes its agents, so each message gets new ones

    def _run(self, messages):
        everyone = {
            name: conversable(self.model, name, functions=self.tools[name]) for name in self.routes
        }
        for name, targets in self.routes.items():
            everyone[name].handoffs.add_llm_conditions(
                [
                    OnCondition(target=AgentNameTarget(t), condition=StringLLMCondition(f"For {t}"))
                    for t in targets
                ]
            )
        user = autogen.ConversableAgent("user", human_input_mode="NEVER", silent=True)
        pattern = DefaultPattern(everyone[self.speaker], list(everyone.values()), user_agent=user)
        if self.watch:
            assert cadmas.ag2.watch(pattern, **self.watch) is pattern
        result, _, last = initiate_group_chat(pattern, messages, max_rounds=60)
        return result.chat_history, last.name

    async def say(self, text):
        messages = [*self.history, {"role": "user", "name": "user", "content": text}]
        history, self.speaker = await asyncio.to_thread(self._run, messages)
        self.history = [m for m in history if not (m.get("tool_calls") or m["role"] == "tool")]
        return [(message["name"], message["content"]) for message in history[len(messages) :]]


class AG2Selector(Desk):
    def build(self):
        self.user = autogen.ConversableAgent("user", human_input_mode="NEVER")
        ada, bo = conversable(self.model, "ada"), conversable(self.model, "bo")
        for member in (ada, bo):
            member.register_for_llm(description="Pay")(self.pay)
        self.user.register_for_execution()(self.pay)

        def order(last, chat):
            if chat.messages[-1].get("tool_calls"):
                return self.user
            return ada if last is self.user else None

        select = cadmas.ag2.selector([ada, bo], existing=order, **self.pool)
        self.chat = autogen.GroupChat([self.user, ada, bo], speaker_selection_method=select)
        self.manager = autogen.GroupChatManager(self.chat, silent=True)
        if self.watch:
            cadmas.ag2.watch(self.chat, **self.watch)

    def _run(self, text):
        if self.history:
            said = {"role": "user", "name": "user", "content": text}
            self.manager.resume([*self.history, said], silent=True)
        self.user.initiate_chat(self.manager, message=text, clear_history=not self.history)

    async def say(self, text):
        await asyncio.to_thread(self._run, text)
        before, self.history = len(self.history), list(self.chat.messages)
        return [(message["name"], message["content"]) for message in self.history[before:]]


class AgentFramework(desks_agent_framework.Handoffs, Desk):
    pass


class AgentFrameworkStreamed(AgentFramework):
    stream = True


class AgentFrameworkAlone(desks_agent_framework.PoolAlone, Desk):
    pass


class LangGraph(desks_langgraph.Threaded, Desk):
    pass


class LangGraphStreamed(desks_langgraph.Streamed, Desk):
    pass


class LangGraphByHand(desks_langgraph.ByHand, Desk):
    pass


class AutoGenFromTheTop(desks_autogen.FromTheTop, AutoGenSwarm):
    pass


class AutoGenTools(desks_autogen.Tools, Desk):
    pass


class AG2FromTheTop(AG2Handoffs):
    def _run(self, messages):
        self.speaker = self.first
        return super()._run(messages)


class AgentFrameworkFromTheTop(AgentFramework):
    returns_to_previous = False


class AgentFrameworkTools(desks_agent_framework.Tools, Desk):
    pass


class LangGraphFromTheTop(desks_langgraph.FromTheTop, Desk):
    pass


class LangGraphTools(desks_langgraph.Tools, Desk):
    pass


SWARM = pytest.param(OpenAISwarm, marks=needs_swarm)
SWARM_STREAMED = pytest.param(OpenAISwarmStreamed, marks=needs_swarm)
FRAMEWORKS = [SWARM, AgentsSDK, AutoGenSwarm, AG2Handoffs, AgentFramework, LangGraph]
STREAMED = [SWARM_STREAMED, AgentsSDKStreamed, AgentFrameworkStreamed, LangGraphStreamed]
WATCHED = [*FRAMEWORKS, *STREAMED]
ADAPTERS = [
    SWARM,
    AgentsSDK,
    AutoGenSwarm,
    AutoGenPool,
    AutoGenSelector,
    AG2Selector,
    AgentFramework,
    LangGraph,
]
RETRYING = [AutoGenPool, SWARM, SWARM_STREAMED, AgentFramework, LangGraphStreamed]
POOLED = [*ADAPTERS, *STREAMED, AgentsSDKFromTheTop, AgentFrameworkAlone]
# The desks in which the last agent keeps the user, in which every message starts at triage,
# and in which the first agent has the others as tools named ask_<agent>.
SHAPES = {
    "sticky": FRAMEWORKS,
    "hub": [
        pytest.param(OpenAISwarmFromTheTop, marks=needs_swarm),
        AgentsSDKFromTheTop,
        AutoGenFromTheTop,
        AG2FromTheTop,
        AgentFrameworkFromTheTop,
        LangGraphFromTheTop,
    ],
    "tools": [
        pytest.param(OpenAISwarmTools, marks=needs_swarm),
        AgentsSDKTools,
        AutoGenTools,
        AgentFrameworkTools,
        LangGraphTools,
    ],
}


def decisions(client, **filters):
    """Return the decisions, the oldest first, once everything is delivered."""
    assert client.flush(60)
    return client.list_decisions(limit=1000, **filters)[::-1]


def wrong_turns(client, verdict="misdelegation"):
    """Return who sent, who got and who should have had each misdelegated request."""
    return [
        (decision.from_, decision.agent, outcome.better_agent)
        for decision in decisions(client)
        for outcome in decision.outcomes
        if (outcome.verdict, outcome.cause) == (verdict, "wrong_specialist")
    ]


def verdicts(client):
    """Return (agent, score) for each score that stands."""
    return [
        (outcome.agent, outcome.score)
        for decision in decisions(client)
        for outcome in decision.outcomes
        if outcome.score is not None and not (outcome.replaced or outcome.retracted)
    ]
