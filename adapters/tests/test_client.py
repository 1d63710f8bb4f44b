import asyncio
import os
import random
import subprocess
import sys
import tracemalloc
from types import SimpleNamespace

import pytest
from opentelemetry.sdk.trace import TracerProvider

from cadmas import AsyncClient, Client, RefusedError, UnavailableError, _outbox
from cadmas._text import text_of
from programs import IMAGE, autogen_pool
from sidecar import PATIENCE, Sidecar, counts, outcomes, until

CODE = "Fix the bug in this Python function"
PAIR = {"candidates": ["ada", "bo"], "proposed": "ada"}


def attempts(client, monkeypatch):
    """Record the path of every request that goes on the wire."""
    transport, paths = client._link._transport, []
    send = transport.send
    monkeypatch.setattr(transport, "send", lambda r, t: paths.append(r.path) or send(r, t))
    return paths


@pytest.mark.parametrize("name", ["Refund Desk", "客服", "a/b?c#d", "50%25", "..", "a+b"])
def test_any_agent_name_comes_back_exactly(name, client):
    client.put_agent(name, skills=["code"])
    client.report(client.handoff({"skill": "code"}), success=True)

    assert client.get_agent(name).name == name
    assert counts(client, agent=name) == {name: 1}


def test_a_wrong_request_raises_with_the_sidecars_words(client):
    with pytest.raises(RefusedError, match="candidates") as refusal:
        client.handoff(CODE, candidate=["ada"])

    assert (refusal.value.status, refusal.value.code) == (400, "unknown_field")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "exactly one"),
        ({"success": False, "score": 0}, "exactly one"),
        ({"score": float("nan")}, "from 0 to 1"),
        ({"success": True}, "pass agent="),
    ],
)
def test_a_wrong_report_raises_at_once(fields, message, client):
    with pytest.raises(ValueError, match=message):
        client.report(client.handoff(CODE), **fields)


def test_a_verdict_may_be_an_array_librarys_scalar(client):
    true = SimpleNamespace(ndim=0, item=lambda: True)
    client.report(client.handoff(CODE, **PAIR), success=true)

    assert counts(client) == {"ada": 1}


@pytest.mark.parametrize("url", ["localhost:7480", "ftp://127.0.0.1", "http://"])
def test_a_wrong_url_is_named(url):
    with pytest.raises(ValueError, match="must look like"):
        Client(url)


def test_an_outcome_can_wait_for_its_judge(client):
    decision = client.handoff(CODE, **PAIR)
    result = {"files": {"solution.py": "assert True"}}

    assert client.outcome(decision_id=decision.id, result=result, wait=True).score == 1


def test_a_huge_text_is_sent_by_its_ends(client):
    decision = client.handoff("\ud800 start " + "客" * 5_000_000 + " end", **PAIR)
    text = client.get_decision(decision.id).text

    assert " start " in text
    assert text.endswith(" end")


def test_lists_are_read_across_pages(client, monkeypatch):
    monkeypatch.setattr("cadmas._client._PAGE", 2)
    ids = [client.handoff(CODE, **PAIR).id for _ in range(7)]

    assert [decision.id for decision in client.list_decisions(limit=5)] == ids[:1:-1]


async def test_the_async_client_keeps_each_callers_trace(sidecar, client):
    tracer = TracerProvider().get_tracer("test")

    async def call(connected):
        with tracer.start_as_current_span("caller") as span:
            decision = await connected.handoff(CODE, **PAIR)
            await connected.report(decision, agent="bo", success=True)
        return decision.trace_id == f"{span.get_span_context().trace_id:032x}"

    async with AsyncClient(sidecar.url, namespace=client.namespace, timeout=PATIENCE) as connected:
        assert all(await asyncio.gather(*(call(connected) for _ in range(50))))
        assert await connected.flush(PATIENCE)
    assert counts(client) == {"bo": 50}


