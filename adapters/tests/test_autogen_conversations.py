"""Conversations in the shapes of AutoGen's tutorials, and what goes wrong in them."""

import pytest
from autogen_agentchat.agents import BaseChatAgent, CodeExecutorAgent, UserProxyAgent
from autogen_agentchat.conditions import HandoffTermination, TextMentionTermination
from autogen_agentchat.messages import HandoffMessage, TextMessage
from autogen_agentchat.teams import (
    DiGraphBuilder,
    GraphFlow,
    RoundRobinGroupChat,
    SelectorGroupChat,
    Swarm,
)
from autogen_core import SingleThreadedAgentRuntime
from autogen_ext.code_executors.local import LocalCommandLineCodeExecutor

from cadmas.autogen import Pool, Run, route_handoffs, selector, watch
from desks import decisions, pay, to, verdicts
from programs import CELL, assistant, model_client
from reported import findings, steps_of, story
from scripted import calling
from sidecar import favour, outcomes
from strict_provider import Provider, Rules
from test_triage import REFUND, teach, watching


def pair(model, **settings):
    return [assistant(model, "ada", **settings), assistant(model, "bo", **settings)]


def selecting(model, team, select=None, **settings):
    llm = model_client(model, "selector")
    return SelectorGroupChat(team, llm, selector_func=select, **settings)


@pytest.mark.parametrize("scored_by", ["judge", "report"])
@pytest.mark.parametrize("user", ["the program", "a proxy"])
async def test_a_refunder_that_turns_to_the_user_keeps_the_job(scored_by, user, model, client):
    def reference(_=None):
        assert client.flush()
        client.reset(all_agents=True)
        favour(client, "ada", ["bo"], each=8)
        return "507811"

    favour(client, "bo", ["ada"], each=8)
    model.replies["travel"] = [to("refunder"), "All done. TERMINATE"]
    # No question mark: only the handoff to the user shows that this is not the result.
    model.replies["bo"] = ["Your reference first.", to("user"), calling("pay"), "Refunded."]
    model.replies["bo"].append(to("travel"))
    judge = {"judge": lambda work: work.answer == "Refunded."} if scored_by == "judge" else {}
    members = pair(model, handoffs=["travel", "user"], tools=[pay])
    team = [
        assistant(model, "travel", handoffs=["refunder", "user"]),
        Pool("refunder", members, client=client, **judge, **CELL),
    ]
    done = TextMentionTermination("TERMINATE")
    with Run() as run:
        if user == "a proxy":
            proxy = UserProxyAgent("user", input_func=reference)
            await Swarm([*team, proxy], termination_condition=done).run(task="Refund my flight")
        else:
            swarm = Swarm(team, termination_condition=HandoffTermination("user") | done)
            await swarm.run(task="Refund my flight")
            reply = HandoffMessage(source="user", target="refunder", content=reference())
            await swarm.run(task=reply)
    run.report(success=True)

    assert "ada" not in model.speakers
    assert outcomes(client) == [("bo", 1)]


def research_team(model, client, **options):
    searchers = pair(model, tools=[pay])
    select = selector(searchers, after="planner", client=client, **options, **CELL)
    team = [assistant(model, "planner"), *searchers, assistant(model, "analyst")]
    return selecting(model, team, select, termination_condition=TextMentionTermination("TERMINATE"))


@pytest.mark.parametrize("watched", [False, True])
async def test_after_leaves_the_analyst_its_steps(watched, model, client, warnings_logged):
    favour(client, "bo", ["ada"])
    model.replies["selector"] = ["planner", "ada", "planner", "analyst", "planner"]
    model.replies["planner"] = ["Find the points.", "What is the change?", "85%. TERMINATE"]
    model.replies["bo"] = [calling("pay")]
    team = research_team(model, client, judge=lambda work: work.answer == "paid")
    await (watch(team, client=client) if watched else team).run(task="Who scored most?")

    spoke = [name for name in model.speakers if name != "selector"]
    assert spoke == ["planner", "bo", "planner", "analyst", "planner"]
    assert outcomes(client) == [("bo", 1)]
    assert warnings_logged() == []


