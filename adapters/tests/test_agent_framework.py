"""What is particular to Agent Framework: its kinds of workflow, sessions and approvals."""

import json

import pytest
from agent_framework import (
    Agent,
    AgentResponse,
    AgentResponseUpdate,
    BaseAgent,
    Content,
    HistoryProvider,
    InMemoryCheckpointStorage,
    Message,
    WorkflowBuilder,
    WorkflowExecutor,
    agent_middleware,
    function_middleware,
    tool,
)
from agent_framework.openai import OpenAIChatClient
from agent_framework.orchestrations import (
    AgentRequestInfoResponse,
    ConcurrentBuilder,
    GroupChatBuilder,
    HandoffBuilder,
    MagenticBuilder,
    SequentialBuilder,
)
from pydantic import BaseModel

from cadmas import Run
from cadmas.agent_framework import ModelPool, Pool, watch
from desks import SHOP, AgentFramework, decisions, forget_everything, pay, to, verdicts, wrong_turns
from desks_agent_framework import agent, chat_client, events_of, group_chat, handoffs
from programs import CELL
from reported import findings, steps_of, story, texts
from scripted import calling
from sidecar import favour, outcomes
from test_triage import REFUND, calls_are_answered, teach, watching

both_ways = pytest.mark.parametrize("stream", [False, True])


def pool(model, client, tools=(), **options):
    favour(client, "bo", ["ada"])
    members = [agent(model, name, tools=tools) for name in ("ada", "bo")]
    return Pool("solver", members, client=client, **CELL, **options)


def choosing(*speakers):
    """Return an orchestrator's replies, which end the chat after the speakers."""
    choices = [{"terminate": False, "reason": "", "next_speaker": name} for name in speakers]
    return [json.dumps(choice) for choice in (*choices, {"terminate": True, "reason": "Done"})]


async def reply_to(speaker, text, *, stream, **arguments):
    """Return the response, and the text that its updates showed."""
    if not stream:
        response = await speaker.run(text, **arguments)
        return response, response.text
    updates = speaker.run(text, stream=True, **arguments)
    shown = "".join([update.text async for update in updates])
    return await updates.get_final_response(), shown


@both_ways
async def test_an_orchestrators_wrong_choice_is_its_misdelegation(stream, model, client):
    teach(client, "boss")
    model.replies["boss"] = choosing("sales", "refunds")
    team = [agent(model, "sales"), agent(model, "refunds")]
    workflow = GroupChatBuilder(participants=team, orchestrator_agent=agent(model, "boss")).build()
    await events_of(watch(workflow, client=client), stream=stream, message=REFUND)

    assert wrong_turns(client) == [("boss", "sales", "refunds")]
    assert [decision.tokens for decision in decisions(client)] == [25, 25]


@pytest.mark.parametrize(
    ("level", "speakers"), [("correct", ["boss", "refunds", "boss"]), ("skip", ["refunds", "boss"])]
)
async def test_triage_chooses_a_group_chats_first_speaker(level, speakers, model, client):
    teach(client, sender="boss")
    model.replies["boss"] = choosing("sales") if level == "correct" else choosing()
    team = [agent(model, "sales"), agent(model, "refunds")]
    workflow = GroupChatBuilder(participants=team, orchestrator_agent=agent(model, "boss")).build()
    await watch(workflow, **watching(client, level)).run(REFUND)

    assert model.speakers == speakers
    assert REFUND in str(model.requests[-1])
    assert [(d.agent, d.reason) for d in decisions(client)] == [("refunds", "learned_triage")]


async def test_a_skipped_triage_later_reads_what_it_missed(model, client):
    teach(client)
    model.replies |= {"refunds": ["Which hive?", to("triage")], "triage": ["Goodbye."]}
    desk = AgentFramework(model, SHOP, watch=watching(client, "skip"), bare=["triage"])
    await desk.say(REFUND)
    await desk.move()
    await desk.say("The red one")

    assert model.speakers == ["refunds", "refunds", "triage"]
    said = [message["content"] for message in model.requests[-1]["messages"]]
    assert said == [REFUND, "Which hive?", "The red one"]
    assert calls_are_answered(model.requests[-1])


