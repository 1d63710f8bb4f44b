"""Whole conversations, played through each framework's `watch` in the shapes that it has."""

import json

import pytest

import cadmas
import desks
import dialogues
from cadmas import Run
from desks import decisions, to
from scripted import calling
from sidecar import PATIENCE

every_shape = pytest.mark.parametrize(
    ("shape", "desk"),
    [
        pytest.param(shape, *getattr(desk, "values", [desk]), marks=getattr(desk, "marks", ()))
        for shape, kinds in desks.SHAPES.items()
        for desk in kinds
    ],
)


def asking(agent, task):
    """Return a reply that calls an agent, whatever the framework calls the tool's argument."""

    def reply(request):
        [tool] = [
            t["function"] for t in request["tools"] if t["function"]["name"] == f"ask_{agent}"
        ]
        argument = next(iter(tool["parameters"]["properties"]))
        return calling(tool["name"], arguments=json.dumps({argument: task}))

    return reply


def script(steps):
    """Return the replies that make each agent's model take its steps."""
    replies = {}
    for step in steps:
        match step["type"]:
            case "handoff":
                reply = to(step["to"], step.get("text"))
            case "call":
                reply = asking(step["to"], step["text"])
            case "tool":
                reply = lambda _: calling("pay")  # noqa: E731
            case _:
                reply = step["text"]
        replies.setdefault(step["agent"], []).append(reply)
    return replies


def routes_in(conversations):
    """Return the routes among the agents that take part, since each more is slow to build."""
    steps = [step for each in conversations for step in each["steps"]]
    specialists = sorted({step["to"] for step in steps if "to" in step} - {"triage"})
    routes = {"triage": specialists} | {name: ["triage"] for name in specialists}
    for step in steps:
        if step["type"] == "handoff" and step["to"] not in routes[step["agent"]]:
            routes[step["agent"]].append(step["to"])
    return routes


def findings(client):
    return [
        (decision.session, outcome.verdict, decision.agent, outcome.better_agent)
        for decision in decisions(client)
        for outcome in decision.outcomes
        if outcome.cause == "wrong_specialist"
    ]


async def compare(desk, conversations, model, sidecar, client):
    """Return the findings, once those through `watch` are known to equal those of the steps."""
    routes = routes_in(conversations)
    chat = desk(model, routes, watch={"client": client}, bare=["triage"])
    with cadmas.Client(sidecar.url, namespace=f"{client.namespace}-", timeout=PATIENCE) as direct:
        for conversation in conversations:
            await chat.restart()
            for steps in dialogues.messages(conversation):
                model.replies, model.requests = script(steps[1:]), []
                with Run(conversation["session"]):
                    await chat.say(steps[0]["text"])
                assert model.speakers == [step["agent"] for step in steps[1:]]
                assert client.flush(PATIENCE)
                direct.steps(conversation["session"], steps, specialists=routes["triage"])
        assert findings(client) == findings(direct)
    return findings(client)


@every_shape
async def test_watch_finds_what_the_steps_show(
    shape, desk, model, sidecar, client, warnings_logged
):
    conversations = dialogues.made_up(shape, 3, wrong=0.5)
    planted = [
        (each["session"], "misdelegation", turn["agent"], turn["better_agent"])
        for each in conversations
        for turn in each["wrong_turns"]
    ]

    assert planted
    assert await compare(desk, conversations, model, sidecar, client) == planted
    assert warnings_logged() == []


@every_shape
@pytest.mark.parametrize("language", ["english", "chinese"])
async def test_watch_finds_what_the_steps_of_public_dialogues_show(
    shape, desk, language, model, sidecar, client
):
    conversations = dialogues.public(f"{language}-{shape}", 2)

    assert await compare(desk, conversations, model, sidecar, client)


async def follow(chat, model, conversations):
    """Return, for each message, whether it is a follow-up, needed a call and went astray first.

    The triage makes the planted wrong turns, and a desk hands back what is not its job.
    """
    results = []
    for conversation in conversations:
        await chat.restart()
        last = None
        for steps in dialogues.messages(conversation):
            first, right = steps[1]["to"], steps[-1]["agent"]
            model.requests.clear()
            model.replies = {name: [to("triage")] for name in conversation["specialists"]}
            model.replies[right] = script([s for s in steps if s.get("agent") == right])[right]
            model.replies["triage"] = [
                lambda request, first=first, right=right: to(
                    first if len(model.requests) == 1 else right
                )(request)
            ]
            with Run(conversation["session"]):
                await chat.say(steps[0]["text"])
            reached = next(name for name in model.speakers if name != "triage")
            results.append(
                (right == last, "triage" in model.speakers, reached != right, first != right)
            )
            last = right
    return results


@pytest.mark.parametrize("desk", desks.SHAPES["hub"])
async def test_the_keyword_alone_saves_calls_and_keeps_follow_ups_with_their_agent(
    desk, model, client
):
    conversations = dialogues.made_up("hub", 50, wrong=0.2)
    watch = {"client": client, "triage": "skip"}
    chat = desk(model, routes_in(conversations), watch=watch, bare=["triage"])
    for each in conversations[:40]:  # which is quicker than playing them
        client.steps(each["session"], each["steps"], specialists=each["specialists"])
    follows, called, astray, planted = zip(
        *await follow(chat, model, conversations[40:]), strict=True
    )

    assert sum(called) <= 0.3 * len(called)
    assert sum(astray) <= 0.4 * sum(planted) > 0
    assert not any(map(all, zip(follows, astray, strict=True)))
