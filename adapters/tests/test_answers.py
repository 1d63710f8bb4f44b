import copy
import json
import pickle
import runpy

import pytest
import yaml

from cadmas import answers
from sidecar import ROOT

TASK = {"skill": "math", "context": {}}


def test_the_generated_answers_are_fresh():
    generator = runpy.run_path(ROOT / "adapters/generate_answers.py")
    written = generator["TARGET"].read_text(encoding="utf-8")

    assert written == generator["generate"](), "run python adapters/generate_answers.py"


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


def test_an_answer_is_still_the_dict_that_was_sent():
    sent = {"id": "r", "credits": [{"agent": "ada", "newer": {"a": 1}}], "items": 3, "from": "bo"}
    receipt = answers.Receipt(sent)

    assert receipt == sent
    assert json.dumps(receipt) == json.dumps(sent)
    assert repr(receipt) == repr(sent)
    assert dict(receipt.items()) == {**receipt} == sent
    assert (receipt["id"], receipt.get("score", 7), "score" in receipt) == ("r", 7, False)
    assert (receipt.score, receipt.items_, receipt.from_) == (None, 3, "bo")
    assert receipt.credits[0].newer == {"a": 1}
    for twin in (copy.deepcopy(receipt), pickle.loads(pickle.dumps(receipt))):
        assert twin == sent
        assert twin.credits[0].agent == "ada"
    with pytest.raises(AttributeError, match="scroe"):
        _ = receipt.scroe


@pytest.mark.parametrize("dump", [yaml.safe_dump, yaml.dump])
def test_an_answer_dumps_as_plain_yaml(dump):
    sent = {"id": "r", "credits": [{"agent": "ada", "after": {"mean": 0.5}}]}

    assert dump([answers.Receipt(sent)]) == dump([sent])


def test_a_changed_answer_can_be_sent_back(client):
    agent = client.put_agent("ada", skills=["math"])
    agent.cost = 2

    assert client.put_agent(agent.pop("name"), **agent)["cost"] == 2


def test_a_decision_with_outcomes_still_dumps_as_json(client):
    decision = client.handoff(TASK, candidates=["ada"])
    client.outcome(decision_id=decision.id, score=0.5)
    dumped = json.loads(client.get_decision(decision.id).model_dump_json(warnings="error"))

    assert (dumped["outcomes"][0]["score"], dumped["tag"]) == (0.5, {"source": "request"})
