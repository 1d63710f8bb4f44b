from agents import AgentHooks, Runner, RunState, function_tool, handoff
from pydantic import BaseModel

from cadmas.agents import Run, route_handoffs
from programs import CELL, sdk_agent
from scripted import calling
from sidecar import favour, outcomes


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
