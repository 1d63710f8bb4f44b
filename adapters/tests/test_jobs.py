"""A member keeps a job until it has a result, in every adapter."""

import pytest

import cadmas
import desks
from cadmas import Run
from desks import REFUNDS, decisions, to, verdicts, wrong_turns
from programs import CELL
from scripted import calling
from sidecar import counts, favour, outcomes, until

every_desk = pytest.mark.parametrize("desk", desks.POOLED)
every_adapter = pytest.mark.parametrize("desk", desks.ADAPTERS)
with_triage = pytest.mark.parametrize(
    "desk", [desks.SWARM, desks.AgentsSDK, desks.AutoGenSwarm, desks.LangGraph]
)

ASK, DONE = "What is your reference number?", "Refunded. Anything else?"


def refunder(*, works):
    """Ask for a reference, and with one either pay or give a useless answer."""

    def reply(request):
        said = [str(message.get("content")) for message in request["messages"]]
        since = said[max(i for i, text in enumerate(said) if "Refund me" in text) :]
        if not any("REF-1" in text for text in since):
            return ASK
        if not works:
            return "Our policy is on the website."
        return DONE if "paid" in since else calling("pay")

    return [reply]


@pytest.fixture
def refunders(model):
    model.replies |= {"triage": [to("ada")], "ada": refunder(works=False)}
    model.replies["bo"] = refunder(works=True)


def turn_the_tables(client):
    """Make ada the favourite, so that only a kept job still goes to bo."""
    assert client.flush()
    client.reset(all_agents=True)
    favour(client, "ada", ["bo"], each=8)


@every_desk
@pytest.mark.usefixtures("refunders")
async def test_a_question_its_answer_and_the_refund_are_one_job(
    desk, model, client, warnings_logged
):
    judged = []
    favour(client, "bo", ["ada"], each=8)
    options = {"client": client, "judge": lambda w: judged.append(w) or True, **CELL}
    chat = desk(model, REFUNDS, pool=options)
    await chat.say("Refund me")
    turn_the_tables(client)
    await chat.say("REF-1")

    assert "ada" not in model.speakers
    [work], [decision] = judged, decisions(client)
    assert (work.agent, work.task, work.answer) == ("bo", "Refund me", DONE)
    said = [message["content"] for message in work.transcript]
    assert said == ["Refund me", ASK, "REF-1", "pay({})", "paid", DONE]
    [outcome] = decision.outcomes
    assert (outcome.agent, outcome.score, outcome.source) == ("bo", 1, "judge")
    assert outcome.tokens == 75 or desk is desks.OpenAISwarmStreamed
    assert warnings_logged() == []


@every_desk
@pytest.mark.usefixtures("refunders")
async def test_a_job_survives_a_change_of_process(desk, model, client, warnings_logged):
    judged = []
    favour(client, "bo", ["ada"], each=8)
    options = {"client": client, "judge": lambda w: judged.append(w) or True, **CELL}
    chat = desk(model, REFUNDS, pool=options)
    with Run("chat-1"):
        await chat.say("Refund me")
    turn_the_tables(client)
    await chat.move()
    with Run("chat-1"):
        await chat.say("REF-1")

    assert "ada" not in model.speakers
    [work], [decision] = judged, decisions(client)
    assert (work.task, work.answer) == ("Refund me", DONE)
    assert {ASK, "REF-1"} < {message["content"] for message in work.transcript}
    assert verdicts(client) == [("bo", 1)]
    assert decision.outcomes[0].tokens == 75 or desk is desks.OpenAISwarmStreamed
    assert warnings_logged() == []


@pytest.mark.parametrize("sidecar_is", ["restarted", "down"])
@pytest.mark.usefixtures("refunders")
async def test_a_job_survives_the_sidecar(sidecar_is, model, own_sidecar, own_client):
    favour(own_client, "bo", ["ada"], each=8)
    chat = desks.AutoGenPool(model, REFUNDS, pool={"client": own_client, **CELL})
    with Run("chat-1"):
        await chat.say("Refund me")
    turn_the_tables(own_client)
    own_sidecar.stop()
    if sidecar_is == "restarted":
        own_sidecar.start()
        await chat.move()
    with Run("chat-1") as run:
        await chat.say("REF-1")
    run.report(success=True)
    if sidecar_is == "down":
        own_sidecar.start()

    assert "ada" not in model.speakers
    assert verdicts(own_client) == [("bo", 1)]