def test_a_repeat_after_a_lost_reply_counts_once(client, monkeypatch):
    transport, lose = client._link._transport, iter([True, False] * 2)
    send = transport.send

    def lossy(request, timeout):
        reply = send(request, timeout)
        if next(lose, False):
            raise ConnectionResetError
        return reply

    monkeypatch.setattr(transport, "send", lossy)
    decision = client.handoff(CODE, **PAIR)

    assert client.outcome(agent="ada", task={"text": CODE}, success=True).duplicate
    assert [d.id for d in client.list_decisions()] == [decision.id]
    assert counts(client) == {"ada": 1}


def test_a_hung_sidecar_costs_one_timeout_and_one_warning(own_sidecar, monkeypatch, caplog):
    with Client(own_sidecar.url, timeout=0.5) as client:
        paths = attempts(client, monkeypatch)
        own_sidecar.freeze()
        decisions = [client.handoff(CODE, **PAIR) for _ in range(20)]
        for decision in decisions:
            client.report(decision, success=True)

        assert {(d.agent, d.reason, d.id) for d in decisions} == {
            ("ada", "sidecar_unavailable", None)
        }
        assert paths.count("/v1/handoffs") == 1
        assert len(caplog.records) == 1
        with pytest.raises(UnavailableError, match="no answer within"):
            client.list_agents()

        own_sidecar.thaw()
        assert client.flush(PATIENCE)
        until(lambda: client.handoff(CODE, **PAIR).id)
    with Client(own_sidecar.url, timeout=PATIENCE) as patient:
        assert counts(patient, skill="code") == {"ada": 20}


def test_a_decision_that_the_sidecar_lost_is_reported_alone(own_sidecar):
    task = {"text": CODE, "skill": "review", "context": {"language": "go"}}
    with Client(own_sidecar.url, namespace="team", timeout=PATIENCE) as client:
        decisions = [client.handoff(task, candidates=[name]) for name in ("ada", "ada", "bo")]
        own_sidecar.stop()
        client.report(decisions, success=True)
        own_sidecar.start(data="empty")

        assert counts(client, skill="review", context={"language": "go"}) == {"ada": 1, "bo": 1}


def test_one_verdict_on_a_stand_ins_turns_counts_once_and_closes_them_all(client):
    decisions = [client.handoff(CODE, candidates=["ada", "bo"], exclude=["bo"]) for _ in range(2)]
    client.report(decisions, agent="bo", success=True, cost=10)

    assert counts(client) == {"bo": 1}
    assert [verdict for _, verdict in outcomes(client)] == ["cancelled", 1]
    assert client.get_decision(decisions[1].id).outcomes[0].cost == 5


