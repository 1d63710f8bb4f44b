"""Swarm's own examples, run from its source tree as they are, with one line before them."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from desks import decisions, to, verdicts, wrong_turns
from jaeger import Jaeger
from programs import needs
from scripted import calling
from sidecar import PATIENCE, Sidecar, favour, until

spec = importlib.util.find_spec("swarm")
EXAMPLES = spec and Path(spec.origin).resolve().parents[1] / "examples"
pytestmark = pytest.mark.skipif(
    not (EXAMPLES and (EXAMPLES / "airline").is_dir()),
    reason="needs a clone of OpenAI Swarm, with its examples, on PYTHONPATH",
)

WATCH = "import cadmas.swarm; cadmas.swarm.watch()"
BACK = calling(
    "transfer_back_to_triage", content="What a pity! I will get you over to the right team."
)

# Every agent has the same model, so one list holds all the replies in order.
TRIAGE_AGENT = {
    "script": "triage_agent/run.py",
    "user": ["I want a refund", "item_7", "How much are your bees?"],
    "replies": [
        *(to("sales"), BACK, to("refunds"), "Which item is it?"),
        calling("process_refund", arguments='{"item_id": "item_7"}'),
        "Refunded. Anything else?",
        *(calling("transfer_back_to_triage"), to("sales"), "Bees are $5 each!"),
    ],
    "wrong turn": ("Triage Agent", "Sales Agent", "Refunds Agent"),
    "handoffs": 5,
}
AIRLINE = {
    "script": "airline/main.py",
    "user": ["I lost my suitcase", "Thanks. Now change my flight"],
    "replies": [
        *(to("flight_modification"), to("flight_change"), to("triage"), to("lost_baggage")),
        *(calling("initiate_baggage_search"), "Your suitcase was found."),
        *(to("triage"), to("flight_modification"), to("flight_change")),
        *(calling("change_flight"), "Your flight was changed."),
    ],
    "wrong turn": ("Triage Agent", "Flight Modification Agent", "Lost baggage traversal"),
    "handoffs": 7,
}


def run(example, line, model, url, namespace="default"):
    """Run an example until its input ends, and return what it wrote to stderr."""
    model.replies["gpt-4o"] = list(example["replies"])
    script = EXAMPLES / example["script"]
    program = f"{line}\nimport runpy; runpy.run_path({script.name!r}, run_name='__main__')"
    settings = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "none", "CADMAS_URL": url}
    done = subprocess.run(
        [sys.executable, "-B", "-c", program],
        cwd=script.parent,
        env=os.environ | settings | {"CADMAS_NAMESPACE": namespace},
        input="".join(f"{text}\n" for text in example["user"]),
        capture_output=True,
        text=True,
        timeout=5 * PATIENCE,
        check=False,
    )
    assert "EOFError" in done.stderr, done.stderr
    return done.stderr


@pytest.mark.parametrize("example", [TRIAGE_AGENT, AIRLINE], ids=["triage_agent", "airline"])
def test_an_example_shows_exactly_its_planted_misdelegation(example, model, sidecar, client):
    errors = run(example, WATCH, model, sidecar.url, client.namespace)

    assert "Cadmas" not in errors
    assert wrong_turns(client) == [example["wrong turn"]]
    assert len(client.list_decisions(verdict="misdelegation")) == 1
    assert len(decisions(client)) == example["handoffs"]
    assert len({decision.session for decision in decisions(client)}) == 1
    [shown] = client.get_routes().detours
    assert (shown.from_, shown.agent, shown.better_agent) == example["wrong turn"]
    assert [each.text for each in shown.examples] == example["user"][:1]


@needs("jaeger")
def test_one_tag_search_in_jaeger_finds_each_wrong_turn_in_its_conversation(
    model, binary, tmp_path
):
    examples = [TRIAGE_AGENT, AIRLINE]
    jaeger = Jaeger(shutil.which("jaeger"), tmp_path)
    try:
        sidecar = Sidecar(binary, tmp_path, OTEL_EXPORTER_OTLP_ENDPOINT=jaeger.endpoint)
        try:
            for example in examples:
                run(example, WATCH, model, sidecar.url)
        finally:
            sidecar.stop()  # which sends its last spans
        until(lambda: len(jaeger.search("cadmas.misdelegation:true")) >= len(examples))
        traces = jaeger.search("cadmas.misdelegation:true")
    finally:
        jaeger.stop()

    found = {}
    for spans in traces:
        [tags] = [tags for _, tags in spans if tags.get("cadmas.misdelegation")]
        turn = tags["cadmas.from"], tags["cadmas.agent"], tags["cadmas.better_agent"]
        found[turn] = {name for name, _ in spans}
    assert found.keys() == {example["wrong turn"] for example in examples}
    for (_, _, resolver), names in found.items():
        assert f"invoke_agent {resolver}" in names


ROUTE = """
import agents, cadmas.swarm
spare = agents.refunds_agent.model_copy(update={"name": "Spare"})
cadmas.swarm.Swarm().route([agents.refunds_agent, spare], judge=lambda _: True, skill="work", context={})
"""


def test_route_applies_in_the_demo_loop(model, sidecar, client):
    favour(client, "Spare", ["Refunds Agent"])
    errors = run(TRIAGE_AGENT, ROUTE, model, sidecar.url, client.namespace)

    assert "Cadmas" not in errors
    assert verdicts(client) == [("Spare", 1)]


def test_routing_that_is_never_used_says_so_once(model, sidecar, client):
    example = TRIAGE_AGENT | {"user": ["Hello"], "replies": ["How can I help?"]}
    errors = run(example, ROUTE, model, sidecar.url, client.namespace)

    assert errors.count("was set up but never used") == 1
