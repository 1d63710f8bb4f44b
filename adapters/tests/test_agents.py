import asyncio
import json
import threading

import pytest
from agents import (
    AgentHooks,
    AgentsException,
    GuardrailFunctionOutput,
    InputGuardrail,
    OutputGuardrail,
    RunHooks,
    Runner,
    RunState,
    SQLiteSession,
    function_tool,
    handoff,
)
from pydantic import BaseModel

from cadmas.agents import Run, pool_tool, route_handoffs, watch
from desks import decisions, verdicts
from programs import CELL, IMAGE, sdk_agent
from scripted import calling
from sidecar import PATIENCE, favour, outcomes


def offered(request):
    return [tool["function"]["name"] for tool in request["tools"]]


async def test_a_refund_never_goes_to_the_favoured_sales_agent(model, client):
    favour(client, "sales", [], each=500)
    favour(client, "bo", ["ada"])
    ada, bo, sales = (sdk_agent(model, name) for name in ("ada", "bo", "sales"))
    triage = sdk_agent(model, "triage", handoffs=[ada, sales])
    route_handoffs(triage, [ada, bo], client=client, **CELL)
    model.replies["triage"] = [
        calling("transfer_to_ada", "transfer_to_sales"),
        calling("transfer_to_sales", "transfer_to_ada"),
    ]

    assert (await Runner.run(triage, "Refund me")).last_agent is bo
    assert (await Runner.run(triage, "Sell me one")).last_agent is sales
    assert [decision.text for decision in client.list_decisions()] == ["Refund me"]
    assert offered(model.requests[0]) == ["transfer_to_ada", "transfer_to_sales"]


async def test_a_handoffs_input_and_an_agents_hooks_still_work(model, client):
    class Reason(BaseModel):
        why: str

    class Hooks(AgentHooks):
        async def on_start(self, context, agent):
            seen.append("start")

        async def on_end(self, context, agent, output):
            seen.append(output)

    seen = []
    favour(client, "bo", ["ada"])
    ada, bo = sdk_agent(model, "ada"), sdk_agent(model, "bo", hooks=Hooks())
    existing = handoff(ada, input_type=Reason, on_handoff=lambda _, data: seen.append(data.why))
    triage = sdk_agent(model, "triage", handoffs=[existing])
    route_handoffs(triage, [ada, bo], client=client, **CELL)
    model.replies["triage"] = [calling("transfer_to_ada", arguments='{"why": "late"}')]
    await Runner.run(triage, "Refund me")

    assert seen == ["late", "start", "bo did it"]


async def test_names_in_other_scripts_get_tools_of_their_own(model, client):
    triage = sdk_agent(model, "triage")
    for name in ("客服", "销售"):
        route_handoffs(triage, [sdk_agent(model, name)], client=client, judge=lambda _: True)
    for index in (0, 1):
        model.replies["triage"] = [lambda request, i=index: calling(offered(request)[i])]
        await Runner.run(triage, "你好")

    assert outcomes(client) == [("客服", 1), ("销售", 1)]


async def test_a_run_saved_for_approval_resumes_in_the_routed_agent(model, client):
    @function_tool(needs_approval=True)
    def pay() -> str:
        return "paid"

    favour(client, "bo", ["ada"])
    ada, bo = (sdk_agent(model, name, tools=[pay]) for name in ("ada", "bo"))
    triage = sdk_agent(model, "triage", handoffs=[ada])
    route_handoffs(triage, [ada, bo], client=client, **CELL)
    model.replies["bo"] = [calling("pay"), "Refunded"]
    with Run() as run:
        paused = await Runner.run(triage, "Refund me")
        state = await RunState.from_json(triage, paused.to_state().to_json())
        state.approve(state.get_interruptions()[0])
        result = await Runner.run(triage, state)
    run.report(success=True)

    assert (result.last_agent, result.final_output) == (bo, "Refunded")
    assert outcomes(client) == [("bo", 1)]


async def test_a_run_restored_after_approval_is_judged_once(model, client):
    @function_tool(needs_approval=True)
    def pay() -> str:
        return "paid"

    favour(client, "bo", ["ada"])
    ada, bo = (sdk_agent(model, name, tools=[pay]) for name in ("ada", "bo"))
    triage = sdk_agent(model, "triage", handoffs=[ada])
    route_handoffs(triage, [ada, bo], client=client, judge=lambda w: w.answer == "Refunded", **CELL)
    model.replies["bo"] = [calling("pay"), "Refunded"]
    paused = await Runner.run(triage, "Refund me")
    state = await RunState.from_json(triage, paused.to_state().to_json())
    state.approve(state.get_interruptions()[0])
    await Runner.run(triage, state)

    assert outcomes(client) == [("bo", 1)]


