"""What every pool of models must do."""

import asyncio

import pytest

import cadmas
from cadmas import _conversations, _model_call
from model_pools import POOLS
from scripted import calling
from sidecar import counts, favour, outcomes

both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@pytest.fixture(params=POOLS, ids=lambda kind: kind.name)
def kind(request):
    return request.param


@pytest.fixture
def pool(kind, model, client):
    """Return a function that builds a chat with ada, bo and cy, for a sidecar that prefers bo."""
    favour(client, "bo", ["ada", "cy"], each=8)

    def build(names=("ada", "bo", "cy"), **options):
        fixed = {"client": client, "skill": "work", "context": {}, "explore": False}
        return kind(model.url, list(names), **fixed | options)

    return build


@pytest.fixture
def lookups():
    return []


@pytest.fixture
def lookup(lookups):
    def lookup() -> str:
        """Find the order."""
        lookups.append(1)
        return "order 7"

    return lookup


def verdicts(client):
    return [entry for entry in outcomes(client) if entry[1] not in (None, "working", "finished")]


def turn_against_bo(client):
    favour(client, "cy", ["bo"], each=30)


def forget_this_process(monkeypatch):
    monkeypatch.setattr(_model_call, "_open", _conversations.Table())
    monkeypatch.setattr(_model_call, "_ended", _conversations.Table())


def passes(work):
    return "good" in work.answer


async def test_the_model_that_the_judge_passes_comes_to_get_the_work(kind, model, client):
    model.replies = {"ada": ["A bad answer."], "bo": ["A good answer."]}
    for n in range(16):
        await kind(model.url, ["ada", "bo"], client=client, skill="work", judge=passes).ask(f"#{n}")
        assert client.flush()

    assert sum(counts(client).values()) == 16
    assert model.speakers[-8:].count("bo") >= 6


@both_ways
async def test_one_model_keeps_a_job_through_its_tool_calls(pool, model, client, lookup, stream):
    def call(_):
        turn_against_bo(client)
        return calling("lookup")

    model.replies["bo"] = [call, lambda _: calling("lookup"), "A good answer."]
    judged = []
    chat = pool(
        judge=lambda work: judged.append(work) or True,
        prices=dict.fromkeys(["ada", "bo", "cy"], (1e6, 2e6)),
    )

    assert await chat.ask("Where is it?", tool=lookup, stream=stream) == "A good answer."

    assert model.speakers == ["bo"] * 3
    assert verdicts(client) == [("bo", 1)]
    [work] = judged
    assert (work.agent, work.task, work.answer) == ("bo", "Where is it?", "A good answer.")
    assert [m["content"] for m in work.transcript if m["role"] == "tool"] == ["order 7"] * 2
    assert client.list_decisions()[0].cost == 3 * (20 + 2 * 5)


async def test_a_question_keeps_the_model_and_a_new_request_is_routed_afresh(pool, model, client):
    model.replies = {"bo": ["Which order is it?", "A good refund."], "cy": ["A good poem."]}
    chat = pool(judge=passes)
    await chat.ask("Refund me")
    turn_against_bo(client)
    await chat.ask("Order 7")
    await chat.ask("Write a poem about the autumn wind")

    assert model.speakers == ["bo", "bo", "cy"]
    assert verdicts(client) == [("bo", 1), ("cy", 1)]
    assert len({decision.session for decision in client.list_decisions()}) == 1


async def test_a_session_keeps_the_model_in_another_process(pool, model, client, monkeypatch):
    model.replies["bo"] = ["Which order is it?", "A good refund."]
    chat = pool(judge=passes)
    with cadmas.Run("chat-1"):
        await chat.ask("Refund me")
    turn_against_bo(client)
    forget_this_process(monkeypatch)
    with cadmas.Run("chat-1"):
        await chat.ask("Order 7")

    assert model.speakers == ["bo", "bo"]
    assert verdicts(client) == [("bo", 1)]


async def test_chats_at_the_same_time_have_a_job_each(pool, model, client, lookup):
    def echo(request):
        if request["messages"][-1]["role"] != "tool":
            return calling("lookup")
        return str(next(m["content"] for m in request["messages"] if m["role"] == "user"))

    model.replies = {name: [echo] for name in ("ada", "bo", "cy")}
    chats = [pool(judge=lambda work: work.task in work.answer) for _ in range(4)]
    await asyncio.gather(*(c.ask(f"Task {n}.", tool=lookup) for n, c in enumerate(chats)))

    assert [score for _, score in verdicts(client)] == [1] * 4


async def test_a_run_reports_on_the_model(pool, client):
    with cadmas.Run() as run:
        await pool().ask("Do it")
    run.report(success=False)

    assert run.agents == ["bo"]
    assert verdicts(client) == [("bo", 0)]


@both_ways
async def test_a_peer_stands_in_without_running_a_tool_again(
    pool, model, client, lookup, lookups, stream
):
    model.replies = {"bo": [lambda _: calling("lookup"), 503], "ada": ["A good answer."]}
    chat = pool(["ada", "bo"], judge=passes)

    assert await chat.ask("Where is it?", tool=lookup, stream=stream) == "A good answer."

    assert len(lookups) == 1
    assert verdicts(client) == [("bo", "unavailable"), ("ada", 1)]


