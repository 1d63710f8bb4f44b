"""What is particular to LangGraph: its kinds of graphs, its streams and its pools."""

import operator
import threading
from typing import Annotated, Literal, TypedDict

import pytest
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command, RetryPolicy, Send
from langgraph_supervisor import create_supervisor
from pydantic import BaseModel

from cadmas import Run
from cadmas.langgraph import ModelPool, Pool, watch
from desks import REFUNDS, SHOP, decisions, pay, to, verdicts, wrong_turns
from desks_langgraph import agent, chat_model, said, swarm, user, worth_two_attempts
from programs import CELL
from reported import steps_of, story, texts
from scripted import calling
from sidecar import PATIENCE, favour, outcomes

pytestmark = pytest.mark.filterwarnings("ignore:create_react_agent has been moved")


def supervised(model, *workers, **settings):
    return create_supervisor(list(workers), model=chat_model(model.url, "supervisor"), **settings)


def shop(model, **settings):
    workers = agent(model, "sales", tools=[pay]), agent(model, "refunds", tools=[pay])
    return supervised(model, *workers, **settings).compile()


def alone(node, schema=MessagesState, **settings):
    builder = StateGraph(schema).add_node("solver", node, **settings)
    return builder.add_edge(START, "solver").add_edge("solver", END).compile()


def pool_of(model, **options):
    return Pool("solver", [agent(model, n, tools=[pay]) for n in ("ada", "bo")], **CELL, **options)


@pytest.mark.parametrize("settings", [{}, {"add_handoff_messages": False}])
@pytest.mark.parametrize("works", [False, True])
def test_a_supervisors_wrong_worker_is_a_wrong_turn_and_a_step_is_none(
    settings, works, model, client
):
    model.replies["supervisor"] = [to("sales"), to("refunds"), "You have your money back."]
    model.replies["sales"] = [calling("pay"), "It cost $5."] if works else ["I only sell bees."]
    model.replies["refunds"] = [calling("pay"), "Refunded."]
    watch(shop(model, **settings), client=client).invoke(user("I want a refund"))

    assert wrong_turns(client) == [("supervisor", "sales", "refunds")] * (not works)
    path = decisions(client)
    assert [d.agent for d in path] == ["sales", "supervisor", "refunds", "supervisor"]
    assert sum(step.tokens or 0 for step in steps_of(client)) == 25 * len(model.requests)
    assert path[0].specialists == ["refunds", "sales"]


def test_a_supervisor_routes_its_worker_and_finds_it_by_the_pools_name(model, client):
    favour(client, "bo", ["ada"])
    model.replies["supervisor"] = [to("solver"), "Done."]
    graph = supervised(model, pool_of(model, client=client, judge=lambda _: True)).compile()
    messages = graph.invoke(user("Do it"))["messages"]

    [answer] = [message for message in messages if message.content == "bo did it"]
    assert (answer.name, answer.response_metadata["cadmas_agent"]) == ("solver", "bo")
    assert verdicts(client) == [("bo", 1)]
    assert decisions(client)[0].from_ == "supervisor"


class Ticket(BaseModel):
    question: str
    desk: str = ""
    answer: str = ""


def test_a_graph_without_messages_is_watched_through_its_conditional_edges(model, client):
    def asking(name, field):
        return lambda state: {field: chat_model(model.url, name).invoke(state.question).content}

    builder = StateGraph(Ticket).add_node("tidy", lambda state: {})
    builder.add_node("triage", asking("triage", "desk"))
    builder.add_edge(START, "tidy").add_edge("tidy", "triage")
    builder.add_conditional_edges("triage", lambda state: state.desk, ["sales", "refunds"])
    for name in ("sales", "refunds"):
        builder.add_node(name, asking(name, "answer"))
        builder.add_conditional_edges(name, lambda s: "triage" if "Sorry" in s.answer else END)
    model.replies |= {"triage": ["sales", "refunds"], "sales": ["Sorry, not my area."]}
    watch(builder.compile(), client=client).invoke({"question": "I want a refund"})

    assert wrong_turns(client) == [("triage", "sales", "refunds")]
    assert [d.agent for d in decisions(client)] == ["sales", "triage", "refunds"]
    assert {d.text for d in decisions(client)} == {"I want a refund"}


