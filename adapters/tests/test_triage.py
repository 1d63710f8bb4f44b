"""The three levels of `watch(triage=...)`, in every framework."""

import asyncio

import agents
import autogen
import pytest
from autogen_agentchat.agents import UserProxyAgent
from autogen_agentchat.conditions import HandoffTermination, TextMessageTermination
from autogen_agentchat.teams import SelectorGroupChat
from autogen_agentchat.teams import Swarm as SwarmTeam
from pydantic import BaseModel

import cadmas.ag2
import cadmas.agents
import cadmas.autogen
from desks import (
    FRAMEWORKS,
    SHOP,
    SWARM,
    WATCHED,
    AgentFramework,
    AgentsSDK,
    AgentsSDKFromTheTop,
    AutoGenPool,
    AutoGenSwarm,
    LangGraph,
    OpenAISwarm,
    decisions,
    to,
    wrong_turns,
)
from programs import CELL, assistant, conversable, model_client, needs_swarm, sdk_agent
from scripted import calling
from sidecar import favour, lesson, until

every_framework = pytest.mark.parametrize("framework", FRAMEWORKS)
streamed_too = pytest.mark.parametrize("framework", WATCHED)

THINGS = ["hive", "smoker", "veil", "queen", "honey", "wax", "gloves", "frames"]
REFUND = "I want my money back for the hive"
PRICE = "How much does the hive cost"


@lesson
def teach(client, sender="triage", sales="sales", refunds="refunds"):
    """Give the sidecar a history in which the triage sent every other refund to sales."""
    history = {"specialists": [sales, refunds], "from_": sender, "status": "finished"}
    for n, thing in enumerate(THINGS * 4):
        price, refund = (text.replace("hive", thing) for text in (PRICE, REFUND))
        client.outcome(task={"text": price}, agent=sales, proposed=sales, **history)
        proposed = refunds if n % 2 else sales
        client.outcome(task={"text": refund}, agent=refunds, proposed=proposed, **history)


def watching(client, level, **more):
    """The session decides which requests are audited, so it is fixed."""
    return {"client": client, "triage": level, "session": "chat", **more}


def misdirect(model):
    model.replies["triage"] = [to("sales"), to("refunds")]
    model.replies["sales"] = [to("triage")]


def calls_are_answered(request):
    """Say whether each tool call in a request has its result, as providers demand."""
    messages = request["messages"]
    calls = [call["id"] for message in messages for call in message.get("tool_calls") or ()]
    return calls == [message["tool_call_id"] for message in messages if message["role"] == "tool"]


@every_framework
async def test_by_default_it_only_reports_what_it_would_have_done(framework, model, client):
    teach(client)
    misdirect(model)
    await framework(model, SHOP, watch=watching(client, None), bare=["triage"]).say(REFUND)

    assert model.speakers == ["triage", "sales", "triage", "refunds"]
    [wrong] = decisions(client, agent="sales")
    assert (wrong.recommended, wrong.triage.without_call) == ("refunds", "refunds")


@streamed_too
async def test_a_wrong_handoff_is_corrected(framework, model, client):
    teach(client)
    misdirect(model)
    await framework(model, SHOP, watch=watching(client, "correct"), bare=["triage"]).say(REFUND)

    assert model.speakers == ["triage", "refunds"]
    assert "transfer_to_sales" not in str(model.requests[-1]["messages"])
    assert calls_are_answered(model.requests[-1])
    [handoff] = decisions(client)
    assert (handoff.proposed, handoff.agent) == ("sales", "refunds")
    assert (handoff.reason, handoff.state) == ("learned_triage", "finished")


@streamed_too
async def test_a_skipped_call_leaves_the_history_that_the_call_would_have(framework, model, client):
    teach(client)
    model.replies["triage"] = [to("refunds")]
    called = await framework(model, SHOP, bare=["triage"]).say(REFUND)
    skipped = await framework(model, SHOP, watch=watching(client, "skip"), bare=["triage"]).say(
        REFUND
    )

    assert model.speakers == ["triage", "refunds", "refunds"]
    assert skipped == called
    assert calls_are_answered(model.requests[-1])
    roles = [[message["role"] for message in request["messages"]] for request in model.requests]
    assert roles[1] == roles[2]
    assert [(d.agent, d.reason, d.state) for d in decisions(client)] == [
        ("refunds", "learned_triage", "finished"),
    ]


@every_framework
@pytest.mark.parametrize(("skippable", "calls"), [(None, 1), (["triage"], 0)])
async def test_a_triage_with_another_tool_is_skipped_only_if_named(
    framework, skippable, calls, model, client
):
    teach(client)
    model.replies["triage"] = [to("refunds")]
    await framework(model, SHOP, watch=watching(client, "skip", skippable=skippable)).say(REFUND)

    assert model.speakers == ["triage"] * calls + ["refunds"]


