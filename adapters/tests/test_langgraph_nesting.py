"""Agents as tools, teams inside teams, and text in the user's role that is not the user's."""

import json

import pytest
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, Send
from langgraph_supervisor import create_supervisor

from cadmas.langgraph import Pool, watch
from desks import SHOP, pay, to, verdicts
from desks_langgraph import agent, as_tool, chat_model, swarm, user
from programs import CELL, IMAGE
from reported import findings, steps_of, story, texts
from scripted import calling
from sidecar import favour

pytestmark = pytest.mark.filterwarnings("ignore:create_react_agent has been moved")

REFUND = "Please refund the kettle that I sent back last week"
SORRY = "Thank you for asking! A colleague of mine is better placed to help you with this."
THREAD = {"configurable": {"thread_id": "chat"}}


def asking(*agents, task=REFUND):
    return calling(*(f"ask_{name}" for name in agents), arguments=json.dumps({"task": task}))


def supervised(model, lead, workers, name=None, **settings):
    team = create_supervisor(workers, model=chat_model(model.url, lead), **settings)
    return team.compile(name=name)


def workers(model, *names):
    return [agent(model, name, tools=[pay]) for name in names]


@pytest.mark.parametrize("run", ["invoke", "ainvoke"])
@pytest.mark.parametrize("named", [True, False], ids=["own names", "all called supervisor"])
async def test_a_supervisor_of_supervisors_has_a_wrong_turn_at_each_level(
    named, run, model, client, warnings_logged
):
    def team(name, *members):
        lead = {"supervisor_name": f"{name}_lead"} if named else {}
        return supervised(model, f"{name}_lead", workers(model, *members), name, **lead)

    teams = [team("travel", "flights", "hotels"), team("shop", "sales", "refunds")]
    model.replies |= {
        "top": [to("travel"), to("shop"), "You have your money back."],
        "travel_lead": [SORRY],
        "shop_lead": [to("sales"), to("refunds"), "It is refunded."],
        "sales": [SORRY],
        "refunds": [calling("pay"), "Refunded."],
    }
    graph = watch(supervised(model, "top", teams), client=client)
    graph.invoke(user(REFUND)) if run == "invoke" else await graph.ainvoke(user(REFUND))

    lead = "shop_lead" if named else "shop/supervisor"
    assert findings(client) == [("supervisor", "travel", "shop"), (lead, "sales", "refunds")]
    assert (texts(client), warnings_logged()) == ([REFUND], [])
    assert sum(step.tokens or 0 for step in steps_of(client)) == 25 * len(model.requests)


def test_one_tool_that_runs_any_of_a_table_of_agents_makes_calls(model, client):
    team = {each.name: each for each in workers(model, "sales", "refunds")}

    @tool(description="Run one of these:\n- sales: sells\n- refunds: gives money back")
    def task(name: str, description: str) -> str:
        return team[name].invoke(user(description))["messages"][-1].text

    tasks = (json.dumps({"name": name, "description": REFUND}) for name in team)
    model.replies["lead"] = [*(calling("task", arguments=each) for each in tasks), "Done."]
    model.replies |= {"sales": [SORRY], "refunds": [calling("pay"), "Refunded."]}
    watch(agent(model, "lead", tools=[task]), client=client).invoke(user("My kettle is back"))

    assert findings(client) == [("lead", "sales", "refunds")]
    assert texts(client) == ["My kettle is back"]
    assert steps_of(client)[1].specialists == ["refunds", "sales"]
    assert client.get_agent("refunds").description == "- refunds: gives money back"


