"""Conversations with a shop, as steps, in the three shapes that teams have.

Some requests go to a wrong desk first, and each conversation lists those wrong turns.
"""

import json
import os
import random
from pathlib import Path

import pytest

THINGS = ["kettle", "lamp", "blender", "desk fan", "toaster", "radio", "heater", "iron"]
REQUESTS = {
    "sales": [
        "I would like to buy a {}.",
        "Do you have a {} in stock?",
        "What does a new {} cost?",
    ],
    "refunds": [
        "Please refund my {}.",
        "I want my money back for the {}.",
        "I am returning the {}.",
    ],
    "repairs": ["My {} is broken.", "The {} has stopped working.", "Can you repair my {}?"],
}
FOLLOW_UPS = [
    "How long will it take?",
    "Yes, go ahead.",
    "It is order 4417.",
    "Thanks, that is all.",
]
ANSWERS = [
    "Of course! I have taken care of that for you. Is there anything else that I can do?",
    "Thank you for your patience. That is all set, and you will get an e-mail shortly.",
    "I can see it here. Shall I go ahead?",
]
EXCUSES = [
    None,
    "I'll get you over to the team that knows all about this. They are wonderful!",
    "What a good question. A colleague of mine is much better placed to help with it.",
]


def made_up(shape, count, *, wrong=0.25, follow_ups=2, seed=0):
    rng = random.Random(seed)
    return [
        _conversation(f"{shape}-{number}", shape, wrong, follow_ups, rng) for number in range(count)
    ]


def public(name, count):
    """Return the shortest conversations with wrong turns in a file of the public data."""
    if not (folder := os.environ.get("BENCHMARK_DATA")):
        pytest.skip("needs the public data in BENCHMARK_DATA")
    with (Path(folder) / "conversations" / f"{name}.jsonl").open(encoding="utf-8") as lines:
        planted = [each for each in map(json.loads, lines) if each["wrong_turns"]]
    return sorted(planted, key=lambda each: len(each["steps"]))[:count]


def messages(conversation):
    """Return a conversation's steps, in one list for each message of the user's."""
    parts = []
    for step in conversation["steps"]:
        if step["type"] == "user":
            parts.append([])
        parts[-1].append(step)
    return parts


def _conversation(session, shape, wrong, follow_ups, rng):
    steps, wrong_turns, speaker = [], [], "triage"
    for desk in rng.sample(sorted(REQUESTS), 2):
        request = rng.choice(REQUESTS[desk]).format(rng.choice(THINGS))
        for text in (request, *rng.sample(FOLLOW_UPS, follow_ups)):
            steps.append({"type": "user", "text": text})
            if shape == "sticky" and speaker not in ("triage", desk):
                steps.append({"type": "handoff", "agent": speaker, "to": "triage"})
            if text is request and rng.random() < wrong:
                other = rng.choice(sorted(REQUESTS.keys() - {desk, speaker}))
                wrong_turns.append({"step": len(steps), "agent": other, "better_agent": desk})
                steps += _visit(shape, other, text, rng.choice(EXCUSES), serves=False)
            visit = _visit(shape, desk, text, rng.choice(ANSWERS), serves=True)
            steps += visit[1:] if shape == "sticky" and speaker == desk else visit
            speaker = desk
    fields = {"specialists": sorted(REQUESTS), "steps": steps, "wrong_turns": wrong_turns}
    return {"session": session, **fields}


def _visit(shape, desk, text, words, *, serves):
    work = [{"type": "tool", "agent": desk, "name": "pay"}] * serves
    if shape == "tools":
        call = {"type": "call", "agent": "triage", "to": desk, "text": text}
        reply = {"type": "reply", "agent": desk, "text": words or "That is not for me."}
        return [call, *work, reply, *[reply | {"agent": "triage"}] * serves]
    last = {"type": "reply"} if serves else {"type": "handoff", "to": "triage"}
    handoff = {"type": "handoff", "agent": "triage", "to": desk}
    return [handoff, *work, {**last, "agent": desk, "text": words}]