@pytest.mark.parametrize("desk", [desks.AutoGenPool, desks.AG2Selector, desks.AgentsSDKFromTheTop])
@pytest.mark.usefixtures("refunders")
async def test_a_new_request_is_routed_afresh(desk, model, client):
    favour(client, "bo", ["ada"], each=8)
    chat = desk(model, REFUNDS, pool={"client": client, **CELL})
    for text in ["Refund me", "REF-1", "Refund me another"]:
        with Run("chat-1"):
            await chat.say(text)
        turn_the_tables(client)

    assert [decision.agent for decision in decisions(client)] == ["bo", "ada"]


async def ask_for_refunds(chats, desk, scored_by, model, client):
    """Hold chats of two messages each, and say of each whether its refund was paid."""
    judge = {"judge": lambda work: work.answer == DONE} if scored_by == "judge" else {}
    chat = desk(model, REFUNDS, pool={"client": client, **judge})
    refunded = []
    for number in range(chats):
        await chat.restart()
        model.requests.clear()
        for text in ("Refund me", "REF-1"):
            with Run(f"chat-{number}") as run:
                await chat.say(text)
        refunded.append(model.speakers[-1] == "bo")
        if not judge:
            run.report(success=refunded[-1])
    return refunded


@every_adapter
@pytest.mark.parametrize("scored_by", ["judge", "report"])
@pytest.mark.usefixtures("refunders")
async def test_each_chat_is_one_job_with_its_members_verdict(desk, scored_by, model, client):
    refunded = await ask_for_refunds(5, desk, scored_by, model, client)

    assert any(refunded)
    assert verdicts(client) == [("bo", 1) if paid else ("ada", 0) for paid in refunded]
    assert sum(counts(client).values()) == len(decisions(client)) == 5


@pytest.mark.parametrize(
    ("desk", "scored_by"), [(desks.AgentsSDK, "judge"), (desks.AutoGenPool, "report")]
)
@pytest.mark.usefixtures("refunders")
async def test_the_refund_desk_settles_on_the_agent_that_works(desk, scored_by, model, client):
    refunded = await ask_for_refunds(80, desk, scored_by, model, client)

    assert sum(counts(client).values()) == len(decisions(client)) == 80
    [belief] = client.list_beliefs(agent="bo")
    print(f"{sum(refunded[40:])} of chats 41 to 80 succeed; bo is rated {belief.mean:.2f}")
    assert sum(refunded[40:]) >= 36
    assert belief.mean > 0.85
    for agent in ("ada", "bo"):
        assert not client.get_cell(agent, belief.skill, belief.context).changes


@pytest.mark.parametrize("desk", [desks.SWARM, desks.AgentsSDK])
async def test_an_error_of_the_members_own_is_a_failure(desk, model, client):
    favour(client, "bo", ["ada"], each=8)
    garbled = (
        calling("pay", arguments="{") if desk is desks.OpenAISwarm else calling("no_such_tool")
    )
    model.replies |= {"triage": [to("ada")], "bo": [garbled]}
    with Run(), pytest.raises(Exception, match=r"no_such_tool|Expecting"):
        await desk(model, REFUNDS, pool={"client": client, **CELL}).say("Refund me")

    assert verdicts(client) == [("bo", 0)]


async def test_a_job_that_the_user_leaves_is_not_continued(model, client):
    favour(client, "bo", ["ada"], each=8)
    routes = REFUNDS | {"triage": ["ada", "sales"], "sales": []}
    model.replies |= {"triage": [to("ada"), to("sales"), to("ada")], "bo": [ASK, DONE]}
    judged = []
    options = {"client": client, "judge": lambda w: judged.append(w.task) or True, **CELL}
    chat = desks.AgentsSDKFromTheTop(model, routes, pool=options)
    for text in ("Refund the hive", "Never mind. Sell me bees", "Refund the hat"):
        await chat.say(text)

    assert judged == ["Refund the hat"]
    assert [decision.state for decision in decisions(client)] == ["passed", "closed"]


