"""Every program runs twice, bare and with Cadmas, against providers that enforce their rules.

Cadmas must answer whatever the bare program answers, and score no model for a refusal.
test_written_handoffs.py puts the handoffs that Cadmas writes before the same providers.
"""

import copy
import importlib
from dataclasses import dataclass

import pytest
from langchain.agents.middleware import SummarizationMiddleware, wrap_model_call
from langchain_core.language_models import FakeListChatModel
from langgraph.errors import GraphInterrupt

from cadmas import _agents_models, _conversations, _model_call
from model_pools import POOLS, AgentsPool, AutoGenPool, LangChainPool, LiteLLMPool, SwarmPool
from sidecar import favour, lesson, outcomes
from strict_provider import COMPLETION_TOKENS, PROMPT_TOKENS, Provider, Rules

both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
every_pool = pytest.mark.parametrize("kind", [*POOLS, LiteLLMPool], ids=lambda kind: kind.name)
RESPONDING = [kind for kind in POOLS if "responses" not in kind.without]

# The sidecar prefers the program's own model for the first of these, and the other for the second.
OWN, OTHER = "Ask ours", "Ask theirs"
LONG = f"{OTHER} about {'this and that, ' * 400}"


def after_a_tool(status):
    """Return a fault that strikes in the middle of a job."""

    def fault(request):
        last = (request.get("messages") or request["input"])[-1]
        return (status, "Try later") if "tool_call_id" in last or "call_id" in last else None

    return fault


def always(status, message):
    return lambda _: (status, message)


@dataclass
class Case:
    """The two models, the program's own first, and who should answer each message."""

    rules: dict
    chat: list
    takes: tuple = ()
    refusals: int = 0


ALTERNATING = [(OWN, 0), (OTHER, 1), (OWN, 0), (OTHER, 1)]
CASES = {
    "reasoning items": Case(
        {"a-responses": Rules(reasons=True), "b-responses": Rules(reasons=True)},
        ALTERNATING,
        ("responses",),
    ),
    "reasoning items and a model that has none": Case(
        {"a-responses": Rules(reasons=True), "b": Rules()},
        ALTERNATING,
        ("responses",),
    ),
    "a stand-in after reasoning items": Case(
        {
            "a-responses": Rules(reasons=True),
            "b-responses": Rules(reasons=True, fault=after_a_tool(503)),
        },
        [(OTHER, 0), (OWN, 0)],
        ("responses",),
        refusals=1,
    ),
    "thought signatures": Case(
        {"a": Rules(exact=True), "gemini": Rules(signs=True)},
        ALTERNATING,
        ("signatures",),
        refusals=1,
    ),
    "a stand-in that wants thought signatures": Case(
        {"gemini": Rules(signs=True), "b": Rules(fault=after_a_tool(503))},
        [(OTHER, 0), (OWN, 0)],
        ("signatures",),
        refusals=2,
    ),
    "a stand-in after another's thought signatures": Case(
        {"gemini": Rules(signs=True), "gemini-b": Rules(signs=True, fault=after_a_tool(503))},
        [(OTHER, 0)],
        ("signatures",),
        refusals=2,
    ),
    "a stand-in that wants reasoning_content": Case(
        {"deepseek": Rules(thinks=True), "b": Rules(fault=after_a_tool(503))},
        [(OTHER, 0), (OWN, 0)],
        ("reasoning_content",),
        refusals=2,
    ),
    "a history past the context": Case(
        {"large": Rules(), "small": Rules(context=3000)},
        [(OTHER, 1), (LONG, 0), (OTHER, 0), (OTHER, 0)],
        refusals=1,
    ),
    "something unforeseen": Case(
        {"a": Rules(), "b": Rules(fault=always(400, "Unsupported value: 'shape' must be round."))},
        [(OTHER, 0)] * 3,
        refusals=2,
    ),
    "a 404 that is no outage": Case(
        {"a": Rules(), "b": Rules(fault=always(404, "Item with id 'file_7' not found."))},
        [(OTHER, 0)] * 2,
        refusals=2,
    ),
}


@lesson
def divide_the_skills(client, own, other):
    favour(client, own, [other], each=5, skill="ours")
    favour(client, other, [own], each=5, skill="theirs")


