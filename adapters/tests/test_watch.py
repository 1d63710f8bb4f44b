"""What `watch` records, in every framework."""

import asyncio
import os
import subprocess
import sys
import threading

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF

import cadmas
import desks
from cadmas import Run, _step_log
from desks import AIRLINE, SHOP, decisions, to, verdicts, wrong_turns
from scripted import calling
from sidecar import PATIENCE, ROOT

every_desk = pytest.mark.parametrize("desk", [*desks.WATCHED, desks.LangGraphByHand])
every_framework = pytest.mark.parametrize("desk", desks.FRAMEWORKS)


def wrong_turn(model, apology=None):
    model.replies["triage"] = [to("sales"), to("refunds")]
    model.replies["sales"] = [to("triage", apology)]
    model.replies["refunds"] = ["Which item is it?", calling("pay"), "Refunded. Anything else?"]


@every_desk
@pytest.mark.parametrize("apology", [None, "I'll get you over to our wonderful refunds team!"])
async def test_a_refund_sent_to_sales_is_triages_misdelegation(
    desk, apology, model, client, warnings_logged
):
    wrong_turn(model, apology)
    chat = desk(model, SHOP, watch={"client": client})
    await chat.say("I want a refund")
    await chat.say("item_7")

    assert wrong_turns(client) == [("triage", "sales", "refunds")]
    path = decisions(client)
    assert [decision.agent for decision in path] == ["sales", "triage", "refunds"]
    assert {decision.text for decision in path} == {"I want a refund"}
    [session] = {decision.session for decision in path}
    assert path[0].specialists == ["refunds", "sales"]
    steps = client.get_session(session).steps
    assert [step.text for step in steps if step.text] == ["I want a refund", "item_7"]
    assert path[-1].latency_ms > 0
    assert path[0].outcomes[0].wasted_tokens > 0
    if desk is not desks.OpenAISwarmStreamed:  # whose tokens are estimated
        assert sum(step.tokens or 0 for step in steps) == 25 * len(model.requests)
    assert verdicts(client) == []
    assert warnings_logged() == []


@every_framework
async def test_a_suitcase_that_goes_round_the_airline_is_one_misdelegation(desk, model, client):
    model.replies |= {
        "triage": [to("modification"), to("baggage")],
        "modification": ["Do you want to cancel or to change your flight?", to("change")],
        "change": [to("triage")],
        "baggage": [calling("pay"), "We found your suitcase."],
    }
    chat = desk(model, AIRLINE, watch={"client": client})
    await chat.say("My suitcase missed my flight")
    await chat.say("Whatever gets it back")

    # Only what triage has learned can tell this from a user who changes their mind.
    assert wrong_turns(client, "possible_misdelegation") == [("triage", "modification", "baggage")]


@every_framework
async def test_a_hop_to_a_peer_that_the_sender_could_reach_is_needless(desk, model, client):
    model.replies |= {"triage": [to("sales")], "sales": [to("refunds")]}
    await desk(model, SHOP | {"sales": ["refunds"]}, watch={"client": client}).say("Refund me")

    assert wrong_turns(client) == [("triage", "sales", "refunds")]


@every_framework
@pytest.mark.parametrize("greeter", ["triage", "sales"])
async def test_a_wrong_turn_after_a_greeting_is_found(desk, greeter, model, client):
    wrong_turn(model)
    model.replies[greeter].insert(0, "How can I help?")
    if greeter == "sales":
        model.replies["triage"].insert(0, to("sales"))
        model.replies["sales"].append(to("triage"))
    model.replies["refunds"] = ["Refunded."]
    chat = desk(model, SHOP, watch={"client": client})
    await chat.say("Hello")
    await chat.say("I want a refund")

    assert wrong_turns(client) == [("triage", "sales", "refunds")]


RIGHT_ROUTES = {
    "two steps down": (
        AIRLINE,
        {"triage": [to("modification")], "modification": [to("change")]},
        ["Change my flight"],
    ),
    "a new request after a result": (
        SHOP,
        {"triage": [to("sales"), to("refunds")], "sales": ["Bees are $5.", to("triage")]},
        ["How much are bees?", "I want a refund"],
    ),
    "a change of topic in place of an answer": (
        SHOP,
        {"triage": [to("sales"), to("refunds")], "sales": ["How many bees?", to("triage")]},
        ["Sell me bees", "Actually, I want a refund"],
    ),
    "a request that follows a specialist's greeting": (
        SHOP,
        {
            "triage": [to("sales"), to("refunds")],
            "sales": ["This is sales. What can I do for you?", to("triage")],
        },
        ["Put me through to sales", "I want a refund"],
    ),
    "a planner that gets the conversation back": (
        SHOP,
        {
            "triage": [to("sales"), to("refunds"), "Both are done."],
            "sales": [calling("pay"), to("triage", "The price is $5.")],
            "refunds": [calling("pay"), to("triage")],
        },
        ["Refund the difference"],
    ),
}