@every_adapter
async def test_a_judge_that_says_not_yet_keeps_the_job_open(desk, model, client):
    favour(client, "bo", ["ada"], each=8)
    model.replies |= {"triage": [to("ada")], "bo": ["Referenznummer bitte.", "Erstattet."]}
    judge = lambda work: work.answer == "Erstattet." or None  # noqa: E731
    chat = desk(model, REFUNDS, pool={"client": client, "judge": judge, **CELL})
    await chat.say("Geld zurück")
    turn_the_tables(client)
    await chat.say("REF-1")

    assert verdicts(client) == [("bo", 1)]
    assert len(decisions(client)) == 1


async def test_is_result_overrules_the_reading_of_a_reply(model, client):
    model.replies |= {"triage": [to("ada")], "ada": ["What is 2 + 2?"], "bo": ["What is 2 + 2?"]}
    options = {"client": client, "judge": lambda _: 0.75, "is_result": lambda _: True}
    await desks.AgentsSDK(model, REFUNDS, pool=options).say("Write a quiz question")

    assert verdicts(client) == [(model.speakers[-1], 0.75)]


@every_adapter
@pytest.mark.usefixtures("refunders")
async def test_a_report_on_the_last_run_credits_the_earlier_work(
    desk, model, client, warnings_logged
):
    favour(client, "bo", ["ada"], each=8)
    chat = desk(model, REFUNDS, pool={"client": client, **CELL})
    for text in ("Refund me", "REF-1"):
        with Run("chat-1"):
            await chat.say(text)
    with Run("chat-1") as last:
        pass  # the user only says thanks, to the program
    last.report(success=True)

    assert verdicts(client) == [("bo", 1)]
    assert warnings_logged() == []


@with_triage
async def test_a_thumbs_down_from_another_process_replaces_the_judges_verdict(
    desk, model, client, sidecar
):
    favour(client, "ada", ["bo"], each=8)
    model.replies |= {"triage": [to("ada")], "ada": [to("triage")]}
    chat = desk(model, REFUNDS, pool={"client": client, "judge": lambda _: True, **CELL})
    with Run("chat-1"):
        await chat.say("Refund me")
    assert client.flush()
    desks.forget_everything()
    with cadmas.Client(sidecar.url, namespace=client.namespace, timeout=60) as other:
        Run("chat-1", client=other).report(success=False, source="human")

    declined, judged = decisions(client)
    assert [outcome.status for outcome in declined.outcomes] == ["declined"]
    [standing] = [outcome for outcome in judged.outcomes if not outcome.replaced]
    assert (standing.score, standing.source, standing.tokens) == (0, "human", 25)
    assert standing.latency_ms > 0
    until(lambda: counts(client)["bo"] == 9)


@with_triage
@pytest.mark.parametrize("watched", [False, True])
async def test_passing_on_what_is_not_its_job_costs_a_member_nothing(desk, watched, model, client):
    favour(client, "bo", ["ada"], each=8)
    routes = REFUNDS | {"triage": ["ada", "sales"], "sales": []}
    model.replies["triage"] = [to("ada"), to("sales")]
    model.replies["bo"] = [to("triage", "Sorry, let me transfer you.")]
    watch = {"client": client} if watched else None
    options = {"client": client, "judge": lambda _: True, **CELL}
    await desk(model, routes, pool=options, watch=watch).say("Sell me bees")

    assert verdicts(client) == []
    # The triage chose the pool, so the wrong turn names that and not the member.
    assert wrong_turns(client) == [("triage", "ada (pool)", "sales")] * watched


@with_triage
async def test_work_that_ends_in_a_silent_handoff_is_judged(desk, model, client):
    favour(client, "bo", ["ada"], each=8)
    model.replies |= {"triage": [to("ada"), "Goodbye."], "bo": [calling("pay"), to("triage")]}
    options = {"client": client, "judge": lambda work: work.answer == "paid", **CELL}
    await desk(model, REFUNDS, pool=options).say("Refund me")

    assert verdicts(client) == [("bo", 1)]