async def test_a_triage_with_middleware_is_not_skipped(model, client):
    teach(client)
    model.replies["triage"] = [to("refunds")]
    guard = agent_middleware(lambda context, call_next: call_next())
    everyone = {name: agent(model, name, middleware=[guard]) for name in SHOP}
    await watch(handoffs(everyone, SHOP).build(), **watching(client, "skip")).run(REFUND)

    assert model.speakers == ["triage", "refunds"]


@pytest.mark.parametrize("builder", [SequentialBuilder, ConcurrentBuilder])
async def test_a_fixed_order_is_recorded_and_has_no_wrong_turns(builder, model, client):
    model.replies["a"] = ["Sorry, I cannot help."]
    workflow = builder(participants=[agent(model, "a"), agent(model, "b")]).build()
    await watch(workflow, client=client).run("Do it")

    assert sorted(story(client)) == ["a reply", "b reply"]
    assert outcomes(client) == []


@both_ways
async def test_an_agent_of_the_programs_own_class_is_watched(stream, client):
    class Echo(BaseAgent):
        def run(self, messages, *, stream=False, **_):
            async def updates():
                yield AgentResponseUpdate(contents=[Content.from_text("Echo")], role="assistant")

            async def whole():
                return AgentResponse(messages=[Message("assistant", ["Echo"])])

            return updates() if stream else whole()

    echo = Echo(name="echo")
    workflow = watch(group_chat(echo).build(), client=client)
    events = await events_of(workflow, stream=stream, message="Hello")

    assert [event.data.text for event in events if event.type == "intermediate"] == ["Echo"]
    assert [(d.agent, d.text, d.state) for d in decisions(client)] == [
        ("echo", "Hello", "finished")
    ]
    assert workflow.executors["echo"].agent is echo


@pytest.mark.parametrize("given", ["the workflow", "the agent"])
async def test_a_workflow_that_runs_as_an_agent_is_watched(given, model, client):
    model.replies |= {"triage": [to("sales"), to("refunds")], "sales": [to("triage")]}
    workflow = handoffs({name: agent(model, name) for name in SHOP}, SHOP).build()
    desk = workflow.as_agent()
    watched = desk if given == "the agent" else workflow
    assert watch(watched, client=client) is watched
    await desk.run("I want a refund")

    assert wrong_turns(client) == [("triage", "sales", "refunds")]


async def test_autonomous_turns_are_one_job_for_the_users_request(model, client):
    judged = []
    model.replies |= {"triage": [to("solver")], "bo": ["One part.", "The rest."]}
    solver = pool(model, client, judge=lambda work: judged.append(work) or True)
    everyone = {"triage": agent(model, "triage"), "solver": solver}
    builder = handoffs(everyone, {"triage": ["solver"], "solver": ["triage"]})
    await builder.with_autonomous_mode(turn_limits={"solver": 1}).build().run("Do it")

    assert [(work.task, work.answer) for work in judged] == [("Do it", "The rest.")]
    assert outcomes(client) == [("bo", 1)]


async def test_a_job_waits_for_an_approval_that_comes_to_another_process(model, client):
    judged, storage = [], InMemoryCheckpointStorage()
    model.replies |= {"triage": [to("solver")], "bo": [calling("pay", content="I pay."), "Paid."]}

    def build():
        guarded = tool(pay, approval_mode="always_require")
        solver = pool(model, client, [guarded], judge=lambda work: judged.append(work) or True)
        everyone = {"triage": agent(model, "triage"), "solver": solver}
        routes = {"triage": ["solver"], "solver": ["triage"]}
        return handoffs(everyone, routes, checkpoint_storage=storage).build()

    first = build()
    [request] = (await first.run("Refund me")).get_request_info_events()
    assert client.flush()
    assert judged == []
    forget_everything()
    approval = {request.request_id: request.data.to_function_approval_response(approved=True)}
    await build().run(responses=approval, checkpoint_id=first.get_last_checkpoint_id())

    [work] = judged
    assert (work.agent, work.task, work.answer) == ("bo", "Refund me", "Paid.")
    assert "pay({})" in [message["content"] for message in work.transcript]
    assert outcomes(client) == [("bo", 1)]
    assert len(decisions(client)) == 1