@every_framework
async def test_an_unknown_request_is_left_to_the_triage(framework, model, client):
    teach(client)
    model.replies["triage"] = [to("sales")]
    await framework(model, SHOP, watch=watching(client, "skip"), bare=["triage"]).say("Zebra quiz")

    assert model.speakers == ["triage", "sales"]
    assert decisions(client)[-1].agent == "sales"


@every_framework
async def test_an_agent_that_the_triage_cannot_reach_is_never_chosen(framework, model, client):
    teach(client)
    routes = SHOP | {"triage": ["sales", "repairs"], "repairs": ["refunds"]}
    model.replies |= {"triage": [to("repairs")], "repairs": [to("refunds")]}
    await framework(model, routes, watch=watching(client, "skip"), bare=["triage"]).say(REFUND)

    assert model.speakers == ["triage", "repairs", "refunds"]


@every_framework
async def test_a_request_that_comes_back_is_not_sent_there_again(framework, model, client):
    teach(client)
    model.replies |= {"triage": [to("sales")], "refunds": [to("triage")]}
    await framework(model, SHOP, watch=watching(client, "skip"), bare=["triage"]).say(REFUND)

    assert model.speakers == ["refunds", "triage", "sales"]
    assert wrong_turns(client) == [("triage", "refunds", "sales")]


@every_framework
async def test_a_planner_that_gets_the_conversation_back_chooses_for_itself(
    framework, model, client
):
    teach(client)
    model.replies |= {"triage": [to("sales")], "refunds": [calling("pay"), to("triage")]}
    await framework(model, SHOP, watch=watching(client, "skip"), bare=["triage"]).say(REFUND)

    assert model.speakers == ["refunds", "refunds", "triage", "sales"]


@pytest.mark.parametrize("moves", [False, True], ids=["here", "in another process"])
async def test_a_reply_to_a_question_is_not_taken_for_a_request(moves, model, client):
    teach(client)
    model.replies |= {"triage": [to("refunds")], "refunds": ["Why do you return it?", "Refunded."]}
    desk = AgentsSDKFromTheTop(model, SHOP, watch=watching(client, "skip"), bare=["triage"])
    await desk.say(REFUND)
    if moves:
        await desk.move()
    await desk.say(PRICE)

    assert model.speakers == ["refunds", "triage", "refunds"]


@every_framework
@pytest.mark.parametrize("controls", [{"mode": "shadow"}, {"share": 0}], ids=str)
async def test_shadow_mode_and_the_control_group_keep_the_triage(
    framework, controls, model, client
):
    teach(client)
    client.put_namespace(**controls)
    misdirect(model)
    await framework(model, SHOP, watch=watching(client, "skip"), bare=["triage"]).say(REFUND)

    assert model.speakers == ["triage", "sales", "triage", "refunds"]
    assert wrong_turns(client) == [("triage", "sales", "refunds")]


@every_framework
async def test_with_the_sidecar_down_the_run_is_as_before(
    framework, model, own_sidecar, own_client
):
    own_sidecar.stop()
    misdirect(model)
    await framework(model, SHOP, watch=watching(own_client, "skip"), bare=["triage"]).say(REFUND)

    assert model.speakers == ["triage", "sales", "triage", "refunds"]
    own_sidecar.start()
    assert wrong_turns(own_client) == [("triage", "sales", "refunds")]


@pytest.mark.parametrize(
    "framework", [SWARM, AgentFramework, AgentsSDK, AutoGenSwarm, AutoGenPool, LangGraph]
)
async def test_a_pool_is_learned_and_chosen_as_one_specialist(framework, model, client):
    favour(client, "bo", ["ada"])
    routes = {"triage": ["sales", "ada"], "sales": ["triage"], "ada": ["triage"], "bo": ["triage"]}
    pool = {"client": client, "judge": lambda _: True, **CELL}
    model.replies |= {"triage": [to("sales"), to("ada")], "sales": [to("triage")]}
    await framework(model, routes, watch={"client": client}, pool=pool).say(REFUND)

    assert wrong_turns(client) == [("triage", "sales", "ada (pool)")]
    assert client.get_activity().triage.total.triage_wrong == 1

    teach(client, refunds="ada (pool)")
    model.requests.clear()
    desk = framework(model, routes, watch=watching(client, "skip"), pool=pool, bare=["triage"])
    await desk.say(REFUND)

    assert model.speakers == ["bo"]
    assert [(d.from_, d.agent) for d in decisions(client, session="chat")] == [
        ("triage", "ada (pool)"),
        ("triage", "bo"),
    ]
    until(lambda: client.get_activity().triage.total.saved == 1)  # it takes a refold


async def _autogen_selector(model, watch):
    team = [assistant(model, "sales"), assistant(model, "refunds")]
    chat = SelectorGroupChat(team, model_client(model, "selector"), max_turns=1)
    await cadmas.autogen.watch(chat, **watch).run(task=REFUND)


def _ag2_manager(model, watch):
    user = autogen.ConversableAgent("user", human_input_mode="NEVER")
    team = [user, conversable(model, "sales"), conversable(model, "refunds")]
    chat = cadmas.ag2.watch(autogen.GroupChat(team, max_round=2), **watch)
    config = conversable(model, "selector").llm_config
    return user, autogen.GroupChatManager(chat, llm_config=config, silent=True)