def desk(model, client, judge, **settings):
    favour(client, "ada", ["bo"])
    ada, bo = (sdk_agent(model, name, **settings) for name in ("ada", "bo"))
    triage = sdk_agent(model, "triage", handoffs=[ada])
    route_handoffs(triage, [ada, bo], client=client, judge=judge, **CELL)
    return triage


@pytest.mark.parametrize("session", [None, "chat-1"])
async def test_two_calls_of_one_agent_as_a_tool_are_two_jobs(session, model, client):
    both_at_work = threading.Barrier(2, timeout=PATIENCE)

    def echo(request):
        both_at_work.wait()
        return f"Answer to {request['messages'][0]['content']}"

    triage = desk(model, client, lambda work: work.answer == f"Answer to {work.task}")
    calls = [
        calling("ask", arguments=f'{{"input": "{n}"}}')["tool_calls"][0] for n in ("one", "two")
    ]
    model.replies |= {"boss": [{"content": None, "tool_calls": calls}, "Done"], "ada": [echo]}
    with Run(session):
        await Runner.run(sdk_agent(model, "boss", tools=[triage.as_tool("ask", "Ask")]), "Go")

    assert outcomes(client) == [("ada", 1), ("ada", 1)]


@pytest.mark.parametrize(
    ("stopped_by", "streamed", "outcome"),
    [
        ("max_turns", False, "cancelled"),
        ("max_turns", True, "cancelled"),
        ("input guardrail", False, "cancelled"),
        ("output guardrail", False, 0),
        ("output guardrail", True, 0),
    ],
)
async def test_a_run_that_is_stopped_blames_only_an_agent_that_spoke(
    stopped_by, outcome, streamed, model, client
):
    async def trip(*_):
        while stopped_by == "input guardrail" and not run.decisions:  # noqa: ASYNC110
            await asyncio.sleep(0.001)
        return GuardrailFunctionOutput(None, tripwire_triggered=True)

    guardrails = [OutputGuardrail(trip)] if stopped_by == "output guardrail" else []
    triage = desk(model, client, lambda _: True, output_guardrails=guardrails)
    if stopped_by == "input guardrail":
        triage.input_guardrails = [InputGuardrail(trip)]

    async def ask():
        max_turns = 1 if stopped_by == "max_turns" else 5
        if not streamed:
            return await Runner.run(triage, "Go", max_turns=max_turns)
        return [
            e async for e in Runner.run_streamed(triage, "Go", max_turns=max_turns).stream_events()
        ]

    with Run() as run, pytest.raises(AgentsException):
        await ask()

    assert [verdict for _, verdict in outcomes(client)] == [outcome]


async def test_watch_takes_the_sdks_session_and_calls_the_runs_own_hooks(model, client):
    class Hooks(RunHooks):
        async def on_handoff(self, context, from_agent, to_agent):
            seen.append(to_agent.name)

    seen, session = [], SQLiteSession("chat-1")
    model.replies["ada"] = ["Which order?", "Refunded"]
    ada = sdk_agent(model, "ada")
    with watch(client=client):
        triage = sdk_agent(model, "triage", handoffs=[ada])
        await Runner.run(triage, "Refund me", session=session, hooks=Hooks())
        await Runner.run(ada, "Order 5", session=session)
    await Runner.run(ada, "Unwatched")
    session.close()

    assert seen == ["ada"]
    assert [(d.session, d.agent, d.state) for d in decisions(client)] == [
        ("chat-1", "ada", "finished"),
    ]


async def test_an_agent_that_a_judge_asks_is_no_part_of_the_conversation(model, client):
    async def judge(work):
        return bool((await Runner.run(sdk_agent(model, "grader"), work.answer)).final_output)

    with watch(client=client):
        await Runner.run(desk(model, client, judge), "Go")

    assert [decision.agent for decision in decisions(client)] == ["ada (pool)", "ada"]
    assert outcomes(client) == [("ada", 1)]


def ask(tool, *tasks):
    calls = [calling(tool, arguments=json.dumps({"input": task})) for task in tasks]
    return {"content": None, "tool_calls": [call["tool_calls"][0] for call in calls]}


