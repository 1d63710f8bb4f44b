"""A job survives a checkpoint and an interrupt, which is no error."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from cadmas import _conversations, _model_call
from cadmas.langgraph import ModelPool, Pool, watch
from desks import SHOP, decisions, forget_everything, pay, to, verdicts, wrong_turns
from desks_langgraph import agent, chat_model, swarm, user, worth_two_attempts
from langgraph_refunds import APPROVE, THREAD, approve_in_this_process, payments, refunds
from programs import CELL
from reported import story, texts
from scripted import calling
from sidecar import favour, outcomes

either_process = pytest.mark.parametrize("elsewhere", [False, True])


def test_a_job_is_resumed_from_sqlite_by_another_process(model, sidecar, client, tmp_path):
    favour(client, "bo", ["ada"])
    model.replies["bo"] = [calling("pay"), "Refunded."]
    database = str(tmp_path / "checkpoints.db")
    with SqliteSaver.from_conn_string(database) as saver:
        assert refunds(model, saver, client=client).invoke(user("Refund me"), THREAD)[
            "__interrupt__"
        ]
    assert outcomes(client) == []
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        places = model.url, sidecar.url, client.namespace, database
        assert process.submit(approve_in_this_process, *places).result() == ["paid by bo"]

    [decision] = decisions(client)
    assert (verdicts(client), decision.tokens) == ([("bo", 1)], 50)


@either_process
async def test_the_member_that_was_interrupted_goes_on_with_the_sidecar_down(
    elsewhere, model, own_sidecar, own_client
):
    favour(own_client, "bo", ["ada"])
    model.replies["bo"] = [calling("pay"), "Refunded."]
    graph = refunds(model, InMemorySaver(), client=own_client)
    await graph.ainvoke(user("Refund me"), THREAD)
    [task] = (await graph.aget_state(THREAD, subgraphs=True)).tasks
    assert task.state.values["messages"][-1].tool_calls[0]["name"] == "pay"
    own_sidecar.stop()
    if elsewhere:
        forget_everything()

    assert payments(await graph.ainvoke(APPROVE, THREAD)) == ["paid by bo"]
    own_sidecar.start()
    assert outcomes(own_client) == [("bo", 1)] * (not elsewhere)


@either_process
@pytest.mark.parametrize("first", ["It is raining.", 503])
def test_a_later_attempt_or_a_stand_in_goes_on_from_its_own_checkpoint(
    elsewhere, first, model, client
):
    model.replies |= {"bo": [first], "ada": [calling("pay"), "Refunded."]}
    graph = refunds(model, InMemorySaver(), **worth_two_attempts(client))
    graph.invoke(user("Refund me"), THREAD)
    assert client.flush()
    if elsewhere:
        forget_everything()

    assert payments(graph.invoke(APPROVE, THREAD)) == ["paid by ada"]
    assert model.speakers == ["triage", "bo", "ada", "ada"]
    assert outcomes(client) == [("bo", "unavailable" if first == 503 else 0), ("ada", 1)]


@either_process
def test_an_interrupt_in_a_watched_agents_tool_is_one_job(elsewhere, model, client):
    def pay() -> str:
        """Pay the refund."""
        return interrupt("May I?")

    model.replies |= {"triage": [to("sales"), to("refunds")], "sales": [to("triage")]}
    model.replies["refunds"] = [calling("pay"), "Refunded."]
    graph = watch(swarm(model, SHOP, [pay]).compile(InMemorySaver()), client=client)
    graph.invoke(user("I want a refund"), THREAD)
    assert verdicts(client) == []
    if elsewhere:
        forget_everything()
    graph.invoke(Command(resume="yes"), THREAD)

    path = decisions(client)
    assert [d.agent for d in path] == ["sales", "triage", "refunds"]
    assert (path[-1].state, path[-1].tokens) == ("finished", 50)
    assert wrong_turns(client) == [("triage", "sales", "refunds")]


@either_process
def test_a_breakpoint_between_an_agent_and_its_tools_ends_no_job(elsewhere, model, client):
    model.replies["ada"] = [calling("pay", content="I have your order."), "Refunded."]
    stops = {"checkpointer": InMemorySaver(), "interrupt_before": ["tools"]}
    graph = watch(agent(model, "ada", tools=[pay], **stops), client=client)
    graph.invoke(user("Refund me"), THREAD)
    assert [decision.state for decision in decisions(client)] == ["open"]
    if elsewhere:
        forget_everything()
    graph.invoke(None, THREAD)

    assert [(d.state, d.tokens) for d in decisions(client)] == [("finished", 50)]


@either_process
def test_a_node_that_waits_for_the_user_is_no_agent(elsewhere, model, client):
    favour(client, "bo", ["ada"])
    model.replies["bo"] = ["Which order is it?", "Refunded."]
    judged = []
    options = {"client": client, "judge": lambda work: judged.append(work) or True, **CELL}
    pool = Pool("refunds", [agent(model, "ada"), agent(model, "bo")], **options)

    def human(_):
        return Command(goto="refunds", update=user(interrupt("Your turn")))

    builder = StateGraph(MessagesState).add_node(pool).add_node(human)
    builder.add_edge(START, "refunds").add_edge("refunds", "human")
    graph = watch(builder.compile(InMemorySaver()), client=client)
    graph.invoke(user("Refund me"), THREAD)
    assert client.flush()
    if elsewhere:
        forget_everything()
    graph.invoke(Command(resume="Order 7"), THREAD)

    [work], [decision] = judged, decisions(client, agent="bo")
    said = [message["content"] for message in work.transcript]
    assert said == ["Refund me", "Which order is it?", "Order 7", "Refunded."]
    assert (decision.tokens, texts(client)) == (50, ["Refund me", "Order 7"])
    assert story(client) == ["refunds reply"] * 2


@either_process
def test_a_pools_model_keeps_its_job_through_an_interrupt(elsewhere, model, client, monkeypatch):
    favour(client, "bo", ["ada"], each=8)
    model.replies["bo"] = [calling("pay"), "Refunded."]
    models = [chat_model(model.url, name) for name in ("ada", "bo")]
    pool = ModelPool(models, client=client, judge=lambda work: work.task == "Refund me", **CELL)
    middleware = [HumanInTheLoopMiddleware({"pay": True}), pool]
    helper = agent(
        model, "helper", tools=[pay], middleware=middleware, checkpointer=InMemorySaver()
    )
    watch(helper, client=client).invoke(user("Refund me"), THREAD)
    favour(client, "ada", ["bo"], each=30)
    if elsewhere:
        forget_everything()
        monkeypatch.setattr(_model_call, "_open", _conversations.Table())
    helper.invoke(APPROVE, THREAD)

    assert (model.speakers, verdicts(client)) == (["bo", "bo"], [("bo", 1)])
    jobs = [(d.agent, d.session, d.tokens) for d in decisions(client)]
    assert sorted(jobs) == [("bo", "chat-1", 50), ("helper", "chat-1", 50)]