async def test_participants_whose_replies_a_user_approves_are_followed(model, client):
    solver = pool(model, client, judge=lambda _: True)
    workflow = group_chat(solver, agent(model, "reviewer")).with_request_info().build()
    result = await watch(workflow, client=client).run("Do it")
    while requests := result.get_request_info_events():
        approvals = {each.request_id: AgentRequestInfoResponse.approve() for each in requests}
        result = await workflow.run(responses=approvals)

    assert [step for step in story(client) if "reply" in step] == ["solver reply", "reviewer reply"]
    assert verdicts(client) == [("bo", 1)]


@both_ways
async def test_a_pool_signs_replies_and_its_members_share_the_history(stream, model, client):
    solver = pool(model, client, judge=lambda _: True)
    session = solver.create_session()
    response, _ = await reply_to(solver, "First", stream=stream, session=session)
    client.put_namespace(mode="shadow")
    await solver.run("Second", session=session)

    assert [message.author_name for message in response.messages] == ["solver"]
    assert response.additional_properties["cadmas_agent"] == "bo"
    assert model.speakers == ["bo", "ada"]
    said = [message["content"] for message in model.requests[-1]["messages"]]
    assert said == ["First", "bo did it", "Second"]


async def test_a_pool_passes_on_a_runs_tools_options_and_middleware(model, client):
    class Answer(BaseModel):
        text: str

    seen = []

    @function_middleware
    async def note(context, call_next):
        seen.append(context.function.name)
        await call_next()

    model.replies["bo"] = [calling("pay"), '{"text": "Is it paid?"}']
    response = await pool(model, client, judge=lambda _: True).run(
        "Pay", tools=[pay], options={"response_format": Answer}, middleware=[note]
    )

    assert (response.value, seen) == (Answer(text="Is it paid?"), ["pay"])
    assert outcomes(client) == [("bo", 1)]


async def test_two_calls_of_a_pool_as_a_tool_are_two_jobs(model, client):
    model.replies["lead"] = [calling("solver", "solver", arguments='{"task": "Add"}'), "Done."]
    lead = agent(model, "lead", tools=[pool(model, client, judge=lambda _: True).as_tool()])
    await watch(group_chat(lead).build(), client=client).run("Do both")

    assert verdicts(client) == [("bo", 1), ("bo", 1)]
    assert len({decision.session for decision in decisions(client)}) == 1


@both_ways
async def test_nobody_stands_in_for_a_member_that_has_called_a_tool(stream, model, client):
    model.replies["bo"] = [calling("pay"), 503]
    solver = pool(model, client, [pay], judge=lambda _: True, attempts=2)
    with pytest.raises(Exception, match="503"):
        await reply_to(solver, "Refund me", stream=stream)

    assert model.speakers == ["bo", "bo"]
    assert outcomes(client) == [("bo", "unavailable")]


@both_ways
async def test_a_failed_attempt_is_neither_shown_nor_left_in_the_session(stream, model, client):
    solver = pool(model, client, judge=lambda work: work.agent == "ada", attempts=2)
    client.reset(all_agents=True)
    favour(client, "bo", ["ada"], each=3)
    session = solver.create_session()
    response, shown = await reply_to(solver, "Do it", stream=stream, session=session)

    assert model.speakers == ["bo", "ada"]
    assert response.text == shown == "ada did it"
    assert "bo did it" not in json.dumps([model.requests[-1], session.to_dict()])
    assert "ada did it" in json.dumps(session.to_dict())


async def test_a_stream_that_is_closed_early_blames_nobody(model, client):
    with Run():
        async with pool(model, client).run("Do it", stream=True) as updates:
            await anext(updates)

    assert outcomes(client) == [("bo", "cancelled")]


class Elsewhere(HistoryProvider):
    async def get_messages(self, *_, **__):
        return []

    async def save_messages(self, *_, **__):
        pass


def test_what_cannot_work_is_refused_at_set_up(model, client):
    ada = agent(model, "ada")
    stored = Agent(OpenAIChatClient("bo", base_url=model.url, api_key="none"), name="bo")
    with pytest.raises(ValueError, match="kept by different services"):
        Pool("solver", [ada, stored], client=client)
    bo = agent(model, "bo", context_providers=[Elsewhere("elsewhere")])
    with pytest.raises(ValueError, match="attempts needs histories"):
        Pool("solver", [ada, bo], client=client, judge=bool, attempts=2)
    with pytest.raises(TypeError, match="of the class Agent, not WorkflowAgent"):
        Pool("solver", [ada, group_chat(ada).build().as_agent()], client=client)
    with pytest.raises(ValueError, match="needs a name"):
        Pool("solver", [ada, Agent(ada.client)], client=client)
    with pytest.raises(TypeError, match=r"build\(\)"):
        watch(HandoffBuilder(participants=[ada]))
    guard = function_middleware(lambda context, call_next: call_next())
    guarded = chat_client(model.url, "bo", middleware=[guard])
    with pytest.raises(ValueError, match="the same function middleware"):
        ModelPool([ada.client, guarded], client=client)