async def test_the_error_comes_through_when_every_model_is_down(pool, model, client):
    model.replies = {name: [503] for name in ("ada", "bo", "cy")}
    with pytest.raises(Exception, match="scripted"):
        await pool(judge=passes).ask("Do it")

    assert sorted(verdicts(client)) == [(name, "unavailable") for name in ("ada", "bo", "cy")]


async def test_a_request_that_every_model_refuses_teaches_nothing(pool, model, client):
    model.replies = {name: [400, "A good answer."] for name in ("ada", "bo", "cy")}
    with pytest.raises(Exception, match="scripted"):
        await pool(judge=passes).ask("Do it")
    await pool(judge=passes).ask("Do it")

    assert model.speakers == ["bo", "ada", "cy", "bo"]
    assert [score for _, score in verdicts(client)] == ["cancelled", 1]


@both_ways
async def test_a_failed_answer_is_escalated_and_never_seen(pool, model, client, stream):
    model.replies = {"bo": ["A bad answer."], "ada": ["A good answer."]}
    chat = pool(["ada", "bo"], judge=passes, attempts=2)

    assert await chat.ask("Do it", stream=stream) == "A good answer."

    assert verdicts(client) == [("bo", 0), ("ada", 1)]
    second, first = client.list_decisions()
    assert second.after == first.id
    await chat.ask("Write a poem about the autumn wind")
    assert "A bad answer." not in str(model.requests)


async def test_the_likeliest_answer_stands_when_none_passes(pool, model):
    assert await pool(["ada", "bo"], judge=passes, attempts=2).ask("Do it") == "bo did it"
    assert model.speakers == ["bo", "ada"]


@pytest.mark.parametrize(("allowed", "speakers"), [(False, "bo bo"), (True, "bo bo ada")])
async def test_a_job_that_used_a_tool_is_escalated_only_if_that_is_allowed(
    pool, model, lookup, allowed, speakers
):
    model.replies = {"bo": [lambda _: calling("lookup"), "A bad one."], "ada": ["A good one."]}
    chat = pool(["ada", "bo"], judge=passes, attempts=2, repeat_actions=allowed)
    await chat.ask("Where is it?", tool=lookup)

    assert model.speakers == speakers.split()


@pytest.mark.parametrize(
    ("asked", "ability"),
    [("tool", "tools"), ("image", "images"), ("structured", "structured_output")],
)
async def test_a_task_goes_only_to_models_that_can_take_it(
    kind, pool, model, lookup, asked, ability
):
    if asked in getattr(kind, "without", ()):
        pytest.skip(f"{kind.name} cannot ask for {ability}")
    model.replies["cy"] = ['{"answer": "bad"}']
    chat = pool(judge=passes, attempts=3, lacks={"ada": [ability], "bo": [ability]})
    await chat.ask("Do it", **{asked: lookup if asked == "tool" else True})

    assert model.speakers == ["cy"]


async def test_a_job_changes_hands_when_its_model_cannot_read_the_reply(pool, model, client):
    model.replies = {"bo": ["Can you send a photo?"], "ada": ["A good answer."]}
    chat = pool(["ada", "bo"], judge=passes, lacks={"bo": ["images"]})
    await chat.ask("My parcel is broken")
    await chat.ask("Here", image=True)

    assert verdicts(client) == [("bo", "cancelled"), ("ada", 1)]


@pytest.mark.parametrize("controls", [{"mode": "shadow"}, {"share": 0}], ids=["shadow", "control"])
async def test_the_first_model_alone_answers_where_routing_is_off(pool, model, client, controls):
    client.put_namespace(**controls)

    assert await pool(judge=passes, attempts=3).ask("Do it") == "ada did it"

    assert model.speakers == ["ada"]
    assert verdicts(client) == [("ada", 0)]


@both_ways
async def test_the_first_model_answers_while_the_sidecar_is_down(
    kind, model, own_sidecar, own_client, lookup, stream
):
    own_sidecar.stop()
    model.replies["ada"] = [lambda _: calling("lookup"), "A bad answer."]
    chat = kind(model.url, ["ada", "bo"], client=own_client, judge=passes, attempts=2)

    assert await chat.ask("Where is it?", tool=lookup, stream=stream) == "A bad answer."

    assert model.speakers == ["ada", "ada"]


async def test_a_judge_that_raises_leaves_the_answer_alone(pool):
    assert await pool(judge=lambda _: 1 / 0, attempts=2).ask("Do it") == "bo did it"


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"names": ["ada", "ada"]}, "different names"),
        ({"names": []}, "one agent or more"),
        ({"lacks": {"ada": "tools"}}, "a list out of"),
        ({"lacks": {"ada": ["vision"]}}, "a list out of"),
        ({"lacks": {"dee": ["tools"]}}, "not in the pool"),
        ({"attempts": 2}, "needs a judge"),
        ({"juge": passes}, "unknown option"),
    ],
)
def test_a_wrong_option_is_refused_at_set_up(kind, model, client, options, error):
    options = dict(options)
    with pytest.raises((TypeError, ValueError), match=error):
        kind(model.url, options.pop("names", ["ada", "bo"]), client=client, **options)
