import autogen
import pytest

from cadmas.ag2 import Run, selector, watch
from desks import SHOP, AG2Handoffs, pay
from programs import CELL, conversable
from reported import findings, story, texts
from scripted import calling
from sidecar import favour, outcomes
from strict_provider import Provider, Rules
from test_triage import REFUND, teach, watching


@pytest.fixture
def team(model, client):
    favour(client, "bo", ["ada"])
    user = autogen.ConversableAgent("user", human_input_mode="NEVER")
    return user, conversable(model, "ada"), conversable(model, "bo")


def speakers(members, select, rounds=2, llm_config=False, **rules):
    chat = autogen.GroupChat(
        list(members), max_round=rounds, speaker_selection_method=select, **rules
    )
    manager = autogen.GroupChatManager(chat, silent=True, llm_config=llm_config)
    members[0].initiate_chat(manager, message="Do it", silent=True)
    return [message["name"] for message in chat.messages]


def test_a_human_still_approves_and_none_still_ends_the_chat(team, model, client, monkeypatch):
    favour(client, "bo", [], each=500)
    user, ada, bo = team
    planner, reviewer = conversable(model, "planner"), conversable(model, "reviewer")
    human = autogen.UserProxyAgent("human", code_execution_config=False)
    monkeypatch.setattr("builtins.input", lambda _: "APPROVE")
    order = {user: planner, planner: human, human: ada, ada: reviewer, bo: reviewer}
    select = selector([ada, bo], existing=lambda last, _: order.get(last), client=client, **CELL)

    said = speakers([*team, planner, human, reviewer], select, rounds=20)
    assert said == ["user", "planner", "human", "bo", "reviewer"]
    with pytest.raises(ValueError, match="stands for a human"):
        selector([ada, human], after="user", client=client)


@pytest.mark.parametrize(
    ("mode", "calls"), [("live", ["bo"]), ("shadow", ["selector", "ada"])], ids=["live", "shadow"]
)
def test_auto_is_asked_only_when_the_sidecar_does_not_choose(mode, calls, team, model, client):
    client.put_namespace(mode=mode)
    model.replies["selector"] = ["ada"]
    select = selector(team[1:], after="user", client=client, judge=lambda _: True, **CELL)
    speakers(team, select, llm_config=conversable(model, "selector").llm_config)

    assert model.speakers == calls
    assert outcomes(client) == [(calls[-1], 1)]


def test_a_tool_call_makes_no_decision_and_its_result_goes_back(team, model, client):
    user, ada, bo = team
    autogen.register_function(pay, caller=bo, executor=user, description="Pay")
    model.replies["bo"] = [calling("pay"), "Refunded"]
    select = selector(
        [ada, bo], after="user", client=client, judge=lambda w: w.answer == "Refunded", **CELL
    )

    assert speakers(team, select, rounds=4) == ["user", "bo", "user", "bo"]
    assert outcomes(client) == [("bo", 1)]
    assert [d.outcomes[0].tokens for d in client.list_decisions()] == [50]


def test_the_chats_transition_rules_hold(team, client):
    user, ada, bo = team
    select = selector([ada, bo], after="user", client=client, **CELL)
    rules = {"allowed_or_disallowed_speaker_transitions": {user: [bo]}}

    assert speakers(team, select, speaker_transitions_type="disallowed", **rules) == ["user", "ada"]


def test_one_verdict_counts_once_for_an_agent_that_spoke_twice(team, client):
    user, ada, bo = team
    select = selector(
        [ada, bo], existing=lambda last, _: ada if last is user else user, client=client, **CELL
    )
    with Run() as run:
        speakers(team, select, rounds=4)
    run.report(success=True)

    assert run.agents == ["bo", "bo"]
    assert outcomes(client) == [("bo", 1), ("bo", 1)]
    assert client.list_beliefs(agent="bo")[0].observations == 21


def test_a_judge_works_in_the_thread_that_run_starts(team, client):
    select = selector(team[1:], after="user", client=client, judge=lambda _: 0.5, **CELL)
    chat = autogen.GroupChat(list(team), max_round=2, speaker_selection_method=select)
    team[0].run(autogen.GroupChatManager(chat), message="Do it").process()

    assert outcomes(client) == [("bo", 0.5)]


@pytest.mark.parametrize(("named", "speaker"), [("analyst", "analyst"), ("ada", "bo")])
def test_after_leaves_a_turn_that_was_meant_for_an_outsider(named, speaker, team, model, client):
    model.replies["selector"] = [named]
    select = selector(team[1:], after="user", client=client, judge=lambda _: True, **CELL)
    llm = conversable(model, "selector").llm_config

    assert speakers([*team, conversable(model, "analyst")], select, llm_config=llm)[1] == speaker
    assert outcomes(client) == [("bo", 1)] * (speaker == "bo")


@pytest.mark.parametrize("given", ["chat", "manager"])
async def test_watch_finds_the_managers_wrong_choice(given, model, client):
    teach(client, "chat_manager")
    model.replies["selector"] = ["sales", "refunds"]
    user = autogen.ConversableAgent("user", human_input_mode="NEVER")
    agents = [user, conversable(model, "sales"), conversable(model, "refunds")]
    chat = autogen.GroupChat(agents, max_round=3)
    llm = conversable(model, "selector").llm_config
    manager = autogen.GroupChatManager(chat, silent=True, llm_config=llm)
    watch(chat if given == "chat" else manager, client=client)
    await user.a_initiate_chat(manager, message=REFUND, silent=True)

    assert findings(client) == [("chat_manager", "sales", "refunds")]


def test_a_lone_agent_is_one_conversation(model, client):
    model.replies["ada"] = ["Which order is it?", calling("pay"), "Refunded."]
    ada = watch(conversable(model, "ada"), client=client)
    user = autogen.ConversableAgent("user", human_input_mode="NEVER", default_auto_reply="Order 7")
    autogen.register_function(pay, caller=ada, executor=user, description="Pay")
    user.initiate_chat(ada, message="Refund me", max_turns=3, silent=True)

    assert texts(client) == ["Refund me", "Order 7"]
    assert story(client)[-2:] == ["ada uses pay", "ada reply"]


@pytest.mark.parametrize("level", ["correct", "skip"])
async def test_a_changed_handoff_passes_a_provider_that_signs_its_calls(level, client):
    teach(client)
    with Provider(**{name: Rules(signs=True) for name in SHOP}) as provider:
        provider.scripts["triage"] = lambda _, tools: calling(tools[0])
        desk = AG2Handoffs(provider, SHOP, watch=watching(client, level), bare=SHOP)
        provider.scripts["refunds"] = lambda *_: {"content": "Refunded."}
        history, _ = desk._run([{"role": "user", "name": "user", "content": REFUND}])

    assert provider.log == [("triage", "ok")] * (level == "correct") + [("refunds", "ok")]
    [call] = [call for message in history for call in message.get("tool_calls", ())]
    assert "refunds" in call["function"]["name"]
    assert ("extra_content" in call) is (level == "correct")