def test_a_team_and_a_pool_can_be_tools(model, client):
    favour(client, "bo", ["ada"])
    pool = Pool("solver", workers(model, "ada", "bo"), client=client, judge=bool, **CELL)
    shop = supervised(model, "boss", workers(model, "sales", "refunds"), "shop")
    model.replies["lead"] = [asking("solver", task="Add 2 and 2"), asking("shop"), "Done."]
    model.replies["boss"] = [to("refunds"), "Refunded."]
    lead = agent(model, "lead", tools=[as_tool(pool), as_tool(shop)])
    watch(lead, client=client).invoke(user("Two things, please"))

    assert story(client) == [
        *("lead calls solver", "solver reply", "lead calls shop", "shop>supervisor"),
        *("supervisor>refunds", "refunds reply", "refunds>supervisor", "supervisor reply"),
        "lead reply",
    ]
    assert (verdicts(client), findings(client)) == ([("bo", 1)], [])


def test_a_graph_that_calls_no_model_is_only_a_tool(model, client):
    builder = StateGraph(MessagesState).add_node("look", lambda _: {}).add_edge(START, "look")
    lookup = builder.compile(name="lookup")
    model.replies["lead"] = [asking("lookup"), "Done."]
    watch(agent(model, "lead", tools=[as_tool(lookup)]), client=client).invoke(user(REFUND))

    assert story(client) == ["lead uses ask_lookup", "lead reply"]


def test_a_router_that_sends_a_request_two_ways_has_made_no_wrong_turn(model, client):
    def router(state):
        chosen = chat_model(model.url, "router").invoke(state["messages"]).text.split()
        return Command(goto=[Send(name, state) for name in chosen])

    model.replies |= {"router": ["sales refunds"], "refunds": [calling("pay"), "Refunded."]}
    builder = StateGraph(MessagesState).add_node(router).add_edge(START, "router")
    for worker in workers(model, "sales", "refunds"):
        builder.add_node(worker)
    watch(builder.compile(), client=client).invoke(user(REFUND), {"max_concurrency": 1})

    assert story(client)[:2] == ["router>sales", "router>refunds"]
    assert findings(client) == []


def test_a_summary_is_neither_the_users_text_nor_a_reply(model, client):
    summaries = SummarizationMiddleware(
        chat_model(model.url, "summary"), trigger=("messages", 3), keep=("messages", 1)
    )
    model.replies |= {"summary": ["Account 4711 is overdrawn."], "ada": [calling("pay"), "Paid."]}
    settings = {"middleware": [summaries], "checkpointer": InMemorySaver()}
    ada = watch(agent(model, "ada", tools=[pay], **settings), client=client)
    for text in (REFUND, "Thank you"):
        ada.invoke(user(text), THREAD)

    assert "summary" in model.speakers
    assert texts(client) == [REFUND, "Thank you"]
    assert story(client) == ["ada uses pay", "ada reply", "ada reply"]


def test_a_photo_has_no_text_and_thoughts_ask_no_question(model, client):
    model.replies |= {"triage": [to("refunds")], "refunds": ["<think>Is it paid?</think>Paid."]}
    graph = watch(swarm(model, SHOP).compile(InMemorySaver()), client=client)
    for content in (REFUND, [{"type": "image_url", "image_url": {"url": IMAGE}}]):
        graph.invoke(user(content), THREAD)

    assert texts(client) == [REFUND, None]
    assert not any(step.question for step in steps_of(client))


@pytest.mark.parametrize("kind", ["swarm", "supervisor"])
def test_the_version_changes_with_the_prompt_and_with_nothing_else(kind, model, client):
    def team(prompt):
        if kind == "supervisor":
            return supervised(model, "triage", workers(model, "sales", "refunds"), prompt=prompt)
        triage = agent(model, "triage", ["sales", "refunds"], system_prompt=prompt)
        builder = StateGraph(MessagesState).add_node(triage).add_edge(START, "triage")
        for worker in workers(model, "sales", "refunds"):
            builder.add_node(worker)
        return builder.compile()

    for prompt, desk in (("Route.", "sales"), ("Route.", "refunds"), ("Route well.", "sales")):
        model.replies["triage"] = [to(desk), "Done."]
        watch(team(prompt), client=client).invoke(user(f"For {desk}"), THREAD)

    first, same, changed = (s.version for s in steps_of(client) if s.to in ("sales", "refunds"))
    assert first == same != changed