async def _ag2_selector(model, watch):
    user, manager = _ag2_manager(model, watch)
    await asyncio.to_thread(user.initiate_chat, manager, message=REFUND, silent=True)


async def _ag2_selector_async(model, watch):
    user, manager = _ag2_manager(model, watch)
    await user.a_initiate_chat(manager, message=REFUND, silent=True)


@pytest.mark.parametrize(
    ("run", "chooser"),
    [
        (_autogen_selector, "SelectorGroupChatManager"),
        (_ag2_selector, "chat_manager"),
        (_ag2_selector_async, "chat_manager"),
    ],
)
async def test_a_manager_that_picks_the_speaker_is_a_triage(run, chooser, model, client):
    teach(client, chooser)
    model.replies["selector"] = ["sales"]
    for level in ("skip", "correct", "report"):
        await run(model, watching(client, level, session=level))

    assert model.speakers == ["refunds", "selector", "refunds", "selector", "sales"]
    assert client.flush()
    described = {agent.name: agent.description for agent in client.list_agents()}
    assert described == {"sales": "I am sales", "refunds": "I am refunds"}


async def test_a_handoff_to_a_person_is_neither_made_nor_changed(model, client):
    teach(client, refunds="clerk")
    teach(client)

    async def run(*handoffs):
        people = [UserProxyAgent("clerk", input_func=lambda _: "Hello")]
        specialists = [assistant(model, name) for name in ("sales", "repairs", "refunds")]
        triage = assistant(model, "triage", handoffs=["clerk", "sales", *handoffs])
        done = HandoffTermination("clerk") | TextMessageTermination("repairs")
        team = SwarmTeam([triage, *people, *specialists], termination_condition=done)
        level = "correct" if "refunds" in handoffs else "skip"
        result = await cadmas.autogen.watch(team, **watching(client, level)).run(task=REFUND)
        return [message.target for message in result.messages if hasattr(message, "target")]

    model.replies["triage"] = [to("repairs"), to("clerk")]
    assert await run("repairs") == ["repairs"]
    assert await run("refunds") == ["clerk"]
    assert all("clerk" not in (decision.specialists or ()) for decision in decisions(client))


class Order(BaseModel):
    number: int


@agents.input_guardrail
def polite(*_):
    return agents.GuardrailFunctionOutput(None, tripwire_triggered=False)


@pytest.mark.parametrize(
    ("change", "speakers"),
    [
        ({}, ["refunds"]),
        ({"input_guardrails": [polite]}, ["triage", "refunds"]),
        ({"run": {"auto_previous_response_id": True}}, ["triage", "refunds"]),
        ({"handoff": {"is_enabled": lambda *_: False}}, ["triage", "sales"]),
        ({"handoff": {"input_type": Order, "on_handoff": lambda _, __: None}}, ["triage", "sales"]),
    ],
    ids=["plain", "guardrail", "stored history", "disabled", "takes arguments"],
)
async def test_the_agents_sdk_says_what_may_be_skipped_and_chosen(change, speakers, model, client):
    teach(client)
    model.replies["triage"] = [to("sales")]
    called = []
    how = {"on_handoff": lambda _: called.append("refunds"), **change.get("handoff", {})}
    refunds = sdk_agent(model, "refunds", handoff_description="Gives money back")
    handoffs = [sdk_agent(model, "sales"), agents.handoff(refunds, **how)]
    guardrails = change.get("input_guardrails", [])
    triage = sdk_agent(model, "triage", handoffs=handoffs, input_guardrails=guardrails)
    cadmas.agents.watch(**watching(client, "skip"))
    await agents.Runner.run(triage, REFUND, **change.get("run", {}))

    assert model.speakers == speakers
    assert called == [name for name in speakers if name == "refunds"]
    if "handoff" not in change:
        assert client.flush()
        assert client.get_agent("refunds").description == "Gives money back"


@needs_swarm
async def test_a_swarm_function_that_takes_arguments_is_left_to_the_model(model, client):
    teach(client)
    model.replies["triage"] = [to("sales")]
    desk = OpenAISwarm(model, SHOP, watch=watching(client, "skip"), bare=["triage"])
    refunds = desk.agents["refunds"]

    def transfer_to_refunds(order):
        """Gives money back"""
        return refunds

    desk.agents["triage"].functions[1] = transfer_to_refunds
    await desk.say(REFUND)

    assert model.speakers == ["triage", "sales"]
    assert client.flush()
    assert client.get_agent("refunds").description == "Gives money back"


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"triage": True}, "triage must be"),
        ({"triage": "skip", "skippable": "triage"}, "a list of names"),
        ({"skippable": ["triage"]}, "no effect"),
    ],
)
def test_a_wrong_level_is_refused_at_set_up(options, error):
    with pytest.raises((TypeError, ValueError), match=error):
        cadmas.agents.watch(**options)
