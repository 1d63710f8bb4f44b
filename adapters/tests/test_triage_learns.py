"""From a cold start, 300 chats teach a team to make fewer wrong turns and fewer model calls.

The triage is scripted, and has blind spots. A specialist hands back what is not its job.
"""

import asyncio
import importlib.util
import random

import pytest
from autogen_agentchat.conditions import TextMessageTermination
from autogen_agentchat.teams import Swarm as SwarmTeam

import cadmas.autogen
from cadmas import Run
from desks import SHOP, to
from programs import assistant, openai_client
from scripted import calling
from test_swarm_examples import EXAMPLES
from test_swarm_examples import pytestmark as needs_swarms_examples

CHATS, COMPARED = 300, 100

OPENINGS = ["", "Hi. ", "Hello, ", "Good morning. ", "Quick one: ", "Sorry to bother you. "]
THINGS = ["bees", "queen", "hive", "smoker", "veil", "honey", "frames", "starter kit", "feeder"]
# Whose job each kind of request is, and where the triage sends it.
KINDS = [
    ("sales", "sales", ["how much for the {}?", "what does the {} cost?", "price of the {}?"]),
    ("sales", "sales", ["I would like to order the {}", "can I buy the {} today?"]),
    ("sales", "sales", ["is the {} in stock?", "do you still sell the {}?"]),
    ("refunds", "refunds", ["please refund the {}", "I need a refund for the {}"]),
    ("refunds", "refunds", ["the {} arrived damaged", "the {} I got is broken"]),
    ("refunds", "refunds", ["I am sending the {} back", "take the {} back, please"]),
    ("refunds", "sales", ["I bought the {} twice by mistake", "you charged me twice for the {}"]),
    ("sales", "refunds", ["I am a returning customer and want the {}", "back for more {}!"]),
]


def requests():
    """Return each chat's text, whose job it is, and where the triage sends it first."""
    rng = random.Random(0)
    return [
        (rng.choice(OPENINGS) + rng.choice(wordings).format(rng.choice(THINGS)), job, guess)
        for job, guess, wordings in rng.choices(KINDS, k=CHATS)
    ]


def swarm_triage_agent(model, watch):
    import swarm

    import cadmas.swarm

    spec = importlib.util.spec_from_file_location("example", EXAMPLES / "triage_agent/agents.py")
    spec.loader.exec_module(example := importlib.util.module_from_spec(spec))
    for name in SHOP:  # so that the scripted model knows who speaks
        getattr(example, f"{name}_agent").model = name
    client = swarm.Swarm(openai_client(model))
    if watch:
        cadmas.swarm.watch(**watch)
    return lambda text: asyncio.to_thread(
        client.run, example.triage_agent, [{"role": "user", "content": text}]
    )


def autogen_swarm(model, watch):
    members = [assistant(model, name, handoffs=targets) for name, targets in SHOP.items()]
    done = TextMessageTermination("sales") | TextMessageTermination("refunds")
    team = SwarmTeam(members, termination_condition=done)
    if watch:
        cadmas.autogen.watch(team, **watch)

    async def chat(text):
        await team.run(task=text)
        await team.reset()

    return chat


def hand_back(request):
    [tool] = [t["function"]["name"] for t in request["tools"] if "triage" in t["function"]["name"]]
    return calling(tool, content="Sorry, let me transfer you")


async def measure(chat, model, chats):
    """Return the wrong turns and the model calls of some chats."""
    wrong = calls = 0
    for number, (text, job, guess) in chats:

        def triage(request, job=job, guess=guess):
            return to(job if len(model.requests) > 1 else guess)(request)

        model.requests.clear()
        model.replies = {"triage": [triage], "sales": [hand_back], "refunds": [hand_back]}
        model.replies[job] = ["That is done."]
        with Run(f"chat-{number}"):
            await chat(text)
        assert model.speakers[-1] == job
        wrong += bool(set(model.speakers) - {"triage", job})
        calls += len(model.speakers)
    return wrong, calls


@pytest.mark.parametrize(
    "team", [pytest.param(swarm_triage_agent, marks=needs_swarms_examples), autogen_swarm]
)
async def test_a_team_makes_fewer_wrong_turns_and_calls(team, model, client):
    chats = list(enumerate(requests()))
    bare_wrong, bare_calls = await measure(team(model, None), model, chats[-COMPARED:])
    watched = team(model, {"client": client, "triage": "skip"})
    stages = [
        await measure(watched, model, chats[start : start + COMPARED])
        for start in range(0, CHATS, COMPARED)
    ]
    print(f"\n(wrong turns, calls) in each {COMPARED}: {stages}; bare: {bare_wrong, bare_calls}")

    wrong, calls = stages[-1]
    assert wrong <= bare_wrong / 4
    assert calls <= bare_calls * 0.6