@every_framework
@pytest.mark.parametrize("case", RIGHT_ROUTES)
async def test_a_right_route_is_not_flagged(desk, case, model, client):
    routes, replies, messages = RIGHT_ROUTES[case]
    model.replies |= {name: list(script) for name, script in replies.items()}
    chat = desk(model, routes, watch={"client": client})
    for text in messages:
        await chat.say(text)

    assert {"triage", *(decision.agent for decision in decisions(client))} == set(model.speakers)
    assert wrong_turns(client) == verdicts(client) == []


@every_framework
async def test_a_wrong_turn_is_found_across_processes_and_a_report_skips_it(desk, model, client):
    wrong_turn(model)
    chat = desk(model, SHOP, watch={"client": client, "session": lambda: "chat-1"})
    for text in ("I want a refund", "item_7"):
        await chat.say(text)
        assert client.flush()
        await chat.move()
    Run("chat-1", client=client).report(success=True)

    assert wrong_turns(client) == [("triage", "sales", "refunds")]
    assert verdicts(client) == [("refunds", 1)]


async def test_runs_that_overlap_in_one_session_are_not_read_as_one_path(model, client):
    both = threading.Barrier(2, timeout=PATIENCE)

    def together(reply):
        return lambda request: (both.wait(), reply(request))[1]

    model.replies |= {
        "triage": [together(lambda request: to(request["messages"][0]["content"])(request))],
        "sales": [together(lambda _: "Sold.")],
        "refunds": [together(lambda _: "Refunded.")],
    }
    watch = {"client": client, "session": "chat-1"}
    chats = {name: desks.AgentsSDK(model, SHOP, watch=watch) for name in ("sales", "refunds")}
    await asyncio.gather(*(chat.say(name) for name, chat in chats.items()))

    jobs = sorted((decision.text, decision.agent) for decision in decisions(client))
    assert jobs == [("refunds", "refunds"), ("sales", "sales")]
    assert wrong_turns(client) == []


@every_desk
@pytest.mark.parametrize(("status", "error"), [(503, "unavailable"), (400, "cancelled")])
async def test_a_providers_error_is_recorded_and_still_raised(desk, status, error, model, client):
    model.replies |= {"triage": [to("sales")], "sales": [status]}
    with pytest.raises(Exception, match=str(status)):
        await desk(model, SHOP, watch={"client": client, "session": "s"}).say("Sell me bees")

    last = client.get_session("s").steps[-1]
    assert (last.agent, last.error) == ("sales", error)
    assert verdicts(client) == []


@every_framework
async def test_a_stalled_sidecar_holds_up_nothing_and_misses_nothing(desk, model, own_sidecar):
    wrong_turn(model)
    # A call that waited for this sidecar would outlast the test.
    with cadmas.Client(own_sidecar.url, timeout=3600) as client:
        chat = desk(model, SHOP, watch={"client": client, "session": "chat-1"})
        own_sidecar.freeze()
        try:
            for text in ("I want a refund", "item_7"):
                await asyncio.wait_for(chat.say(text), 60)
        finally:
            own_sidecar.thaw()

        assert wrong_turns(client) == [("triage", "sales", "refunds")]


@every_framework
@pytest.mark.parametrize("own_span", [False, True])
async def test_each_run_has_a_span_in_the_conversations_trace(
    desk, own_span, model, client, monkeypatch
):
    provider, exported = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exported))
    monkeypatch.setattr(_step_log, "_tracer", provider.get_tracer("cadmas"))
    wrong_turn(model)
    chat = desk(model, SHOP, watch={"client": client})

    async def talk():
        await chat.say("I want a refund")
        await chat.say("item_7")

    if own_span:
        with provider.get_tracer("program").start_as_current_span("request"):
            await talk()
    else:
        await talk()

    spans = exported.get_finished_spans()
    assert [s.name for s in spans] == ["cadmas.conversation"] * 2 + ["request"] * own_span
    traces = {f"{span.context.trace_id:032x}" for span in spans}
    assert len(traces) == 1
    assert {decision.trace_id for decision in decisions(client)} == traces


@pytest.mark.parametrize("sdk", [False, True])
async def test_no_trace_is_made_up_and_none_is_sampled_against_the_program(
    sdk, model, client, monkeypatch
):
    if sdk:
        monkeypatch.setattr(_step_log, "_tracer", TracerProvider(ALWAYS_OFF).get_tracer("cadmas"))
    sent = []
    monkeypatch.setattr(client, "record", lambda _, steps: sent.extend(steps))
    wrong_turn(model)
    await desks.AgentsSDK(model, SHOP, watch={"client": client}).say("I want a refund")

    assert {("trace_id" in step, "unsampled" in step) for step in sent} == {(sdk, sdk)}


def test_the_example_names_its_one_wrong_turn(sidecar, client):
    printed = subprocess.run(
        [sys.executable, ROOT / "examples/watch/main.py"],
        env=os.environ | {"CADMAS_URL": sidecar.url, "CADMAS_NAMESPACE": client.namespace},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout

    assert wrong_turns(client) == [("triage", "sales", "refunds")]
    assert printed.splitlines()[-1] in (ROOT / "docs/guides/watch.md").read_text()
