"""Learned triage in supervisors, in graphs written by hand, and beside middleware."""

from typing import Literal

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import before_model, wrap_model_call
from langchain.tools import ToolRuntime
from langchain_core.messages import ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, Send, interrupt
from langgraph_supervisor import create_supervisor
from langgraph_swarm import create_swarm

from cadmas import Run
from cadmas.langgraph import Pool, watch
from desks import decisions, pay, to, verdicts
from desks_langgraph import agent, chat_model, user
from reported import story
from scripted import calling
from test_triage import PRICE, REFUND, THINGS, calls_are_answered, teach, watching

pytestmark = pytest.mark.filterwarnings("ignore:create_react_agent has been moved")


class State(MessagesState):
    desk: str
    note: str


def specialists(model):
    return [agent(model, name, tools=[pay]) for name in ("sales", "refunds")]


def graph_of(model, triage, *others, destinations=("sales", "refunds")):
    builder = StateGraph(State).add_node("triage", triage, destinations=destinations)
    for node in (*specialists(model), *others):
        builder.add_node(node)
    return builder.add_edge(START, "triage").compile(InMemorySaver() if others else None)


def test_a_supervisor_learns_from_its_own_wrong_turns_and_keeps_the_last_word(model, client):
    def supervisor(request):
        said = str(request["messages"])
        if "Here you are." in said:
            return "That is all."
        return to("refunds" if "Sorry" in said else "sales")(request)

    def work(request):
        return "Here you are." if request["messages"][-1]["content"] == "paid" else calling("pay")

    model.replies["supervisor"], model.replies["refunds"] = [supervisor], [work]
    model.replies["sales"] = [lambda r: "Sorry, no." if "money" in str(r) else work(r)]
    team = create_supervisor(specialists(model), model=chat_model(model.url, "supervisor"))
    graph = watch(team.compile(), client=client)
    for thing in THINGS * 3:
        for text in (PRICE, REFUND):
            graph.invoke(user(text.replace("hive", thing)))
    assert client.flush()
    model.requests.clear()
    with Run("chat"):
        watch(graph, client=client, triage="skip").invoke(user(REFUND))

    assert model.speakers == ["refunds", "refunds", "supervisor"]
    assert all(map(calls_are_answered, model.requests))


def test_a_handoff_tool_of_the_programs_own_is_known_by_its_name(model, client):
    def transfer(target):
        def tool(runtime: ToolRuntime) -> Command:
            done = ToolMessage("Transferred.", tool_call_id=runtime.tool_call_id)
            update = {"messages": [runtime.state["messages"][-1], done], "desk": target}
            return Command(goto=target, update=update, graph=Command.PARENT)

        tool.__name__, tool.__doc__ = f"transfer_to_{target}", f"All about {target}"
        return tool

    triage = create_agent(chat_model(model.url, "triage"), [transfer("sales"), transfer("refunds")])

    def call_triage(state):
        return triage.invoke(state)

    graph = graph_of(model, call_triage, destinations=None)
    teach(client)
    model.replies["triage"] = [to("sales")]
    state = watch(graph, **watching(client, "correct")).invoke(user(REFUND))

    assert (model.speakers, state["desk"]) == (["triage", "refunds"], "refunds")
    assert client.flush()
    assert client.get_agent("refunds").description == "All about refunds"


@pytest.mark.parametrize(
    ("options", "update", "speakers", "desk"),
    [
        ({"triage": "skip"}, {}, ["triage", "refunds"], "refunds"),
        ({"triage": "skip", "skippable": ["triage"]}, {}, ["refunds"], None),
        ({"triage": "skip"}, {"note": "Offer the discount"}, ["triage", "sales"], "sales"),
    ],
    ids=["corrected", "skipped if named", "left if it says more than where to go"],
)
async def test_a_functions_command(options, update, speakers, desk, model, client):
    async def triage(state) -> Command[Literal["sales", "refunds"]]:
        choice = (await chat_model(model.url, "triage").ainvoke(state["messages"])).content
        return Command(goto=choice, update={"desk": choice, **update})

    teach(client)
    model.replies["triage"] = ["sales"]
    graph = watch(graph_of(model, triage), **watching(client, None) | options)
    state = await graph.ainvoke(user(REFUND))

    assert (model.speakers, state.get("desk")) == (speakers, desk)
    assert decisions(client)[-1].agent == speakers[-1]


@pytest.mark.parametrize("chooser", ["a rule", "a person"])
def test_a_choice_that_no_model_made_stands(chooser, model, client):
    def triage(state):
        if chooser == "a rule":
            return Command(goto="sales")
        return Command(goto=interrupt(chat_model(model.url, "triage").invoke("Advise").content))

    def unused(_):
        pass

    teach(client)
    graph = watch(graph_of(model, triage, unused), **watching(client, "correct"))
    model.replies["triage"], thread = ["refunds"], {"configurable": {"thread_id": "chat"}}
    if "__interrupt__" in graph.invoke(user(REFUND), thread):
        graph.invoke(Command(resume="sales"), thread)

    assert model.speakers[-1] == "sales"