def test_a_worker_that_signs_a_human_message_is_not_the_user(model, client):
    worker = agent(model, "ada")

    def ada(state) -> Command[Literal["lead"]]:
        answer = HumanMessage(worker.invoke(state)["messages"][-1].content, name="ada")
        return Command(goto="lead", update={"messages": [answer]})

    def lead(state) -> Command[Literal["ada", "__end__"]]:
        return Command(goto=chat_model(model.url, "lead").invoke(state["messages"]).content)

    model.replies["lead"] = ["ada", END]
    graph = StateGraph(MessagesState).add_node(ada).add_node(lead).add_edge(START, "lead")
    watch(graph.compile(), client=client).invoke(user("Do it"))

    assert (texts(client), story(client)[:2]) == (["Do it"], ["lead>ada", "ada>lead"])
    assert wrong_turns(client) == []


def test_one_agent_is_watched_under_its_own_name_and_in_its_copies(model, client):
    model.replies["ada"] = [calling("pay"), "Refunded."]
    watched = watch(agent(model, "ada", tools=[pay]), client=client)
    watched.with_config(tags=["copy"]).invoke(user("Refund me"))

    [job] = decisions(client)
    assert (job.agent, job.tokens, job.state) == ("ada", 50, "finished")


@pytest.mark.parametrize("kind", ["swarm", "supervisor"])
async def test_watch_changes_no_stream_event_or_drawing(kind, model, client):
    async def seen(wrap):
        graph = wrap(swarm(model, SHOP, [pay]).compile() if kind == "swarm" else shop(model))

        def script():
            model.replies |= {"triage": [to("refunds")], "supervisor": [to("refunds"), "Done."]}
            model.replies["refunds"] = [calling("pay"), "Refunded."]

        script()
        events = [(e["event"], e["name"]) async for e in graph.astream_events(user("Refund me"))]
        script()
        chunks = graph.stream(user("Refund me"), stream_mode="messages", subgraphs=True)
        tokens = said(message for _, (message, _) in chunks)
        return events, tokens, graph.get_graph(xray=True).draw_mermaid()

    bare = await seen(lambda graph: graph)
    assert await seen(lambda graph: watch(graph, client=client)) == bare
    assert [d.agent for d in decisions(client)].count("refunds") == 2


def test_a_stream_that_is_left_early_blames_nobody(model, client):
    model.replies["triage"] = [to("sales")]
    chunks = watch(swarm(model, SHOP).compile(), client=client).stream(user("Sell me bees"))
    next(chunks)
    chunks.close()

    assert (story(client), outcomes(client)) == (["triage>sales"], [])


def test_a_node_that_the_graph_runs_again_is_one_job(model, client):
    model.replies["ada"] = [503, "Done."]
    again = RetryPolicy(initial_interval=0, jitter=False, retry_on=Exception)
    watch(alone(agent(model, "ada"), retry_policy=again), client=client).invoke(user("Do it"))

    assert [(d.state, d.outcomes) for d in decisions(client)] == [("finished", [])]


def test_a_swarm_draws_a_pools_handoffs(model, client):
    graph = swarm(model, REFUNDS, pool={"client": client}).compile()

    assert ("ada", "triage") in {(edge.source, edge.target) for edge in graph.get_graph().edges}


class Jokes(TypedDict):
    subjects: list[str]
    jokes: Annotated[list[str], operator.add]


@pytest.mark.parametrize("run", ["invoke", "ainvoke"])
async def test_each_parallel_task_of_a_pool_is_a_job(run, client):
    favour(client, "bo", ["ada"])
    together = threading.Barrier(3, timeout=PATIENCE)

    def ada(state):
        together.wait()
        return {"jokes": [f"ada on {state['subject']}"]}

    def bo(state, config):
        together.wait()
        return {"jokes": [f"{config['metadata']['cadmas_agent']} on {state['subject']}"]}

    judge = lambda work: work.answer == f"{work.agent} on {work.task}"  # noqa: E731
    builder = StateGraph(Jokes).add_node(
        Pool("joker", [ada, bo], client=client, judge=judge, **CELL)
    )
    builder.add_conditional_edges(
        START, lambda state: [Send("joker", {"subject": each}) for each in state["subjects"]]
    )
    graph, given = builder.compile(), {"subjects": ["bees", "hats", "owls"]}
    state = graph.invoke(given) if run == "invoke" else await graph.ainvoke(given)

    assert state["jokes"] == ["bo on bees", "bo on hats", "bo on owls"]
    assert verdicts(client) == [("bo", 1)] * 3


