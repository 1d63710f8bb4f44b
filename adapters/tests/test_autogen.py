import json
import random

import pytest
from autogen_agentchat.agents import UserProxyAgent
from autogen_agentchat.conditions import (
    HandoffTermination,
    SourceMatchTermination,
    TextMessageTermination,
)
from autogen_agentchat.messages import (
    HandoffMessage,
    ModelClientStreamingChunkEvent,
    TextMessage,
    ToolCallRequestEvent,
)
from autogen_agentchat.teams import (
    DiGraphBuilder,
    GraphFlow,
    RoundRobinGroupChat,
    SelectorGroupChat,
    Swarm,
)
from autogen_core import FunctionCall

from cadmas.autogen import Pool, Run, route_handoffs, selector
from programs import CELL, assistant, model_client
from scripted import calling, correct, kind, solution, tasks
from sidecar import counts, favour, outcomes


def pay() -> str:
    return "paid"


def pair(model, **settings):
    return [assistant(model, "ada", **settings), assistant(model, "bo", **settings)]


def heard(request):
    return [message["content"] for message in request["messages"][1:]]


async def test_routing_beats_a_fixed_choice_without_the_selector_model(model, client):
    def answer(task, subject):
        luck = random.Random(task + subject).random()
        return solution(task) if luck < (0.85 if kind(task) == subject else 0.25) else "no"

    subjects = {"ada": "code", "bo": "math"}
    for name in subjects:
        model.replies[name] = [lambda r: answer(r["messages"][-1]["content"], subjects[r["model"]])]
    fixed = [sum(correct(t, answer(t, each)) for t in tasks(200)) for each in subjects.values()]
    members, llm = pair(model), model_client(model, "selector")
    select = selector(
        members, after="user", client=client, judge=lambda w: correct(w.task, w.answer)
    )
    team = SelectorGroupChat(members, llm, selector_func=select, max_turns=1)
    routed = 0
    for task in tasks(200):
        routed += correct(task, (await team.run(task=task)).messages[-1].content)
        await team.reset()

    print(f"of 200 tasks: routed {routed}, always ada {fixed[0]}, always bo {fixed[1]}")
    assert routed > max(fixed) + 20
    assert "selector" not in model.speakers
    assert sum(counts(client).values()) == 200


async def test_a_refund_never_goes_to_the_favoured_sales_agent(model, client):
    favour(client, "sales", [], each=500)
    favour(client, "bo", ["ada"], each=5)

    async def speakers(department):
        model.requests.clear()
        model.replies["triage"] = [calling(f"transfer_to_{department}")]
        triage = assistant(model, "triage", handoffs=["ada", "sales"])
        refunds, sales = pair(model), assistant(model, "sales")
        team = route_handoffs([triage, *refunds, sales], refunds, client=client, **CELL)
        await Swarm(team, max_turns=2).run(task="Help")
        return model.speakers

    assert await speakers("ada") in (["triage", "ada"], ["triage", "bo"])
    assert await speakers("sales") == ["triage", "sales"]
    assert [[c.agent for c in d.candidates] for d in client.list_decisions()] == [["bo", "ada"]]


@pytest.mark.parametrize("routing", ["after", "existing"])
async def test_a_human_still_approves_and_a_reviewer_still_follows(routing, model, client):
    favour(client, "bo", [], each=500)
    favour(client, "bo", ["ada"])
    coders, asked = pair(model), []
    human = UserProxyAgent("human", input_func=lambda _: "APPROVE")
    order = {"user": "planner", "planner": "human", "ada": "reviewer", "bo": "reviewer"}
    order |= {"human": "ada"} if routing == "existing" else {}
    select = selector(
        coders,
        existing=lambda thread: order.get(thread[-1].source),
        after=["human"] if routing == "after" else [],
        metadata=asked.append,
        client=client,
        **CELL,
    )
    team = [assistant(model, "planner"), human, *coders, assistant(model, "reviewer")]
    llm = model_client(model, "selector")
    result = await SelectorGroupChat(team, llm, selector_func=select, max_turns=4).run(task="Ship")

    said = [message.source for message in result.messages if isinstance(message, TextMessage)]
    assert said == ["user", "planner", "human", "bo", "reviewer"]
    assert asked == ["Ship\nplanner did it\nAPPROVE"]