@both_ways
async def test_a_pool_of_models_works_behind_a_watched_handoff(stream, model, client):
    favour(client, "bo", ["ada"])
    model.replies |= {"triage": [to("refunds")], "bo": [calling("pay"), "Paid."]}
    everyone = {name: agent(model, name, tools=[pay]) for name in SHOP}
    clients = [chat_client(model.url, name) for name in ("ada", "bo")]
    everyone["refunds"] = Agent(
        ModelPool(clients, client=client, judge=lambda work: work.answer == "Paid.", **CELL),
        name="refunds",
        tools=[pay],
        require_per_service_call_history_persistence=True,
    )
    workflow = watch(handoffs(everyone, SHOP).build(), client=client)
    await events_of(workflow, stream=stream, message="Refund me")

    assert model.speakers == ["triage", "bo", "bo"]
    assert verdicts(client) == [("bo", 1)]


def shop(model):
    """Return a handoff workflow whose triage sends a refund to sales first."""
    model.replies |= {"triage": [to("sales"), to("refunds")], "sales": [to("triage")]}
    model.replies["refunds"] = [calling("pay"), "Refunded."]
    everyone = {name: agent(model, name, tools=[pay]) for name in SHOP}
    ended = lambda said: bool(said) and said[-1].text == "Refunded."  # noqa: E731
    return handoffs(everyone, SHOP, termination_condition=ended).build()


async def test_a_workflow_that_is_a_tool_has_wrong_turns_of_its_own(model, client):
    task = json.dumps({"task": REFUND})
    model.replies["lead"] = [*(calling(n, arguments=task) for n in ("travel", "shop")), "Done."]
    tools = [agent(model, "travel").as_tool(), shop(model).as_agent(name="shop").as_tool()]
    await watch(agent(model, "lead", tools=tools), client=client).run("My hive is back")

    assert findings(client) == [("lead", "travel", "shop"), ("triage", "sales", "refunds")]
    assert texts(client) == ["My hive is back"]
    assert sum(step.tokens or 0 for step in steps_of(client)) == 25 * len(model.requests)


async def test_a_sub_workflow_is_watched_with_its_parent(model, client):
    parent = WorkflowBuilder(start_executor=WorkflowExecutor(shop(model), id="shop")).build()
    await watch(parent, client=client).run(REFUND)

    assert findings(client) == [("triage", "sales", "refunds")]


async def test_magentics_instructions_are_calls(model, client):
    def ledger(speaker):
        answers = {"is_request_satisfied": not speaker, "is_progress_being_made": True}
        answers |= {"is_in_loop": False, "instruction_or_question": REFUND, "next_speaker": speaker}
        return json.dumps({key: {"reason": "", "answer": each} for key, each in answers.items()})

    model.replies["boss"] = ["Facts", "Plan", *map(ledger, ("sales", "refunds", "")), "Refunded."]
    model.replies["refunds"] = [calling("pay"), "Paid."]
    team = [agent(model, name, tools=[pay]) for name in ("sales", "refunds")]
    workflow = MagenticBuilder(participants=team, manager_agent=agent(model, "boss")).build()
    await watch(workflow, client=client).run("My hive is back")

    assert findings(client) == [("magentic_orchestrator", "sales", "refunds")]
    assert {decision.agent for decision in decisions(client)}.isdisjoint({"boss"})


async def test_an_agent_that_middleware_asks_is_no_part_of_the_conversation(model, client):
    @agent_middleware
    async def guardrail(context, call_next):
        await agent(model, "guard").run("Is this polite?")
        await call_next()

    await watch(agent(model, "ada", middleware=[guardrail]), client=client).run("Hello")

    assert (model.speakers, story(client)) == (["guard", "ada"], ["ada reply"])