def test_forked_workers_get_their_own_answers(sidecar):
    script = f"""
import asyncio, os, signal, cadmas
client = cadmas.AsyncClient({sidecar.url!r}, namespace="fork", timeout={PATIENCE})
def works(name):
    return all(asyncio.run(client.handoff("x", candidates=[name])).agent == name for _ in range(20))
assert works("parent")
for name in "abc":
    if not os.fork():
        signal.alarm({PATIENCE})
        os._exit(not works(name))
assert [os.wait()[1] for _ in "abc"] == [0, 0, 0]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_closing_tries_a_sidecar_that_has_come_back(own_sidecar, own_client, monkeypatch):
    monkeypatch.setattr("cadmas._link._FIRST_PAUSE", 3600)
    with Client(own_sidecar.url, timeout=PATIENCE) as client:
        own_sidecar.stop()
        client.report(client.handoff(CODE, **PAIR), success=True)
        own_sidecar.start()

    assert counts(own_client) == {"ada": 1}


def test_a_report_goes_to_its_decisions_namespace(sidecar, client):
    with Client(sidecar.url, namespace="another", timeout=PATIENCE) as other:
        other.report(client.handoff(CODE, candidates=["ada"]), success=True)
        assert other.flush(PATIENCE)

    assert outcomes(client) == [("ada", 1)]


def test_a_refused_report_does_not_hold_up_the_next(client, caplog):
    decision = client.handoff(CODE, **PAIR)
    client.report(decision, agent="stranger", success=True)
    client.report(decision, agent="bo", success=True)

    assert outcomes(client) == [("bo", 1)]
    assert "stranger" in caplog.text


def test_a_full_queue_delivers_what_it_holds_and_counts_the_rest(
    own_sidecar, own_client, monkeypatch, caplog
):
    monkeypatch.setattr(_outbox, "_MAX_BYTES", 7000)
    own_sidecar.stop()
    for _ in range(10):
        own_client.report(own_client.handoff("x" * 900, **PAIR), success=True)
    own_sidecar.start()

    kept = counts(own_client)["ada"]
    assert 0 < kept < 10
    assert caplog.text.count("dropping more") == 1
    assert f"could not deliver {10 - kept} reports" in caplog.text


@pytest.mark.parametrize(
    "write",
    [
        lambda c, n: c.report(session=f"chat-{n}", success=True),
        lambda c, n: c.report(c.observe("Hello", proposed="ada", session=f"chat-{n}"), cost=1),
        lambda c, n: c.record(f"chat-{n}", [{"type": "tool", "agent": "客服", "name": "pay"}] * 9),
    ],
    ids=["verdicts", "observed handoffs", "steps"],
)
def test_the_queues_limit_is_on_memory(write, own_sidecar, own_client, monkeypatch, caplog):
    limit = 1 << 20
    monkeypatch.setattr(_outbox, "_MAX_BYTES", limit)
    own_sidecar.stop()
    own_client.handoff(CODE)
    write(own_client, "first")
    tracemalloc.start()
    for number in range(2000):
        write(own_client, number)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert "dropping more" in caplog.text
    assert limit / 2 < held < limit * 1.1


def test_a_script_uses_the_environment_and_delivers_as_it_exits(binary, tmp_path, model):
    guarded = Sidecar(binary, tmp_path, CADMAS_TOKEN="a-token-for-this-test")
    script = (
        "import cadmas; c = cadmas.Client(); c.report(c.handoff('x', candidates=['a']), score=1)"
    )
    token = "a-token-for-this-test"
    settings = {"CADMAS_URL": guarded.url + "/", "CADMAS_TOKEN": token, "CADMAS_NAMESPACE": "trial"}
    try:
        environment = os.environ | settings | {"http_proxy": model.url, "no_proxy": ""}
        subprocess.run([sys.executable, "-c", script], env=environment, check=True)
        with Client(guarded.url, namespace="trial", token=token, timeout=PATIENCE) as client:
            assert counts(client) == {"a": 1}
        with Client(guarded.url, token="wrong", timeout=PATIENCE) as client:
            with pytest.raises(RefusedError, match="401"):
                client.handoff(CODE)
            asyncio.run(autogen_pool(model, client=client)(CODE))
            assert model.speakers == ["ada"]
    finally:
        guarded.stop()


def test_another_service_at_the_address_counts_as_an_outage(model):
    model.script = lambda _: 404
    with Client(model.url, timeout=PATIENCE) as client:
        assert client.handoff(CODE, **PAIR).reason == "sidecar_unavailable"


async def test_registering_keeps_what_an_operator_set(model, client):
    client.put_agent("bo", skills=["sales"], cost=3, revision="v2")
    await autogen_pool(model, client=client, skill="refunds", judge=lambda _: True)("Refund me")

    assert outcomes(client) == [("ada", 1)]
    bo = client.get_agent("bo")
    assert (bo.description, bo.backbone) == ("I am bo", "bo")
    assert (bo.skills, bo.cost, bo.revision) == (["sales"], 3, "v2")


@pytest.mark.parametrize("seed", range(10))
def test_only_text_is_taken_from_any_mix_of_parts(seed):
    parts = [
        ("word", "word"),
        ({"type": "text", "text": "part"}, "part"),
        ({"type": "input_text", "text": f"<img {IMAGE}>"}, "<img >"),
        ({"type": "image_url", "image_url": {"url": IMAGE}}, ""),
        ({"type": "input_audio", "data": "AAAA"}, ""),
        (None, ""),
    ]
    content, texts = zip(*random.Random(seed).choices(parts, k=6), strict=True)

    assert text_of(list(content)) == "\n".join(filter(None, texts))