class Shop:
    """Runs a chat on fresh providers, and keeps what happened."""

    def __init__(self, client, rules):
        self._client, self._rules, self.names = client, rules, list(rules)
        divide_the_skills(client, *self.names)

    async def run(self, kind, texts, *, bare=False, options=None, **how):
        """Return the answers, and how often the tool ran."""
        lookups = []

        def lookup() -> str:
            """Find the order."""
            lookups.append(1)
            return "order 7"

        fixed = {
            "client": self._client,
            "skill": lambda text: "theirs" if text.startswith(OTHER) else "ours",
            "context": {},
            "explore": False,
            "judge": lambda work: work.task[:30] in work.answer,
        }
        with Provider(**copy.deepcopy(self._rules)) as self.provider:
            self.chat = kind(self.provider.url, self.names, bare=bare, **fixed | (options or {}))
            answers = [await self.chat.ask(text, tool=lookup, **how) for text in texts]
        return answers, len(lookups)

    async def conforms(self, kind, texts, **how):
        expected = await self.run(kind, texts, bare=True, **how)
        assert await self.run(kind, texts, **how) == expected

    def scores(self):
        return [(agent, s) for agent, s in outcomes(self._client) if isinstance(s, int | float)]


def applies(case, kind, stream):
    """Say whether the framework works with such providers by itself."""
    dropped = stream and case.takes and "streamed private state" in kind.without
    return not (dropped or set(case.takes) & set(kind.without))


@pytest.mark.parametrize(
    ("case", "kind", "stream"),
    [
        pytest.param(case, kind, stream, id=f"{name}-{kind.name}{'-streamed' * stream}")
        for name, case in CASES.items()
        for kind in [*POOLS, LiteLLMPool]
        for stream in (False, True)
        if applies(case, kind, stream)
    ],
)
async def test_a_pool_answers_what_the_bare_program_answers(case, kind, stream, client):
    shop = Shop(client, case.rules)

    await shop.conforms(kind, [text for text, _ in case.chat], stream=stream)

    assert shop.scores() == [(shop.names[who], 1) for _, who in case.chat]
    assert len(shop.provider.refusers) <= case.refusals


@both_ways
@pytest.mark.parametrize("other", ["b-responses", "b"])
@pytest.mark.parametrize("kind", RESPONDING, ids=lambda kind: kind.name)
async def test_a_history_that_a_provider_keeps_is_never_lost(kind, other, stream, client):
    shop = Shop(client, {"a-responses": Rules(reasons=True), other: Rules(reasons=True)})

    await shop.conforms(kind, [OTHER, OWN, OTHER, OTHER], stream=stream, by_id=True)

    assert [score for _, score in shop.scores()] == [1] * 4
    assert shop.provider.refusers == []


@pytest.fixture(autouse=True)
def _nothing_stored(monkeypatch):
    monkeypatch.setattr(_agents_models, "_store", _agents_models._Store())


@pytest.mark.parametrize("by_id", [False, True], ids=["whole history", "previous response"])
async def test_a_chat_goes_on_in_a_process_that_has_not_seen_it(by_id, client, monkeypatch):
    class Moving(AgentsPool):
        async def ask(self, *args, **how):
            monkeypatch.setattr(_model_call, "_ended", _conversations.Table())
            _agents_models._store.histories.clear()
            return await super().ask(*args, **how)

    shop = Shop(client, {"a-responses": Rules(reasons=True), "b-responses": Rules(reasons=True)})

    await shop.conforms(Moving, [OTHER, OWN, OTHER, OWN], by_id=by_id)

    assert [score for _, score in shop.scores()] == [1] * 4


@every_pool
@both_ways
async def test_an_error_with_a_status_of_200_is_an_outage(kind, stream, client):
    shop = Shop(client, {"a": Rules(), "b": Rules(fault=always(200, "Provider returned error"))})

    await shop.conforms(kind, [OTHER], stream=stream)

    assert ("b", "unavailable") in outcomes(client)
    assert shop.scores() == [("a", 1)]


@pytest.mark.parametrize("kind", RESPONDING, ids=lambda kind: kind.name)
async def test_such_an_error_is_an_outage_on_the_responses_api_too(kind, client):
    failing = Rules(fault=always(200, "Provider returned error"))
    shop = Shop(client, {"a": Rules(), "b-responses": failing})

    await shop.conforms(kind, [OTHER])

    assert ("b-responses", "unavailable") in outcomes(client)
    assert shop.scores() == [("a", 1)]


@every_pool
async def test_a_refusal_is_paid_for_once_and_costs_the_model_no_other_work(kind, client):
    shop, refusals = Shop(client, {"large": Rules(), "small": Rules(context=3000)}), []
    for text in (LONG, f"{LONG} and more", LONG[:-50], OTHER):
        await shop.run(kind, [text])
        refusals += shop.provider.refusers

    assert refusals == ["small"]
    assert shop.scores() == [("large", 1)] * 3 + [("small", 1)]


