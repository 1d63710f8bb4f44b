"""Agents and teams as tools, Magentic-One, and agents that are in no team."""

import json

import pytest
from autogen_agentchat.agents import BaseChatAgent
from autogen_agentchat.base import Response
from autogen_agentchat.conditions import TextMessageTermination
from autogen_agentchat.messages import TextMessage
from autogen_agentchat.teams import MagenticOneGroupChat, RoundRobinGroupChat, Swarm
from autogen_agentchat.tools import AgentTool, TeamTool
from autogen_core import CancellationToken

from cadmas.autogen import Pool, watch
from desks import pay, to, verdicts
from programs import CELL, IMAGE, agentchat_task, assistant, model_client
from reported import findings, steps_of, story, texts
from scripted import calling
from sidecar import favour

REFUND = "Please refund the kettle that I sent back last week"
SORRY = "Thank you for asking! A colleague of mine is better placed to help you with this."


def asking(*agents, task=REFUND):
    return calling(*agents, arguments=json.dumps({"task": task}))


def worker(model, name, **settings):
    return assistant(model, name, tools=[pay], max_tool_iterations=5, **settings)


def lead(model, *tools):
    return assistant(model, "lead", tools=list(tools), max_tool_iterations=5)


def shop(model, **settings):
    """Return a Swarm whose triage sends a refund to sales first."""
    model.replies |= {"triage": [to("sales"), to("refunds")], "sales": [to("triage", SORRY)]}
    model.replies["refunds"] = [calling("pay"), "Refunded."]
    triage = assistant(model, "triage", handoffs=["sales", "refunds"])
    team = [triage, worker(model, "sales", handoffs=["triage"]), worker(model, "refunds")]
    return Swarm(team, termination_condition=TextMessageTermination("refunds"), **settings)


async def test_a_team_that_is_a_tool_has_wrong_turns_of_its_own(model, client, warnings_logged):
    model.replies |= {"lead": [asking("travel"), asking("shop"), "Done."], "travel": [SORRY]}
    tools = AgentTool(worker(model, "travel")), TeamTool(shop(model), "shop", "The shop")
    await watch(lead(model, *tools), client=client).run(task="My kettle is back")

    assert findings(client) == [("lead", "travel", "shop"), ("triage", "sales", "refunds")]
    assert (texts(client), warnings_logged()) == (["My kettle is back"], [])
    assert sum(step.tokens or 0 for step in steps_of(client)) == 25 * len(model.requests)


async def test_a_team_that_is_a_participant_has_wrong_turns_of_its_own(model, client):
    outer = RoundRobinGroupChat([shop(model, name="shop"), worker(model, "clerk")], max_turns=2)
    await watch(outer, client=client).run(task=REFUND)

    assert findings(client) == [("triage", "sales", "refunds")]
    assert texts(client) == [REFUND]


async def test_calls_side_by_side_are_no_wrong_turn_and_a_pool_can_take_one(model, client):
    favour(client, "bo", ["ada"])
    members = [worker(model, "ada"), worker(model, "bo")]
    pool = Pool("refunds", members, client=client, judge=lambda w: w.task == REFUND, **CELL)
    model.replies |= {
        "lead": [asking("refunds", "sales"), "Done."],
        "bo": [calling("pay"), "Paid."],
    }
    agent = lead(model, AgentTool(pool), AgentTool(worker(model, "sales")))
    await watch(agent, client=client).run(task="Two things, please")

    assert {"lead calls sales", "lead calls refunds", "refunds uses pay"} < set(story(client))
    assert (verdicts(client), findings(client)) == ([("bo", 1)], [])


def ledger(speaker):
    answers = {"is_request_satisfied": not speaker, "is_progress_being_made": True}
    answers |= {"is_in_loop": False, "instruction_or_question": REFUND, "next_speaker": speaker}
    return json.dumps({key: {"reason": "", "answer": answer} for key, answer in answers.items()})


async def test_magentic_ones_instructions_are_calls(model, client):
    model.replies["boss"] = ["Facts", "Plan", *map(ledger, ("sales", "refunds", "")), "Refunded."]
    model.replies |= {"sales": [SORRY], "refunds": [calling("pay"), "Paid."]}
    members = [worker(model, "sales"), worker(model, "refunds")]
    team = MagenticOneGroupChat(members, model_client(model, "boss"))
    await watch(team, client=client).run(task="My kettle is back")

    assert findings(client) == [("MagenticOneOrchestrator", "sales", "refunds")]
    assert story(client)[-3:] == [
        "refunds uses pay",
        "refunds reply",
        "MagenticOneOrchestrator reply",
    ]


class Echo(BaseChatAgent):
    produced_message_types = (TextMessage,)

    async def on_messages(self, messages, cancellation_token):
        return Response(chat_message=TextMessage(source=self.name, content="Echo"))

    async def on_reset(self, cancellation_token):
        pass


@pytest.mark.parametrize("own_class", [False, True])
async def test_a_lone_agent_is_one_conversation_however_it_is_run(own_class, model, client):
    agent = watch(Echo("ada", "Echoes") if own_class else worker(model, "ada"), client=client)
    history = [TextMessage(source=source, content=source) for source in ("user", "ada", "user")]
    await agent.run(task=history)
    await agent.on_messages([TextMessage(source="user", content="Two")], CancellationToken())
    async for _ in agent.run_stream(task=agentchat_task([IMAGE])):
        pass

    assert (texts(client), story(client)) == (["user", "Two", None], ["ada reply"] * 3)


async def test_the_version_changes_with_the_prompt_and_with_nothing_else(model, client):
    for prompt, desk in (("Route.", "sales"), ("Route.", "refunds"), ("Route well.", "sales")):
        model.replies["triage"] = [to(desk)]
        triage = assistant(model, "triage", handoffs=["sales", "refunds"], system_message=prompt)
        team = Swarm([triage, worker(model, "sales"), worker(model, "refunds")], max_turns=2)
        await watch(team, client=client, session="chat").run(task=f"For {desk}")

    first, same, changed = (step.version for step in steps_of(client) if step.to)
    assert first == same != changed


async def test_a_caller_that_raises_after_its_call_has_the_error(model, client):
    model.replies["lead"] = [asking("sales"), 503]
    with pytest.raises(Exception, match="503"):
        await watch(lead(model, AgentTool(worker(model, "sales"))), client=client).run(task=REFUND)

    assert story(client) == ["lead calls sales", "sales reply", "lead error"]