@pytest.mark.parametrize(("choice", "expected"), [("ada", [("ada", 1)]), ("cy", [])])
async def test_in_shadow_mode_credit_follows_the_selector_model(choice, expected, model, client):
    favour(client, "bo", ["ada"])
    client.put_namespace(mode="shadow")
    model.replies["selector"] = [choice]
    members = pair(model)
    select = selector(members, after="user", client=client, **CELL)
    team = [*members, assistant(model, "cy")]
    llm = model_client(model, "selector")
    with Run() as run:
        await SelectorGroupChat(team, llm, selector_func=select, max_turns=1).run(task="Do it")
    run.report(success=True)

    assert model.speakers == ["selector", choice]
    assert outcomes(client) == expected


async def test_a_tool_call_is_left_to_the_framework(model, client):
    select = selector(pair(model), after="user", client=client)
    call = ToolCallRequestEvent(source="user", content=[FunctionCall("1", "{}", "pay")])

    assert await select([call]) is None
    assert client.list_decisions() == []


async def test_the_selector_does_not_repeat_a_speaker(model, client):
    favour(client, "bo", ["ada"])
    select = selector(pair(model), existing=lambda _: "ada", client=client, **CELL)

    assert await select([TextMessage(source="bo", content="A second opinion?")]) == "ada"


async def test_a_pool_streams_under_its_own_name_in_a_graph(model, client):
    favour(client, "bo", ["ada"])
    pool = Pool("coder", pair(model, model_client_stream=True), client=client, **CELL)
    reviewer = assistant(model, "reviewer")
    graph = DiGraphBuilder().add_node(pool).add_node(reviewer).add_edge(pool, reviewer).build()
    items = [item async for item in GraphFlow([pool, reviewer], graph).run_stream(task="Go")]

    chunks = [item for item in items if isinstance(item, ModelClientStreamingChunkEvent)]
    assert [(chunk.source, chunk.content) for chunk in chunks] == [("coder", "bo did it")]
    assert [(m.source, m.metadata.get("cadmas_agent")) for m in items[-1].messages] == [
        ("user", None),
        ("coder", "bo"),
        ("reviewer", None),
    ]


async def test_a_pool_tells_each_agent_what_it_missed_across_a_save(model, client):
    def team():
        pool = Pool("coder", pair(model), client=client)
        return RoundRobinGroupChat([pool], termination_condition=SourceMatchTermination(["coder"]))

    client.patch_agent("bo", disabled=True)
    first = team()
    await first.run(task="One")
    client.patch_agent("bo", disabled=None)
    client.patch_agent("ada", disabled=True)
    second = team()
    await second.load_state(json.loads(json.dumps(await first.save_state())))
    await second.run(task="Two")
    await second.reset()
    await second.run(task="Three")

    assert model.speakers == ["ada", "bo", "bo"]
    assert [heard(r) for r in model.requests[1:]] == [["One", "ada did it", "Two"], ["Three"]]


async def test_a_pool_loads_the_state_of_the_agent_that_it_replaced(model, client):
    favour(client, "bo", ["ada"])
    before = assistant(model, "coder")
    await before.run(task="One")
    pool = Pool("coder", pair(model), client=client, **CELL)
    await pool.load_state(await before.save_state())
    await pool.run(task="Two")

    assert heard(model.requests[-1]) == ["One", "coder did it", "Two"]


async def test_a_pool_raises_when_every_provider_is_down(model, client):
    model.replies |= {"ada": [503], "bo": [429]}
    with pytest.raises(Exception, match=r"429|503"):
        await Pool("coder", pair(model), client=client).run(task="Go")

    assert sorted(outcomes(client)) == [("ada", "unavailable"), ("bo", "unavailable")]
    assert not any(counts(client).values())


