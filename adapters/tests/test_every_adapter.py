"""What holds for every way of routing, in every framework."""

import asyncio
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
from opentelemetry.sdk.trace import TracerProvider

import programs
from cadmas import Run
from programs import CELL, IMAGE
from scripted import calling
from sidecar import PATIENCE, counts, favour, outcomes, until

every_adapter = pytest.mark.parametrize("program", programs.ALL)
every_handoff = pytest.mark.parametrize("program", programs.WITH_HANDOFFS)


def did_it(work):
    return work.answer == f"{work.agent} did it"


@every_adapter
async def test_the_better_agent_works_and_is_credited(program, model, client):
    favour(client, "bo", ["ada"])
    await program(model, client=client, judge=did_it, **CELL)("Do it")

    assert model.speakers[-1] == "bo"
    assert "ada" not in model.speakers
    assert outcomes(client) == [("bo", 1)]
    [outcome] = client.list_decisions()[0].outcomes
    assert outcome.latency_ms > 0
    assert outcome.tokens == 25 or program is programs.openai_swarm_streamed
    assert (outcome.tokens > 0, outcome.cost) == (True, None)
    assert [agent.backbone for agent in client.list_agents()] == ["ada", "bo"]


@every_adapter
async def test_a_judge_plugin_grades_the_answer(program, model, client):
    favour(client, "bo", ["ada"])
    model.replies["bo"] = ["assert 1 + 1 == 2", "assert 1 + 1 == 3"]
    ask = program(model, client=client, judge="python", **CELL)
    await ask("Add")
    await ask("Add again")

    until(lambda: counts(client)["bo"] == 22)
    assert outcomes(client) == [("bo", 1), ("bo", 0)]


@every_adapter
async def test_shadow_mode_changes_nothing_and_credits_who_worked(program, model, client):
    favour(client, "bo", ["ada"])
    client.put_namespace(mode="shadow")
    with Run() as run:
        await program(model, client=client, **CELL)("Do it")
    run.report(score=0.25)

    assert "bo" not in model.speakers
    assert [decision.recommended for decision in run.decisions] == ["bo"]
    assert outcomes(client) == [("ada", 0.25)]


@every_adapter
async def test_stopping_the_sidecar_in_a_run_loses_nothing(
    program, model, own_sidecar, own_client, caplog
):
    favour(own_client, "bo", ["ada"])
    model.replies["bo"] = [lambda _: own_sidecar.stop() or "bo did it"]
    ask = program(model, client=own_client, judge=did_it, **CELL)
    for _ in range(3):
        await ask("Do it")

    assert [name for name in model.speakers if name != "triage"] == ["bo", "ada", "ada"]
    [warning] = [record for record in caplog.records if record.name == "cadmas"]
    assert warning.levelno == logging.WARNING
    assert "The framework chooses" in warning.message
    own_sidecar.start()
    assert counts(own_client) == {"bo": 21, "ada": 22}


@every_adapter
async def test_a_fault_in_the_client_leaves_the_choice_to_the_program(
    program, model, client, monkeypatch, warnings_logged
):
    def fail(*_, **__):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(client, "handoff", fail)
    await program(model, client=client, judge=did_it, **CELL)("Do it")

    assert [name for name in model.speakers if name != "triage"] == ["ada"]
    assert ["new thread" in warning for warning in warnings_logged()] == [True]


@every_adapter
async def test_fifty_chats_keep_decisions_outcomes_and_traces_apart(program, model, client):
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(64))
    all_busy = threading.Barrier(50, timeout=PATIENCE)
    workers = {}

    def work(request):
        [task] = [m["content"] for m in request["messages"] if str(m.get("content")).isdigit()]
        workers[int(task)] = request["model"]
        all_busy.wait()
        return "done"

    model.replies |= {"ada": [work], "bo": [work]}
    ask = program(model, client=client, **CELL)
    tracer = TracerProvider().get_tracer("test")

    async def chat(number):
        with tracer.start_as_current_span("chat") as span, Run(f"chat-{number}") as run:
            await ask(str(number))
        run.report(score=1 - number / 100)  # ten failures in a row would make silence a success
        return f"{span.get_span_context().trace_id:032x}"

    traces = await asyncio.gather(*map(chat, range(50)))

    assert client.flush(PATIENCE)
    assert {
        (d.session, d.text, d.trace_id, *((o.agent, o.score) for o in d.outcomes))
        for d in client.list_decisions()
    } == {(f"chat-{n}", str(n), traces[n], (workers[n], 1 - n / 100)) for n in range(50)}


@every_adapter
@pytest.mark.parametrize(("task", "sent"), [(["What is it?", IMAGE], "What is it?"), ([IMAGE], "")])
async def test_text_is_sent_and_images_are_not(program, task, sent, model, client):
    await program(model, client=client, judge=did_it)(task)

    [decision] = client.list_decisions()
    assert (decision.text or "") == sent


@every_adapter
@pytest.mark.parametrize(("status", "verdict"), [(503, "unavailable"), (400, "cancelled")])
async def test_neither_an_outage_nor_a_refused_request_is_a_failure(
    program, status, verdict, model, client
):
    favour(client, "bo", ["ada"])
    model.replies["bo"] = [status]
    stand_in = program in programs.WITH_STAND_INS
    with nullcontext() if stand_in else pytest.raises(Exception, match=str(status)), Run():
        await program(model, client=client, judge=did_it, **CELL)("Do it")

    reported = not (stand_in and verdict == "cancelled")  # which would close the decision
    assert outcomes(client) == [("bo", verdict)] * reported + [("ada", 1)] * stand_in


@every_adapter
async def test_a_broken_judge_fails_no_run_and_leaves_the_verdict_open(
    program, model, client, caplog
):
    with Run() as run:
        await program(model, client=client, judge=lambda _: 7)("Do it")
    run.report(success=False)

    assert "score must be from 0 to 1" in caplog.text
    assert outcomes(client) == [(model.speakers[-1], 0)]


@every_handoff
async def test_a_task_handed_straight_back_is_declined_and_goes_elsewhere(program, model, client):
    favour(client, "bo", ["ada"])
    model.replies["bo"] = [calling("transfer_to_triage")]
    with Run() as run:
        await program(model, client=client, **CELL)("Do it")
    run.report(success=True)

    assert model.speakers == ["triage", "bo", "triage", "ada"]
    assert outcomes(client) == [("bo", "declined"), ("ada", 1)]


@every_handoff
async def test_an_answer_that_also_hands_back_is_judged(program, model, client):
    favour(client, "bo", ["ada"])
    model.replies["bo"] = [calling("transfer_to_triage", content="bo did it"), "bo did it"]
    await program(model, client=client, judge=did_it, **CELL)("Do it")

    assert outcomes(client)[0] == ("bo", 1)


@pytest.mark.parametrize("program", programs.UNSTREAMED_HANDOFFS)
@pytest.mark.filterwarnings("ignore:Multiple handoffs")
async def test_of_two_handoffs_in_a_reply_only_one_is_decided(program, model, client):
    model.replies["triage"] = [calling("transfer_to_ada", "transfer_to_ada")]
    with Run() as run:
        await program(model, client=client)("Do it")
    run.report(success=True)

    assert len(client.list_decisions()) == 1
    assert outcomes(client) == [(model.speakers[-1], 1)]
