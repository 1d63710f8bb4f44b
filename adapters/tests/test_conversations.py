"""Observed handoffs, reports without a verdict, and verdicts on a whole conversation."""

import os
from uuid import UUID

import pytest
from opentelemetry.sdk.trace import TracerProvider

from cadmas import AsyncClient, Client
from cadmas._client import shared_client
from cadmas._ids import uuid7
from sidecar import PATIENCE, counts, until

REQUEST = "Refund my order"


def test_ids_rise_even_if_the_clock_does_not(monkeypatch):
    first = uuid7()
    monkeypatch.setattr("time.time_ns", lambda: 0)
    ids = [first, *(uuid7() for _ in range(5000))]

    assert ids == sorted(set(ids))
    assert {UUID(made).version for made in ids} == {7}


def test_the_shared_client_follows_the_environment(monkeypatch, sidecar):
    monkeypatch.setitem(os.environ, "CADMAS_URL", sidecar.url)
    monkeypatch.setitem(os.environ, "CADMAS_NAMESPACE", "one")
    first = shared_client()
    assert shared_client() is first

    monkeypatch.setitem(os.environ, "CADMAS_NAMESPACE", "two")
    with shared_client() as second:
        assert (first.namespace, second.namespace) == ("one", "two")
    assert shared_client() is not second


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c, d: c.handoff(proposed="refunds"), "pass a task"),
        (lambda c, d: c.observe(REQUEST), "pass proposed="),
        (lambda c, d: c.report(success=True), "exactly one of decisions"),
        (lambda c, d: c.report(d, session="s", success=True), "exactly one of decisions"),
        (lambda c, d: c.report(session="s", cost=1), "needs a decision"),
        (lambda c, d: c.report(d, status="finished", success=True), "exactly one of success"),
    ],
)
def test_a_wrong_call_raises_at_once(call, message, client):
    with pytest.raises(ValueError, match=message):
        call(client, client.handoff(REQUEST, proposed="refunds"))


async def test_an_observed_handoff_is_stored_with_its_id_and_trace(sidecar, client):
    async with AsyncClient(sidecar.url, namespace=client.namespace, timeout=PATIENCE) as connected:
        with TracerProvider().get_tracer("test").start_as_current_span("turn") as span:
            decision = await connected.observe(REQUEST, from_="triage", proposed="refunds")
        await connected.report(trace_id=decision.trace_id, success=True)

    [stored] = client.list_decisions(trace_id=f"{span.get_span_context().trace_id:032x}")
    assert (stored.id, stored.reason, stored.from_) == (decision.id, "observed", "triage")
    assert counts(client) == {"refunds": 1}


def test_a_job_resumed_during_an_outage_is_one_job(own_sidecar, own_client):
    job = {"proposed": "sales", "session": "s", "resume": True}
    own_sidecar.stop()
    turns = [own_client.observe(text, **job) for text in (REQUEST, "Order 17")]
    provisional = turns[1].id
    for turn in turns:
        own_client.report(turn, cost=2)
    own_client.report(turns[1], status="passed")
    last = own_client.observe(REQUEST, from_="sales", proposed="refunds", previous=provisional)
    own_sidecar.start()

    assert own_client.flush(PATIENCE)
    assert (turns[1].id, turns[1].resumed) == (turns[0].id, True)
    assert own_client.get_decision(last.id).previous == turns[0].id
    stored = own_client.get_decision(provisional)
    assert (stored.id, stored.state, stored.cost) == (turns[0].id, "passed", 4)


def test_a_handoff_does_not_overtake_the_end_of_the_job_before(client):
    job = {"candidates": ["ada"], "session": "s", "resume": True}
    for _ in range(10):
        decision = client.handoff(REQUEST, **job)
        assert not decision.resumed
        assert client.handoff(REQUEST, **job).id == decision.id
        client.report(decision, status="finished")


def test_a_wrong_turn_is_listed(client):
    desks = {"from_": "triage", "specialists": ["sales", "refunds"], "session": "s"}
    wrong = client.observe(REQUEST, proposed="sales", **desks)
    client.report(wrong, status="passed", cost=3)
    right = client.observe(
        REQUEST, from_="sales", proposed="refunds", previous=wrong.id, worked=False, session="s"
    )
    client.report(right, status="finished")
    assert client.flush(PATIENCE)

    assert [d.id for d in client.list_decisions(cause="wrong_specialist")] == [wrong.id]
    [turn] = client.get_routes().detours
    assert (turn.from_, turn.agent, turn.better_agent) == ("triage", "sales", "refunds")


def test_a_persons_verdict_on_a_session_replaces_a_judges(client):
    decision = client.observe(REQUEST, proposed="refunds", session="s")
    client.report(decision, success=True, source="judge")
    client.report(session="s", success=False, source="human")

    until(lambda: counts(client) == {"refunds": 1})  # beliefs are rebuilt in the background
    assert client.list_beliefs()[0].mean < 0.5


def test_reports_that_reach_nothing_warn_once(client, caplog):
    for session in "abc":
        client.report(session=session, success=True)

    assert client.flush(PATIENCE)
    assert [record.message.count("session 'a'") for record in caplog.records] == [1]


def test_only_a_verdict_on_a_decided_handoff_can_stand_alone(own_sidecar):
    with Client(own_sidecar.url, timeout=PATIENCE) as client:
        observed = client.observe(REQUEST, proposed="refunds")
        decided = client.handoff(REQUEST, candidates=["sales"])
        assert client.flush(PATIENCE)
        own_sidecar.stop()
        client.report(observed, success=True)
        client.report(decided, status="finished", cost=1)
        client.report(decided, success=True)
        own_sidecar.start(data="empty")

        assert counts(client) == {"sales": 1}


def test_a_later_attempt_needs_no_task_and_never_stands_alone(own_sidecar, own_client):
    first = own_client.handoff(REQUEST, candidates=["ada", "bo"], attempts=3)
    own_client.report(first, success=False)
    second = own_client.handoff(after=first.id)
    assert (second.after, second.failed) == (first.id, [first.agent])

    own_sidecar.stop()
    own_client.report(own_client.handoff(after=second.id, proposed="cy"), success=True)
    own_sidecar.start()
    until(own_client._link.answers)
    assert counts(own_client) == {first.agent: 1}
