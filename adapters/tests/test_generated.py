"""Properties that hold for any conversation, on seeded ones."""

import asyncio
import random
import re
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

import cadmas
import desks
from cadmas import Run
from desks import decisions, to
from programs import CELL
from scripted import calling
from sidecar import counts, favour, until

ROUTES = {
    "triage": ["ada", "sales"],
    "ada": ["triage"],
    "bo": ["triage"],
    "sales": ["triage", "ada"],
}
CHATS, MESSAGES = 3, 3


def script(model, seed):
    """Make each reply depend only on the seed and on the conversation so far."""

    def reply(request):
        said = [str(message.get("content")) for message in request["messages"]]
        asked = max(i for i, text in enumerate(said) if text.startswith("Request"))
        steps[said[asked]] = step = steps.get(said[asked], 0) + 1
        name = request["model"]
        rng = random.Random(zlib.crc32(f"{seed} {said[asked]} {step} {name}".encode()))
        target = rng.choice(ROUTES[name])
        moves = [
            (5 if name == "triage" else 1, to(target)(request)),
            (1, to(target, "Sorry, let me transfer you")(request)),
            (0.5, to(target, "Here is a first part.")(request)),
            (1.5, calling("pay")),
            (1.5, "Which order is it?"),
            (0.3, "I cannot help with that."),
            (1.5, "It is done."),
            (0.3, rng.choice([400, 503])),
        ]
        weights, replies = zip(*moves, strict=True)
        return "It is done." if step > 5 else rng.choices(replies, weights)[0]

    steps = {}
    model.replies |= {name: [reply] for name in ROUTES}


async def talk(desk, model, seed, scoring=None, **settings):
    """Hold several chats at once, and return their transcripts."""
    script(model, seed)
    rng, loop = random.Random(seed), asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(4 * CHATS))
    sessions = [rng.choice([None, "shared", f"chat-{number}"]) for number in range(CHATS)]

    async def chat(number, session):
        mine, inner = desk(model, ROUTES, **settings), desk(model, ROUTES, **settings)
        transcript = []

        def nest():
            text = f"Request {number}, nested {len(transcript)}"
            transcript.append(asyncio.run_coroutine_threadsafe(attempt(inner, text), loop).result())

        mine.on_pay = nest  # a run inside a tool, which inherits the tool's context
        for turn in range(MESSAGES):
            with Run(session) as run:
                transcript.append(await attempt(mine, f"Request {number}.{turn}"))
            if scoring and (number + turn) % 2:
                run.report(success=turn == 1, source=scoring)
        return transcript

    return await asyncio.gather(*(chat(n, session) for n, session in enumerate(sessions)))


async def attempt(chat, text):
    try:
        return await chat.say(text)
    except Exception as error:
        await chat.restart()
        return type(error).__name__, "503" in str(error)


def check_each_job_counts_once(client, before):
    """Return how many jobs have a verdict."""
    scored = 0
    for decision in decisions(client):
        standing = [
            o for o in decision.outcomes if o.score is not None and not (o.replaced or o.retracted)
        ]
        assert len(standing) <= 1, decision
        scored += len(standing)
    until(lambda: sum(counts(client).values()) - before <= scored)  # a replacement takes a refold
    return scored


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("desk", desks.FRAMEWORKS)
async def test_watch_shadow_mode_and_the_control_group_change_nothing_and_each_job_counts_once(
    desk, seed, model, sidecar, client, warnings_logged
):
    bare = await talk(desk, model, seed)
    assert await talk(desk, model, seed, "human", watch={"client": client}) == bare
    assert check_each_job_counts_once(client, 0)
    if desk is desks.AG2Handoffs:  # its patterns have no place for a pool
        return

    for live, controls in enumerate([{"share": 0} if seed % 2 else {"mode": "shadow"}, {}]):
        with cadmas.Client(sidecar.url, namespace=f"{client.namespace}{live}", timeout=60) as other:
            other.put_namespace(**controls)
            favour(other, "bo", ["ada"], each=3)
            pool = {"client": other, "judge": lambda work: "done" in work.answer, **CELL}
            watch = {"client": other, "triage": "skip", "skippable": ["triage"]}
            said = await talk(desk, model, seed, "human", watch=watch, pool=pool)
            assert (said != bare) == live
            assert check_each_job_counts_once(other, 6)
    # Chats that share a session can give it verdicts that contradict each other.
    expected = re.compile("reached no job|outcome_conflict")
    assert [warning for warning in warnings_logged() if not expected.search(warning)] == []