@pytest.mark.parametrize("watched", [False, True])
async def test_a_runs_success_skips_the_searcher_whose_peer_rescued_it(
    watched, model, client, warnings_logged
):
    def rescue(_):
        client.patch_agent("ada", disabled=True)
        return "Look for the points of 2006."

    favour(client, "ada", ["bo"])
    model.replies["selector"] = ["planner", "ada", "planner", "ada", "planner"]
    model.replies["planner"] = ["Find the points.", rescue, "1397. TERMINATE"]
    model.replies |= {"ada": ["I cannot help with that."], "bo": [calling("pay")]}
    team = research_team(model, client)
    with Run("chat-1") as run:
        await (watch(team, client=client) if watched else team).run(task="Who scored most?")
    run.report(success=True)

    assert [o for o in outcomes(client) if o[0] in ("ada", "bo")] == [
        ("ada", "cancelled"),
        ("bo", 1),
    ]
    assert warnings_logged() == []


@pytest.mark.parametrize("routing", ["pool", "after", "existing"])
async def test_an_agent_goes_on_from_its_raw_tool_output(routing, model, client):
    favour(client, "ada", ["bo"])
    model.replies["ada"] = [calling("pay"), "Refunded"]
    members = pair(model, tools=[pay])
    options = {"client": client, "judge": lambda work: work.answer == "Refunded", **CELL}
    if routing == "pool":
        team = RoundRobinGroupChat([Pool("refunds", members, **options)], max_turns=2)
    else:
        cue = {"after": "user"} if routing == "after" else {"existing": lambda _: "bo"}
        team = selecting(model, members, selector(members, **cue, **options), max_turns=2)
    await team.run(task="Refund me")

    assert [name for name in model.speakers if name != "selector"] == ["ada", "ada"]
    assert outcomes(client) == [("ada", 1)]


@pytest.mark.filterwarnings("ignore::UserWarning")
async def test_code_that_has_run_is_not_run_again_by_a_stand_in(model, client, tmp_path):
    code = "```python\nopen('ledger', 'a').write('paid\\n')\n```"
    model.replies |= {"ada": [code, 503], "bo": [code, 503]}
    executor = LocalCommandLineCodeExecutor(work_dir=tmp_path)
    members = [
        CodeExecutorAgent(n, executor, model_client=model_client(model, n)) for n in ("ada", "bo")
    ]
    with pytest.raises(Exception, match="503"):
        await Pool("coder", members, client=client).run(task="Pay")

    assert (tmp_path / "ledger").read_text() == "paid\n"


async def test_nobody_stands_in_for_an_agent_that_may_have_acted_unseen(model, client):
    class Silent(BaseChatAgent):
        produced_message_types = (TextMessage,)

        async def on_messages(self, messages, cancellation_token):
            raise ConnectionError("after paying")

        async def on_reset(self, cancellation_token):
            pass

    favour(client, "ada", ["bo"])
    pool = Pool("refunds", [Silent("ada", "Pays"), assistant(model, "bo")], client=client, **CELL)
    with pytest.raises(ConnectionError):
        await pool.run(task="Pay")

    assert model.speakers == []


@pytest.mark.parametrize(
    "error",
    [
        (400, {"message": "Your credit balance is too low", "type": "invalid_request_error"}),
        (404, {"message": "It does not exist", "code": "model_not_found"}),
        (200, {"message": "Try again later", "type": "overloaded_error"}),
    ],
    ids=["no credit", "no such model", "an overload inside a stream"],
)
async def test_an_outage_that_the_status_hides_gets_a_stand_in(error, model, client):
    favour(client, "ada", ["bo"])
    model.replies["ada"] = [{"status": error[0], "error": error[1]}]
    members = pair(model, model_client_stream=True)
    await Pool("coder", members, client=client, judge=lambda _: True, **CELL).run(task="Go")

    assert outcomes(client) == [("ada", "unavailable"), ("bo", 1)]


@pytest.mark.parametrize(
    "routing",
    [
        lambda teams: Pool("teams", teams),
        lambda teams: selector(teams, after="user"),
        lambda teams: route_handoffs([], teams),
    ],
)
def test_a_team_is_refused_as_a_member(routing, model):
    teams = [RoundRobinGroupChat([agent], name=f"{agent.name}_team") for agent in pair(model)]
    with pytest.raises(TypeError, match="wrap it in a SocietyOfMindAgent"):
        routing(teams)


def test_a_dump_says_that_it_leaves_routing_out(model, client):
    members = pair(model)
    team = selecting(model, members, selector(members, after="user", client=client))
    with pytest.warns(UserWarning, match="holds neither routing nor watch"):
        team.dump_component()


