import pickle
import subprocess
import sys

import pytest

import cadmas
from cadmas import answers
from sidecar import ROOT

TASK = {"skill": "math", "context": {}}


def test_the_generated_answers_are_fresh():
    check = [sys.executable, "-m", "datamodel_code_generator", "--check"]
    done = subprocess.run(check, cwd=ROOT / "adapters", capture_output=True, text=True, check=False)

    assert not done.returncode, f"run datamodel-codegen in adapters: {done.stdout}{done.stderr}"


def test_the_version_is_the_packages():
    assert f'\nversion = "{cadmas.__version__}"\n' in (ROOT / "adapters/pyproject.toml").read_text()


def test_an_answer_has_typed_attributes_at_every_depth(client):
    decision = client.handoff(TASK, candidates=["ada"])
    receipt = client.outcome(decision_id=decision.id, score=0.5)

    assert isinstance(receipt.credits[0].after, answers.Estimate)
    assert (receipt.score, receipt.credits[0].after.observations) == (0.5, 1)
    assert client.get_matrix().columns[0].agents[0].agent == "ada"
    assert client.list_beliefs()[0].observations == 1
    assert client.get_decision(decision.id).outcomes[0].verdict == receipt.credits[0].verdict
    assert decision.tag.source == "request"
    claims = [{"skill": "math", "context": {"difficulty": "hard"}, "value": 0.6}]
    assert client.put_agent("bo", confidence=claims).confidence[0].value == 0.6


def test_a_newer_sidecars_fields_and_values_are_kept():
    sent = {"name": "n", "mode": "rehearsal", "newer": 1, "budget": {"per_hour": 2}}
    namespace = answers.Namespace.model_validate(sent)

    assert (namespace.mode, namespace.newer, namespace.budget.per_hour) == ("rehearsal", 1, 2)
    assert namespace.model_dump(exclude_unset=True) == sent
    assert pickle.loads(pickle.dumps(namespace)) == namespace
    with pytest.raises(AttributeError, match="mdoe"):
        _ = namespace.mdoe


def test_a_changed_answer_can_be_sent_back(client):
    agent = client.put_agent("ada", skills=["math"])
    agent.cost = 2
    fields = agent.model_dump(exclude={"name"}, exclude_none=True)

    assert client.put_agent(agent.name, **fields).cost == 2


def test_a_decision_of_any_origin_says_whether_it_is_live_and_dumps_as_json(client):
    decided = client.handoff(TASK, candidates=["ada"], from_="bo")
    [subtask] = client.delegate(TASK, candidates=["ada"]).subtasks
    decisions = [decided, client.get_decision(decided.id), subtask]
    decisions.append(client.observe(TASK, proposed="ada"))

    assert [decision.live for decision in decisions] == [True, True, True, False]
    for decision in decisions:
        dumped = decision.model_dump_json(by_alias=True, warnings="error")
        assert answers.Decision.model_validate_json(dumped).from_ == decision.from_
