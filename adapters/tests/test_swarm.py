import pytest

from programs import CELL, needs_swarm, openai_client
from scripted import calling
from sidecar import favour, outcomes

if needs_swarm.args[0]:
    pytest.skip(needs_swarm.kwargs["reason"], allow_module_level=True)

import swarm
from swarm.types import Result

from cadmas.swarm import Run, Swarm, transfer

ADA, BO, SALES = (swarm.Agent(name=name, model=name) for name in ("ada", "bo", "sales"))
REFUND = [{"role": "user", "content": "Refund me"}]


def transfer_to_sales():
    return SALES


def triage(*functions):
    return swarm.Agent(name="triage", model="triage", functions=[*functions, transfer_to_sales])


def test_a_refund_never_goes_to_the_favoured_sales_agent(model, client):
    def transfer_to_ada(context_variables):
        return Result(agent=ADA, value="ok", context_variables={"ticket": context_variables["id"]})

    favour(client, "sales", [], each=500)
    favour(client, "bo", ["ada"])
    routed = Swarm(openai_client(model)).route([ADA, BO], client=client, **CELL)
    model.replies["triage"] = [calling("transfer_to_ada"), calling("transfer_to_sales")]
    refund = routed.run(triage(transfer_to_ada), REFUND, {"id": 7})

    assert refund.agent is BO
    assert refund.context_variables == {"id": 7, "ticket": 7}
    assert routed.run(triage(transfer_to_ada), REFUND).agent is SALES
    assert len(client.list_decisions()) == 1


@pytest.mark.parametrize("kind", [swarm.Swarm, Swarm], ids=["stock client", "routing client"])
@pytest.mark.parametrize("last", ["refunds", "sales"])
def test_a_transfer_function_is_credited_only_if_it_comes_last(kind, last, model, client):
    favour(client, "bo", ["ada"])
    refunds = transfer([ADA, BO], name="transfer_to_refunds", client=client, **CELL)
    first = "sales" if last == "refunds" else "refunds"
    model.replies["triage"] = [calling(f"transfer_to_{first}", f"transfer_to_{last}")]
    with Run() as run:
        response = kind(openai_client(model)).run(triage(refunds), REFUND)
    run.report(success=True)

    worker = "bo" if last == "refunds" else "sales"
    assert model.speakers == ["triage", worker]
    assert response.messages[-2]["content"] == f'{{"assistant": "{worker}"}}'
    scored = [outcome for outcome in outcomes(client) if outcome[1] != "cancelled"]
    assert scored == ([("bo", 1)] if last == "refunds" else [])


def test_the_stock_client_sends_the_task_that_the_model_gave(model, client):
    tasks = []
    options = {"client": client, "judge": lambda work: tasks.append(work.task) or True}
    refunds = transfer([ADA, BO], name="transfer_to_refunds", **options)
    model.replies["triage"] = [calling("transfer_to_refunds", arguments='{"task": "Order 5"}')]
    swarm.Swarm(openai_client(model)).run(triage(refunds), REFUND)

    assert tasks == ["Order 5"]
    assert [decision.text for decision in client.list_decisions()] == [None]  # an agent wrote it


def test_an_agent_that_never_got_to_speak_is_not_credited(model, client):
    refunds = transfer([ADA, BO], name="transfer_to_ada", client=client)
    with Run() as run:
        Swarm(openai_client(model)).run(triage(refunds), REFUND, max_turns=1)
    run.report(success=False)

    assert [verdict for _, verdict in outcomes(client)] == ["cancelled"]