def test_a_pool_outside_a_graph_keeps_its_job_through_a_question(model, client):
    favour(client, "bo", ["ada"])
    model.replies["bo"] = ["Which order is it?", "Refunded."]
    pool = pool_of(model, client=client, judge=lambda work: work.task == "Refund me")
    history = pool.invoke(user("Refund me"))["messages"]
    pool.invoke({"messages": [*history, ("user", "Order 7")]})

    assert (len(decisions(client)), verdicts(client)) == (1, [("bo", 1)])


def test_no_peer_stands_in_for_a_member_that_has_acted(model, client):
    favour(client, "bo", ["ada"])
    model.replies["bo"] = [calling("pay"), 503]
    with pytest.raises(Exception, match="503"), Run():
        alone(pool_of(model, client=client)).invoke(user("Refund me"))

    assert (model.speakers, outcomes(client)) == (["bo", "bo"], [("bo", "unavailable")])


def test_a_failed_attempt_leaves_nothing_in_a_state_that_it_changed_in_place(client):
    def member(name):
        def node(state):
            state["messages"].append(AIMessage(name))
            return state

        return node

    options = {"judge": lambda work: work.answer == "ada", "repeat_actions": True}
    options |= worth_two_attempts(client)
    pool = Pool("solver", {n: member(n) for n in ("ada", "bo")}, **CELL, **options)

    assert [m.content for m in alone(pool).invoke(user("Go"))["messages"]] == ["Go", "ada"]


@pytest.mark.parametrize(
    "entry", [7, {"note": "seen"}, {"role": "tool", "content": "no id"}], ids=str
)
def test_a_pool_works_on_a_list_of_messages_that_holds_something_else(entry, client):
    class State(TypedDict):
        messages: list
        answer: str

    members = {name: lambda _: {"answer": "Done."} for name in ("ada", "bo")}
    graph = alone(Pool("solver", members, client=client, judge=lambda _: True), State)

    assert graph.invoke({"messages": [entry, HumanMessage("Go")]})["answer"] == "Done."
    assert [decision.text for decision in decisions(client)] == ["Go"]


def test_the_stream_holds_neither_a_failed_attempt_nor_the_judges_words(model, client):
    def member(name):
        return lambda state: {"messages": [chat_model(model.url, name).invoke(state["messages"])]}

    def judge(work):
        return chat_model(model.url, "judge").invoke(work.answer).content == "right"

    model.replies["judge"] = ["wrong", "right"]
    options = worth_two_attempts(client) | {"judge": judge, "repeat_actions": True}
    graph = alone(Pool("solver", {n: member(n) for n in ("ada", "bo")}, **CELL, **options))
    chunks = graph.stream(user("Go"), stream_mode="messages")

    assert "".join(chunk.content for chunk, _ in chunks) == "ada did it"
    assert [(d.agent, d.tokens) for d in decisions(client)] == [("bo", 25), ("ada", 25)]


def test_a_pool_of_models_heeds_their_profiles_and_reads_an_answer_in_a_tool_call(model, client):
    favour(client, "bo", ["ada"])
    models = [
        chat_model(model.url, "ada"),
        chat_model(model.url, "bo", profile={"tool_calling": False}),
    ]
    pool = ModelPool(models, client=client, judge=lambda work: "Why" in work.answer, **CELL)
    model.replies["ada"] = [calling("Ticket", arguments='{"question": "Why?"}')]
    helper = agent(model, "helper", middleware=[pool], response_format=ToolStrategy(Ticket))

    assert helper.invoke(user("File it"))["structured_response"] == Ticket(question="Why?")
    assert verdicts(client) == [("ada", 1)]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda _: watch(StateGraph(MessagesState)), "what StateGraph.compile returns"),
        (lambda model: watch(agent(model, "ada"), judge=bool), "unknown option 'judge'"),
        (lambda _: Pool("solver", ["ada", "bo"]), "compiled graphs, runnables or functions"),
        (lambda _: Pool("solver", [lambda state: state]), "members need names"),
        (lambda _: Pool("solver", [alone(lambda state: state)]), "members need names"),
        (lambda model: Pool("solver", [agent(model, "ada")] * 2), "with different names"),
        (lambda _: ModelPool({"ada": print}), "must be chat models or names"),
        (lambda _: Pool("solver", [pay], judge=bool, attempts=2), "pass repeat_actions=True"),
    ],
)
def test_a_mistake_is_refused_at_set_up(mistake, message, model):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake(model)