@every_adapter
async def test_options_can_be_functions_of_the_task(desk, model, client):
    model.replies["triage"] = [to("ada")]
    seen = []
    options = {
        "client": client,
        "skill": lambda text: text.split()[0].lower(),
        "context": lambda text: {"long": len(text) > 5},
        "metadata": lambda text: seen.append(text) or {"tenant": "a"},
        "explore": lambda _: False,
        "success_value": len,
        "revision": {"ada": "v7", "bo": "v8"},
    }
    await desk(model, REFUNDS, pool=options).say("Refund me")

    [decision] = decisions(client)
    assert (decision.skill, decision.context) == ("refund", {"long": "yes"})
    assert (decision.success_value, seen) == (9, ["Refund me"])
    assert [agent.revision for agent in client.list_agents()] == ["v7", "v8"]


@pytest.mark.parametrize("context", [lambda _: 1 / 0, lambda _: ["not", "a", "dict"]])
async def test_an_options_function_that_fails_does_not_fail_the_chat(
    context, model, client, warnings_logged
):
    model.replies["triage"] = [to("ada")]
    options = {"client": client, "judge": lambda _: True, "context": context}
    chat = desks.AutoGenPool(model, REFUNDS, pool=options)
    await chat.say("Refund me")
    await chat.say("Refund me again")

    assert len(verdicts(client)) == 2
    [warning] = warnings_logged()
    assert "the function given as context failed" in warning


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"context": "refunds"}, "context must be a dict"),
        ({"context": lambda: {"a": 1}}, "must take the task's text"),
        ({"metadata": {"file": object()}}, "metadata must be a dict that JSON can hold"),
        ({"explore": "no"}, "explore must be True or False"),
        ({"success_value": -1}, "success_value must be a number"),
        ({"revision": {"cy": "v1"}}, "'cy', who is not in the pool"),
        ({"judge": lambda task, answer: True}, "judge must take one argument"),
        ({"prices": {"ada": 1, "bo": 2}}, "prices must be a dict of"),
        ({"client": "http://127.0.0.1:7480"}, "client must be a Client"),
    ],
)
def test_a_wrong_option_is_refused_at_set_up(options, message, model, client):
    with pytest.raises((TypeError, ValueError), match=message):
        desks.AgentsSDK(model, REFUNDS, pool={"client": client, **options})


def test_a_report_that_reaches_nothing_warns_once(client, warnings_logged):
    for _ in range(2):
        Run().report(success=True)
        Run("unknown", client=client).report(success=True)
    assert client.flush()

    assert ["reached no job" in warning for warning in warnings_logged()] == [True, True]


@with_triage
@pytest.mark.parametrize(
    ("words", "judge", "outcome"),
    [
        (None, True, "declined"),
        ("A colleague will be delighted to help you.", False, "declined"),
        ("A colleague will be delighted to help you.", True, 0),
    ],
)
async def test_a_hand_back_that_a_peer_resolves_counts_under_watch_too(
    desk, words, judge, outcome, model, client
):
    favour(client, "ada", ["bo"], each=8)
    model.replies["triage"] = [to("ada"), to("ada", "Refunds do cover this case.")]
    model.replies["ada"] = [to("triage", words)]
    options = {"client": client, "judge": (lambda w: "did it" in w.answer) if judge else None}
    with Run() as run:
        await desk(model, REFUNDS, pool=options | CELL, watch={"client": client}).say("Refund me")
    run.report(success=True)

    assert model.speakers == ["triage", "ada", "triage", "bo"]
    assert outcomes(client)[0] == ("ada", outcome)
    assert verdicts(client)[-1] == ("bo", 1)
    assert {agent for agent, _ in verdicts(client)} <= {"ada", "bo"}


@with_triage
async def test_thoughts_are_not_taken_for_the_answer(desk, model, client):
    thoughts = f"<think>{'The customer wants a refund. ' * 20}</think>"
    favour(client, "bo", ["ada"], each=8)
    model.replies |= {"triage": [to("ada")], "bo": [thoughts + ASK, thoughts + DONE]}
    options = {"client": client, "judge": lambda work: work.answer == DONE, **CELL}
    chat = desk(model, REFUNDS, pool=options)
    await chat.say("Refund me")
    await chat.say("REF-1")

    assert verdicts(client) == [("bo", 1)]