def test_a_node_that_waits_for_a_person_is_neither_chosen_nor_passed_over(model, client):
    def clerk(_):
        interrupt("Please see to this")

    teach(client)
    teach(client, refunds="clerk")
    handoffs = ["sales", "clerk"], ["refunds", "clerk"]
    model.replies["triage"] = [to("sales"), to("clerk")]
    for number, targets in enumerate(handoffs):
        graph = graph_of(model, agent(model, "triage", targets), clerk, destinations=None)
        thread = {"configurable": {"thread_id": number}}
        state = watch(graph, client=client, triage="skip").invoke(user(REFUND), thread)
        assert ("__interrupt__" in state) is (number == 1)

    assert model.speakers == ["triage", "sales", "triage"]


@before_model
def guardrail(state, runtime):
    return None


@wrap_model_call
def without_refunds(request, handler):
    return handler(request.override(tools=[t for t in request.tools if "refunds" not in t.name]))


@pytest.mark.parametrize(
    ("middleware", "speakers"),
    [(guardrail, ["triage", "refunds"]), (without_refunds, ["triage", "sales"])],
)
def test_middleware_is_not_skipped_nor_overruled(middleware, speakers, model, client):
    teach(client)
    model.replies["triage"] = [to("sales")]
    triage = agent(model, "triage", ["sales", "refunds"], middleware=[middleware])
    graph = create_swarm([triage, *specialists(model)], default_active_agent="triage").compile()
    state = watch(graph, **watching(client, "skip")).invoke(user(REFUND))

    assert (model.speakers, state["active_agent"]) == (speakers, speakers[-1])


@pytest.mark.parametrize("level", ["correct", "skip"])
def test_a_message_with_two_requests_is_not_cut_to_one(level, model, client):
    def triage(state):
        chosen = chat_model(model.url, "triage").invoke(state["messages"]).text.split()
        return Command(goto=[Send(name, state) for name in chosen])

    teach(client)
    model.replies["triage"] = ["sales refunds"]
    options = watching(client, level, skippable=["triage"] if level == "skip" else None)
    watch(graph_of(model, triage), **options).invoke(user(f"{REFUND}. {PRICE}?"))

    assert sorted(model.speakers) == ["refunds", "sales", "triage"]


def strict(model, **replies):
    """Give models their replies, and have them refuse any call that no model has made."""
    issued = []

    def checked(script):
        def reply(request):
            calls = (call for m in request["messages"] for call in m.get("tool_calls") or ())
            made = (call for call in calls if "back" not in call["function"]["name"])
            if any(call["id"] not in issued for call in made):
                return 400
            answer = script(request) if callable(script) else {"content": script}
            issued.extend(call["id"] for call in answer.get("tool_calls", ()))
            return answer

        return [reply]

    model.replies |= {name: checked(script) for name, script in replies.items()}


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("triage_says", [to("refunds"), "Hello."], ids=["hands off", "answers"])
def test_after_a_refused_handoff_the_triage_chooses_and_is_not_skipped_again(
    triage_says, pooled, model, client
):
    strict(model, triage=triage_says, refunds="Refunded.")
    sales, refunds = specialists(model)
    if pooled:
        refunds = Pool("refunds", {"ada": refunds}, client=client, judge=lambda _: True)
    teach(client)
    team = [agent(model, "triage", ["sales", "refunds"]), sales, refunds]
    graph = create_swarm(team, default_active_agent="triage").compile()
    bare = ["triage", "refunds"] if callable(triage_says) else ["triage"]
    state = watch(graph, **watching(client, "skip")).invoke(user(REFUND))

    assert (model.speakers, state["active_agent"]) == (["refunds", *bare], bare[-1])
    assert story(client) == ["triage>refunds"] * (len(bare) - 1) + [f"{bare[-1]} reply"]
    graph.invoke(user(REFUND))
    assert model.speakers == ["refunds", *bare, *bare]
    assert all(score == 1 for _, score in verdicts(client))


def test_a_supervisor_whose_provider_refuses_the_written_call_still_answers(model, client):
    teach(client, "supervisor")
    strict(model, boss=lambda r: {"content": "Done."} if "did it" in str(r) else to("refunds")(r))
    team = create_supervisor(specialists(model), model=chat_model(model.url, "boss")).compile()
    watch(team, **watching(client, "skip"))
    for _ in range(2):
        assert team.invoke(user(REFUND))["messages"][-1].content == "Done."

    assert model.speakers == ["refunds", "boss", "boss", "boss", "refunds", "boss"]
