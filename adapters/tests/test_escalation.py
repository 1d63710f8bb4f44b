"""Pools with `attempts`, in every adapter that can retry."""

import asyncio
import json
import os
import shutil
import subprocess
import sys

import pytest
import yaml
from autogen_agentchat.agents import CodeExecutorAgent
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_ext.code_executors.local import LocalCommandLineCodeExecutor
from opentelemetry.sdk.trace import TracerProvider

import cadmas.agents
import cadmas.autogen
import desks
from cadmas import Run
from desks import REFUNDS, OpenAISwarm, decisions, verdicts
from jaeger import Jaeger
from programs import CELL, assistant, needs, needs_swarm, sdk_agent
from scripted import calling
from sidecar import ROOT, Sidecar, until

every_pool = pytest.mark.parametrize("framework", desks.RETRYING)


def desk_of(framework, model, client, **options):
    """Return a desk whose pool tries bo first, and passes an answer that says "right"."""
    for _ in range(12):  # ada is the weaker, but good enough to be worth a try
        for agent, score in (("bo", 1), ("ada", 0.5)):
            client.outcome(agent=agent, task=CELL, score=score)
    pool = {"client": client, "attempts": 3, "judge": lambda work: "right" in work.answer}
    return framework(model, REFUNDS, pool=pool | CELL | {"explore": False} | options)


@every_pool
async def test_a_failed_answer_is_replaced_and_never_seen(framework, model, client):
    model.replies |= {"bo": ["The wrong sum.", "Again right."], "ada": ["The right sum."]}
    desk = desk_of(framework, model, client)
    with TracerProvider().get_tracer("test").start_as_current_span("chat"), Run() as run:
        await desk.say("Add them")
    run.report(success=True)

    assert model.speakers == ["triage", "bo", "ada"]
    assert "wrong" not in str(model.requests[-1])
    first, second = decisions(client)
    assert (second.after, second.failed, second.trace_id) == (first.id, ["bo"], first.trace_id)
    assert verdicts(client) == [("bo", 0), ("ada", 1)]

    await desk.say("Once more")
    assert "The right sum." in str(model.requests[3]["messages"])
    assert "wrong" not in str(model.requests[3:])


@every_pool
async def test_if_every_answer_fails_the_likeliest_stands(framework, model, client):
    model.replies |= {"bo": ["From bo.", "Now right."], "ada": ["From ada.", "Now right."]}
    desk = desk_of(framework, model, client)
    await desk.say("Add them")
    assert verdicts(client) == [("bo", 0), ("ada", 0)]

    await desk.say("Once more")
    assert "From bo." in str(model.requests[3]["messages"])
    assert "From ada." not in str(model.requests[3:])


@every_pool
@pytest.mark.parametrize(("repeat", "payments"), [(None, 1), (True, 2)])
async def test_work_that_has_acted_is_repeated_only_if_allowed(
    framework, repeat, payments, model, client
):
    model.replies |= {"bo": [calling("pay"), "Wrong."], "ada": [calling("pay"), "All right."]}
    desk, paid = desk_of(framework, model, client, repeat_actions=repeat), []
    desk.on_pay = lambda: paid.append(1)
    await desk.say("Refund me")

    assert len(paid) == payments
    assert verdicts(client) == [("bo", 0), ("ada", 1)][:payments]


@every_pool
async def test_a_question_is_no_attempt_and_the_next_member_hears_its_answer(
    framework, model, client
):
    model.replies |= {"bo": ["Which order is it?", "Wrong."], "ada": ["All right."]}
    desk = desk_of(framework, model, client)
    await desk.say("Refund me")
    await desk.say("Order 7")

    assert model.speakers == ["triage", "bo", "bo", "ada"]
    assert "Order 7" in str(model.requests[-1]["messages"])
    assert verdicts(client) == [("bo", 0), ("ada", 1)]


@every_pool
@pytest.mark.parametrize("status", [400, 503])
async def test_an_error_is_followed_by_another_attempt(framework, status, model, client):
    model.replies |= {"bo": [status], "ada": ["All right."]}
    await desk_of(framework, model, client).say("Add them")

    assert verdicts(client) == [("ada", 1)]


@every_pool
async def test_a_failed_answer_stands_before_an_error(framework, model, client):
    model.replies |= {"bo": ["Wrong."], "ada": [400]}
    await desk_of(framework, model, client).say("Add them")

    assert model.speakers == ["triage", "bo", "ada"]
    assert verdicts(client) == [("bo", 0)]


@every_pool
async def test_if_every_attempt_raises_so_does_the_run(framework, model, client):
    model.replies |= {"bo": [400], "ada": [400]}
    with pytest.raises(Exception, match="400"):
        await desk_of(framework, model, client).say("Add them")

    assert model.speakers == ["triage", "bo", "ada"]


@every_pool
async def test_one_of_the_sidecars_judges_is_awaited(framework, model, client):
    model.replies |= {"bo": ["assert 1 + 1 == 3"], "ada": ["assert 1 + 1 == 2"]}
    await desk_of(framework, model, client, judge="python").say("Add them")

    assert verdicts(client) == [("bo", 0), ("ada", 1)]
    tokens = [decision.tokens for decision in decisions(client)]
    assert tokens == [25, 25] or (getattr(framework, "stream", False) and all(tokens))


@every_pool
@pytest.mark.parametrize("controls", [{"mode": "shadow"}, {"share": 0}], ids=str)
async def test_shadow_mode_and_the_control_group_make_one_attempt(
    framework, controls, model, client
):
    desk = desk_of(framework, model, client)
    client.put_namespace(**controls)
    await desk.say("Add them")

    assert model.speakers == ["triage", "ada"]
    assert len(decisions(client)) == 1


