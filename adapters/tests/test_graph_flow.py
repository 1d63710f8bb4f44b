import random

import pytest
from autogen_agentchat.agents import AssistantAgent

from cadmas import Team
from cadmas.autogen import graph_flow, run_team
from programs import model_client
from scripted import calling


def plan(roles, edges, rounds=1):
    return Team(
        id="plan",
        namespace="default",
        time="2026-01-01T00:00:00Z",
        backbone="backbone",
        skill="work",
        context={},
        method="heuristic",
        predicted_success=0.5,
        rounds=rounds,
        roles=[{"name": r, "activation": 1, "agent": None, "prompt": r} for r in roles],
        edges=[{"from": source, "to": target, "probability": 1} for source, target in edges],
    )


def transcript(model):
    """Return each call as (the role's prompt, the messages that it heard)."""
    contents = [[message["content"] for message in r["messages"]] for r in model.requests]
    return [(prompt, sorted(heard)) for prompt, *heard in contents]


@pytest.fixture
def backbone(model):
    model.replies["backbone"] = [lambda request: f"{request['messages'][0]['content']} spoke"]
    return model_client(model, "backbone")


async def test_the_sidecars_plan_runs_and_takes_an_outcome(backbone, model, client):
    task = "Write a Python function that counts the primes below n"
    planned = client.plan_team(task, backbone="backbone")
    result = await graph_flow(planned, backbone).run(task=task)
    client.outcome(decision_id=planned.id, success=True)

    assert {prompt for prompt, _ in transcript(model)} == {role.prompt for role in planned.roles}
    assert result.messages[-1].content == f"{planned.roles[-1].prompt} spoke"
    assert [outcome.score for outcome in client.get_team(planned.id).outcomes] == [1]


@pytest.mark.parametrize("seed", range(8))
async def test_each_role_hears_its_edges_and_its_own_last_round(seed, backbone, model):
    rng = random.Random(seed)
    roles = ["数学家", "物理学家", "user", "code reviewer", "code-reviewer"][: 1 + seed % 5]
    edges = {(r, rng.choice(roles[i + 1 :])) for i, r in enumerate(roles[:-1]) for _ in range(2)}
    rounds = 1 + seed % 3
    result = await graph_flow(plan(roles, sorted(edges), rounds), backbone).run(task="?")

    def call(role, again):
        speakers = [source for source, target in edges if target == role] + [role] * again
        return role, sorted(["?", *(f"{speaker} spoke" for speaker in speakers)])

    advice = [call(role, n > 0) for n in range(rounds) for role in roles[:-1]]
    assert sorted(transcript(model)[:-1]) == sorted(advice)
    assert transcript(model)[-1] == call(roles[-1], False)
    assert result.messages[-1].content == f"{roles[-1]} spoke"


async def test_a_function_can_build_the_agents(model):
    def player(name, role):
        return AssistantAgent(name, model_client(model, role.name))

    await graph_flow(plan("ab", ["ab"]), player).run(task="?")

    assert model.speakers == ["a", "b"]
    with pytest.raises(ValueError, match="must take the name"):
        graph_flow(plan("a", []), lambda _, role: player("other", role))


PRIMES = "Write a Python function that counts the primes below n"


@pytest.mark.parametrize("scores", [[1], [0, 1], [0, 0]], ids=str)
async def test_the_backbone_goes_alone_and_a_team_gets_what_fails(scores, backbone, model, client):
    async def judge(work):
        return scores[work.agent == "team"]

    result = await run_team(PRIMES, backbone, backbone="b", judge=judge, attempts=3, client=client)

    plans = client.list_teams()[::-1]
    assert [plan.formation for plan in plans] == ["solo", "team"][: len(scores)]
    assert [(o.score, o.tokens) for plan in plans for o in plan.outcomes] == [
        (score, 25 * len(plan.roles)) for score, plan in zip(scores, plans, strict=True)
    ]
    assert len(result.messages) == 1 + len(plans[-1].roles)


@pytest.mark.parametrize(("repeat", "plans"), [(None, 1), (True, 2)])
async def test_no_team_repeats_an_action_unless_allowed(repeat, plans, model, client):
    def pay() -> str:
        return "paid"

    def player(name, _):
        return AssistantAgent(name, model_client(model, "payer"), tools=[pay])

    model.replies["payer"] = [calling("pay"), "Done"]
    options = {"judge": lambda _: False, "attempts": 2, "repeat_actions": repeat, "client": client}
    await run_team(PRIMES, player, backbone="b", **options)

    assert len(client.list_teams()) == plans


async def test_with_the_sidecar_down_the_backbone_works_alone(backbone, own_sidecar, own_client):
    own_sidecar.stop()
    options = {"judge": lambda _: False, "attempts": 2, "client": own_client}
    result = await run_team(PRIMES, backbone, backbone="b", **options)

    assert [message.content for message in result.messages[1:]] == ["Answer the question. spoke"]