def told(client, session="chat-1"):
    return client.get_session(session).steps


async def test_calls_side_by_side_and_within_calls_are_one_conversation(model, client):
    both_at_work = threading.Barrier(2, timeout=PATIENCE)
    clerk = sdk_agent(model, "clerk")
    lead = sdk_agent(model, "lead", tools=[clerk.as_tool("ask_clerk", "Files")])
    boss = sdk_agent(model, "boss", tools=[lead.as_tool("ask_lead", "Leads")])
    model.replies |= {
        "boss": [ask("ask_lead", "one", "two"), "Done"],
        "lead": [lambda r: "Filed" if len(r["messages"]) > 1 else ask("ask_clerk", "File it")],
        "clerk": [lambda _: f"Filed as {both_at_work.wait()}"],
    }
    with watch(client=client, session="chat-1"):
        await Runner.run(boss, "Go")

    def inside(parent):
        return [
            (step.type, step.agent, *([inside(step.id)] if step.type == "call" else []))
            for step in steps
            if step.parent == parent
        ]

    steps = told(client)
    call = ("call", "boss", [("call", "lead", [("reply", "clerk")]), ("reply", "lead")])
    assert inside(None) == [("user", "boss"), call, call, ("reply", "boss")]
    assert sum(step.tokens or 0 for step in steps) == 25 * len(model.requests)
    assert {decision.session for decision in decisions(client)} == {"chat-1"}


async def test_a_pool_can_be_a_tool(model, client, warnings_logged):
    favour(client, "bo", ["ada"])
    judged = []
    members = [sdk_agent(model, name) for name in ("ada", "bo")]
    options = {"client": client, "judge": lambda work: judged.append(work) or True, **CELL}
    tool = pool_tool(members, name="solver", description="Solves", **options)
    model.replies["boss"] = [ask("solver", "Patient 7 has a cough", "two"), "Done"]
    with watch(client=client, session="chat-1"):
        await Runner.run(sdk_agent(model, "boss", tools=[tool]), "Go")

    assert model.speakers == ["boss", "bo", "bo", "boss"]
    assert sorted((work.task, work.answer) for work in judged) == [
        ("Patient 7 has a cough", "bo did it"),
        ("two", "bo did it"),
    ]
    assert [step.to for step in told(client) if step.type == "call"] == ["solver"] * 2
    assert verdicts(client) == [("bo", 1)] * 2
    assert b"Patient" not in client.export_learning()
    assert warnings_logged() == []


async def test_a_lone_agent_is_watched_and_its_guardrails_are_no_agents(model, client):
    async def check(*_):
        await Runner.run(sdk_agent(model, "guard"), "Is this about bees?")
        return GuardrailFunctionOutput(None, tripwire_triggered=False)

    guards = {"input_guardrails": [InputGuardrail(check)]}
    lone = sdk_agent(model, "lone", output_guardrails=[OutputGuardrail(check)], **guards)
    with watch(client=client, session="chat-1"):
        await Runner.run(lone, "Hello")

    assert model.speakers.count("guard") == 2
    assert [(step.type, step.agent) for step in told(client)] == [
        ("user", "lone"),
        ("reply", "lone"),
    ]
    assert [(d.session, d.agent) for d in decisions(client)] == [("chat-1", "lone")]


async def test_a_wordless_message_has_no_text(model, client):
    photo = {"role": "user", "content": [{"type": "input_image", "image_url": IMAGE}]}
    ada = sdk_agent(model, "ada")
    with watch(client=client, session="chat-1"):
        first = await Runner.run(ada, "Please refund the kettle")
        await Runner.run(ada, [*first.to_input_list(), photo])

    texts = [step.text for step in told(client) if step.type == "user"]
    assert texts == ["Please refund the kettle", None]


async def test_a_choice_has_the_version_of_what_it_was_made_by(model, client):
    async def run(instructions="Route well", description="Pays"):
        ada = sdk_agent(model, "ada", handoff_description=description)
        await Runner.run(
            sdk_agent(model, "triage", instructions=instructions, handoffs=[ada]), "Hi"
        )

    with watch(client=client, session="chat-1"):
        for changes in ({}, {}, {"instructions": "Route better"}, {"description": "Refunds"}):
            await run(**changes)

    versions = [step.version for step in told(client) if step.type == "handoff"]
    assert [versions.index(version) for version in versions] == [0, 0, 2, 3]