@every_pool
async def test_if_the_sidecar_stops_the_answer_stands(framework, model, own_sidecar, own_client):
    model.replies["bo"] = [lambda _: own_sidecar.stop() or "Wrong."]
    await desk_of(framework, model, own_client).say("Add them")

    assert model.speakers == ["triage", "bo"]
    own_sidecar.start()
    assert verdicts(own_client) == [("bo", 0)]


async def test_autogen_streams_only_the_answer_that_stands(model, client):
    model.replies |= {"ada": ["Wrong."], "bo": ["All right."]}
    members = [assistant(model, name, model_client_stream=True) for name in ("ada", "bo")]
    options = {"judge": lambda work: "right" in work.answer, "explore": False, "client": client}
    pool = cadmas.autogen.Pool("solver", members, attempts=2, **options)
    seen = [item async for item in RoundRobinGroupChat([pool], max_turns=1).run_stream(task="Add")]

    assert model.speakers == ["ada", "bo"]
    assert [item.content for item in seen[1:-1]] == ["All right.", "All right."]
    assert seen[-1].messages[-1].metadata["cadmas_agent"] == "bo"


@needs_swarm
async def test_swarm_streams_only_the_answer_that_stands(model, client):
    model.replies |= {"bo": ["Wrong."], "ada": ["All right."]}
    desk = desk_of(OpenAISwarm, model, client)
    stream = desk.client.run(
        desk.agents["triage"], [{"role": "user", "content": "Add"}], stream=True
    )
    *chunks, last = await asyncio.to_thread(list, stream)

    assert [chunk["content"] for chunk in chunks if chunk.get("content")] == ["All right."]
    assert [chunk["delim"] for chunk in chunks if "delim" in chunk] == ["start", "end"] * 2
    assert last["response"].agent.name == "ada"
    contents = [message["content"] for message in last["response"].messages]
    assert contents == ["", '{"assistant": "ada"}', "All right."]


@needs_swarm
async def test_a_swarm_function_that_raises_is_not_called_again(model, client):
    model.replies |= {"bo": [calling("pay")], "ada": [calling("pay")]}
    desk = desk_of(OpenAISwarm, model, client)
    desk.on_pay = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        await desk.say("Refund me")

    assert model.speakers == ["triage", "bo"]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_attempts_that_cannot_work_are_refused_at_set_up(model, client, tmp_path):
    options = {"client": client, "judge": bool, "attempts": 2}
    members = [assistant(model, "ada"), assistant(model, "bo")]
    with pytest.raises(ValueError, match="needs a judge"):
        cadmas.autogen.Pool("solver", members, attempts=2)
    with pytest.raises(TypeError, match="from 1 to 10"):
        cadmas.autogen.Pool("solver", members, **options | {"attempts": 11})
    with pytest.raises(TypeError, match="the team sees each answer"):
        cadmas.autogen.selector(members, after="user", **options)
    with pytest.raises(TypeError, match="the team sees each answer"):
        cadmas.agents.route_handoffs(sdk_agent(model, "triage"), [sdk_agent(model, "a")], **options)
    executor = CodeExecutorAgent("shell", LocalCommandLineCodeExecutor(work_dir=tmp_path))
    with pytest.raises(ValueError, match="repeat_actions=True"):
        cadmas.autogen.Pool("solver", [*members, executor], **options)


def run_the_example(binary, folder, **environment):
    """Run examples/escalation against its own settings, less the sandbox."""
    example = ROOT / "examples/escalation"
    settings = yaml.safe_load((example / "cadmas.yaml").read_text())
    config = settings["judges"]["median"]["config"]
    config |= {"sandbox": False, "fixture": str(example / config["fixture"])}
    config["command"][0] = sys.executable
    (folder / "cadmas.yaml").write_text(json.dumps(settings))
    sidecar = Sidecar(binary, folder, "--config", folder / "cadmas.yaml", **environment)
    try:
        program = [sys.executable, example / "main.py"]
        return subprocess.check_output(
            program, env=os.environ | {"CADMAS_URL": sidecar.url}, text=True
        )
    finally:
        sidecar.stop()  # which sends its last spans


def test_the_example_goes_from_a_failed_test_to_a_success(binary, tmp_path):
    printed = run_the_example(binary, tmp_path)

    assert "Attempt 1: small failed the test\nAttempt 2: large passed the test" in printed
    assert "from statistics import median" in printed
    assert "sorted" not in printed


@needs("jaeger")
def test_jaeger_shows_the_examples_attempts_in_one_trace(binary, tmp_path):
    def verdicts_in(spans):
        scored = (
            tags for name, tags in spans if "cadmas.outcome" in name and "cadmas.score" in tags
        )
        return {tags["cadmas.agent"]: tags["cadmas.score"] for tags in scored}

    jaeger = Jaeger(shutil.which("jaeger"), tmp_path)
    try:
        printed = run_the_example(binary, tmp_path, OTEL_EXPORTER_OTLP_ENDPOINT=jaeger.endpoint)
        until(
            lambda: sum(len(verdicts_in(t)) for t in jaeger.search("cadmas.namespace:default")) > 1
        )
        [spans] = jaeger.search("cadmas.namespace:default")
    finally:
        jaeger.stop()

    assert printed.count("Trace: ") == 1
    assert verdicts_in(spans) == {"small": 0, "large": 1}
    names = [name.split()[0] for name, _ in spans]
    assert (names.count("cadmas.handoff"), names.count("cadmas.judge")) == (2, 2)