@every_pool
async def test_a_safety_filter_of_the_programs_own_model_is_not_got_around(kind, client):
    filtered = always(400, "The prompt triggered our content management policy.")
    shop = Shop(client, {"a": Rules(fault=filtered), "b": Rules()})
    with pytest.raises(Exception, match="content management policy"):
        await shop.run(kind, [OWN])

    assert (shop.provider.speakers, shop.scores()) == ([], [])


@pytest.mark.parametrize("kind", [AutoGenPool, AgentsPool, LangChainPool], ids=lambda k: k.name)
@pytest.mark.parametrize("allowed", [True, False], ids=["asked for", "estimated"])
async def test_a_stream_has_a_cost_that_the_program_does_not_see(kind, allowed, client):
    shop = Shop(client, {"gpt-4o-mini": Rules(), "gpt-4o": Rules(exact=not allowed)})

    await shop.conforms(kind, [OTHER, OTHER], stream=True)

    assert shop.chat.tokens_seen == 0
    assert shop.provider.refusers == ([] if allowed else ["gpt-4o"])
    assert shop.scores() == [("gpt-4o", 1)] * 2
    cost = client.list_decisions()[0].cost
    # Two calls, at OpenAI's $2.50 and $10 for a million tokens. The estimate is of a short chat.
    exact = 2 * (PROMPT_TOKENS * 2.5 + COMPLETION_TOKENS * 10) / 1e6
    assert cost == pytest.approx(exact) if allowed else exact / 3 < cost < exact * 3


@pytest.mark.parametrize("kind", [AutoGenPool, AgentsPool, LangChainPool], ids=lambda k: k.name)
async def test_the_usage_that_a_provider_sends_unasked_reaches_the_program(kind, model, client):
    chat = kind(model.url, ["ada", "bo"], client=client)
    for _ in range(3):
        await chat.ask("Do it", stream=True)
        assert chat.tokens_seen == PROMPT_TOKENS


@pytest.mark.parametrize("keep", [1, 2])
async def test_a_summary_in_the_users_role_is_not_the_task(keep, client):
    shop = Shop(client, {"a": Rules(), "b": Rules()})
    summarizer = SummarizationMiddleware(
        FakeListChatModel(responses=["The account holds $5,120."]),
        trigger=("messages", 3),
        keep=("messages", keep),
    )
    judged = []
    options = {"middleware": [summarizer], "judge": lambda work: judged.append(work.task) or True}

    await shop.run(LangChainPool, [OWN, OTHER], options=options)

    assert "5,120" in str(shop.provider.requests)
    assert judged == [OWN, OTHER]
    assert client.flush()
    assert [decision.text for decision in client.list_decisions()] == [OTHER, OWN]


@pytest.mark.parametrize("kind", [AutoGenPool, LangChainPool], ids=lambda kind: kind.name)
async def test_an_answer_in_the_wrong_form_is_a_failure_and_the_first_model_answers(kind, client):
    shop = Shop(client, {"a": Rules(), "b": Rules()})
    with Provider() as provider:
        provider.scripts["a"] = lambda *_: {"content": '{"answer": "yes"}'}
        chat = kind(
            provider.url, shop.names, client=client, skill="theirs", context={}, explore=False
        )

        assert "yes" in await chat.ask(OTHER, structured=True)

    assert shop.scores() == [("b", 0)]


async def test_an_interrupt_inside_a_pool_goes_straight_through(client):
    asked = []

    @wrap_model_call
    def approve(request, handler):
        asked.append(request.model.model_name)
        raise GraphInterrupt

    shop = Shop(client, {"a": Rules(), "b": Rules()})
    with Provider() as provider:
        chat = LangChainPool(
            provider.url, shop.names, client=client, skill="theirs", context={}, explore=False
        )
        chat._middleware.append(approve)
        await chat.ask(OTHER)

    assert (asked, shop.scores()) == (["b"], [])


TABLES = {"cadmas.autogen._models": AutoGenPool, "cadmas.litellm._strategy": LiteLLMPool}
if SwarmPool in POOLS:
    TABLES["cadmas._swarm_models"] = SwarmPool


@pytest.mark.parametrize(
    ("module", "name"),
    [(module, name) for module in TABLES for name in importlib.import_module(module).PATCHES.names],
)
async def test_a_program_runs_as_before_if_its_framework_lacks_a_name(
    module, name, client, monkeypatch, warnings_logged
):
    table = importlib.import_module(module).PATCHES
    table.undo(None)
    # The framework needs the name itself, so the table is made to look for another.
    monkeypatch.setattr(table, "names", [f"{n}_gone" if n == name else n for n in table.names])
    shop = Shop(client, {"a": Rules(), "b": Rules()})

    await shop.conforms(TABLES[module], [OTHER, OTHER])

    assert set(shop.provider.speakers) == {"a"}
    assert len([warning for warning in warnings_logged() if name in warning]) == 1