@pytest.mark.parametrize("taught", [False, True])
async def test_a_selectors_wrong_choice_is_possible_until_triage_knows_better(
    taught, model, client
):
    manager = "SelectorGroupChatManager"
    if taught:
        teach(client, manager)
    model.replies |= {"selector": ["sales", "refunds"], "refunds": [calling("pay"), "Refunded."]}
    team = [
        assistant(model, n, tools=[pay], reflect_on_tool_use=True) for n in ("sales", "refunds")
    ]
    await watch(selecting(model, team, max_turns=2), client=client).run(task=REFUND)

    assert findings(client) == [(manager, "sales", "refunds", *["?"] * (not taught))]


async def test_a_planner_that_speaks_between_the_workers_is_no_wrong_turn(model, client):
    model.replies["selector"] = ["planner", "sales", "planner", "refunds", "planner"]
    model.replies |= {"sales": [calling("pay")], "refunds": [calling("pay")]}
    team = [assistant(model, name, tools=[pay]) for name in ("planner", "sales", "refunds")]
    await watch(selecting(model, team, max_turns=5), client=client).run(task="Exchange it")

    assert [step.to for step in steps_of(client) if step.to] == model.speakers[1::2]
    assert findings(client) == []


async def test_a_fixed_order_has_no_wrong_turns(model, client):
    model.replies["bo"] = ["Sorry, I cannot help."]
    await watch(RoundRobinGroupChat(pair(model), max_turns=3), client=client).run(task="Go")

    assert (story(client), outcomes(client)) == (["ada reply", "bo reply", "ada reply"], [])


async def test_a_graphs_parallel_branches_each_have_their_own_cost(model, client):
    writer, ada, bo = assistant(model, "writer"), *pair(model)
    graph = DiGraphBuilder().add_node(writer).add_node(ada).add_node(bo)
    graph.add_edge(writer, ada).add_edge(writer, bo)
    with Run() as run:
        await watch(GraphFlow([writer, ada, bo], graph.build()), client=client).run(task="Go")
    run.report(success=True)

    assert {d.agent: d.tokens for d in decisions(client)} == {"writer": 25, "ada": 25, "bo": 25}
    assert sorted(verdicts(client)) == [("ada", 1), ("bo", 1), ("writer", 1)]


async def test_a_team_inside_a_team_on_the_programs_own_runtime_is_watched(model, client):
    runtime = SingleThreadedAgentRuntime()
    runtime.start()
    inner = RoundRobinGroupChat([assistant(model, "ada")], name="inner", max_turns=1)
    outer = RoundRobinGroupChat([inner, assistant(model, "bo")], max_turns=2, runtime=runtime)
    await watch(outer, client=client).run(task="Go")
    await runtime.stop()

    assert story(client) == ["inner calls ada", "ada reply", "inner reply", "bo reply"]
    assert [step.tokens for step in steps_of(client)[1:]] == [None, 25, None, 25]


@pytest.mark.parametrize("words", [None, " ", "<think>I need the number.</think>"])
@pytest.mark.parametrize("tools", [[], [pay]], ids=["no tools", "tools"])
async def test_a_wordless_turn_to_the_user_is_not_judged(words, tools, model, client):
    favour(client, "bo", ["ada"])
    model.replies["bo"] = [to("user", words), *[calling("pay")] * len(tools), "Refunded."]
    judge = lambda work: work.answer == "Refunded."  # noqa: E731
    pool = Pool(
        "desk", pair(model, handoffs=["user"], tools=tools), client=client, judge=judge, **CELL
    )
    done = HandoffTermination("user") | TextMentionTermination("Refunded")
    team = Swarm([pool], termination_condition=done)
    await team.run(task="Refund my flight")
    await team.run(task=HandoffMessage(source="user", target="desk", content="507811"))

    assert outcomes(client) == [("bo", 1)]


async def test_a_triage_whose_provider_refuses_the_written_call_chooses_without_it(client):
    def unknown_call(request):
        return any("tool_calls" in m for m in request["messages"]) and (400, "Unknown call")

    teach(client)
    with Provider(triage=Rules(fault=unknown_call)) as provider:
        provider.scripts["refunds"] = lambda *_: calling("transfer_to_triage")
        provider.scripts["triage"] = lambda *_: calling("transfer_to_sales")
        triage = assistant(provider, "triage", handoffs=["sales", "refunds"])
        others = [assistant(provider, "sales"), assistant(provider, "refunds", handoffs=["triage"])]
        team = Swarm([triage, *others], termination_condition=TextMentionTermination("Done"))
        watch(team, **watching(client, "skip"))
        for _ in range(2):
            await team.run(task=REFUND)
            await team.reset()

    assert provider.refusers == ["triage"]
    assert provider.speakers[:4] == ["refunds", "triage", "sales", "triage"]