async def test_a_disabled_agent_never_stands_in(model, client):
    client.patch_agent("bo", disabled=True)
    model.replies["ada"] = [503]
    with pytest.raises(Exception, match="503"):
        await Pool("coder", pair(model), client=client).run(task="Go")

    assert model.speakers == ["ada"]


async def test_nobody_stands_in_once_a_tool_has_run(model, client):
    model.replies |= {name: [calling("pay"), 503] for name in ("ada", "bo")}
    pool = Pool("refunds", pair(model, tools=[pay], reflect_on_tool_use=True), client=client)
    with pytest.raises(Exception, match="503"):
        await pool.run(task="Refund me")

    assert len(set(model.speakers)) == 1


@pytest.mark.parametrize("routing", ["pool", "handoffs"])
async def test_in_a_swarm_a_tool_call_and_the_answer_are_one_turn(routing, model, client):
    async def judge(work):
        return work.answer == "Refunded"

    favour(client, "bo", ["ada"])
    model.replies["bo"] = [calling("pay"), "Refunded"]
    triage, members = assistant(model, "triage", handoffs=["ada"]), pair(model, tools=[pay])
    options = {"client": client, "judge": judge, "prices": {"ada": (0, 0), "bo": (1, 4)}, **CELL}
    if routing == "pool":
        team = [triage, Pool("ada", members, **options)]
    else:
        team = route_handoffs([triage], members, **options)
    await Swarm(team, max_turns=3).run(task="Refund me")

    assert model.speakers == ["triage", "bo", "bo"]
    assert outcomes(client) == [("bo", 1)]
    [decision] = client.list_decisions()
    assert decision.text == "Refund me"
    assert decision.outcomes[0].cost == pytest.approx(2 * (20 * 1 + 5 * 4) / 1e6)


async def test_a_swarm_can_have_two_pools(model, client):
    client.patch_agent("ada", disabled=True)
    client.patch_agent("cy", disabled=True)
    model.replies["bo"] = [calling("transfer_to_cy", content="```x```")]
    coders, reviewers = pair(model, handoffs=["cy"]), [assistant(model, n) for n in ("cy", "di")]
    team, asked = [assistant(model, "triage", handoffs=["ada"])], []
    for pool in (coders, reviewers):
        team = route_handoffs(team, pool, client=client, judge=bool, metadata=asked.append)
    await Swarm(team, max_turns=3).run(task="Ship")

    assert outcomes(client) == [("bo", 1), ("di", 1)]
    assert asked == ["Ship", "Ship\n```x```"]


async def test_handoffs_to_and_from_a_human_stay_as_they_are(model, client):
    favour(client, "bo", ["ada"])
    model.replies["triage"] = [calling("transfer_to_user")]
    triage = assistant(model, "triage", handoffs=["user"])
    team = Swarm(
        route_handoffs([triage], pair(model), client=client, **CELL),
        termination_condition=HandoffTermination("user") | TextMessageTermination("ada"),
    )
    await team.run(task="Help")
    await team.run(task=HandoffMessage(source="user", target="ada", content="Ada, please"))

    assert model.speakers == ["triage", "ada"]
    assert client.list_decisions() == []


@pytest.mark.parametrize(
    ("extra", "options", "message"),
    [
        ("human", {"after": "user"}, "stands for a human"),
        ("ada", {"after": "user"}, "different names"),
        ("cy", {}, "say when it is this pool's turn"),
        ("cy", {"after": "user", "jugde": "tests"}, "unknown option 'jugde'"),
    ],
)
def test_a_wrong_pool_is_refused_when_it_is_declared(extra, options, message, model, client):
    third = UserProxyAgent(extra) if extra == "human" else assistant(model, extra)
    with pytest.raises((ValueError, TypeError), match=message):
        selector([*pair(model), third], client=client, **options)
