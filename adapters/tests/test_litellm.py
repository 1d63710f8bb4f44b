"""A LiteLLM Router in this process. test_litellm_proxy.py has the proxy."""

import inspect
import itertools
import json

import litellm
import openai
import pytest
from litellm.router import CustomRoutingStrategyBase

import cadmas
import scripted
from cadmas.litellm import decision_id, route
from scripted import calling
from sidecar import favour, outcomes
from strict_provider import Provider

ASK = [{"role": "user", "content": "Do it"}]
TOOLS = [{"type": "function", "function": {"name": "lookup", "parameters": {"type": "object"}}}]
# The scripted model reports 20 prompt tokens and 5 completion tokens.
PRICES, COST = {"input_cost_per_token": 0.01, "output_cost_per_token": 0.1}, 0.7
CONTINUES = "enable_mid_stream_fallback_continuation"


@pytest.fixture
def deployment(model):
    def build(name, group="chat", info=None, **more):
        params = {"model": f"openai/{name}", "api_base": model.url, "api_key": "none", **more}
        return {
            "model_name": group,
            "litellm_params": {"max_retries": 0, **PRICES, **params},
            "model_info": {"cadmas_name": name, **(info or {})},
        }

    return build


@pytest.fixture
def routed(client, deployment):
    """Return a function that builds a router. LiteLLM prefers ada, and the sidecar bo."""
    favour(client, "bo", ["ada"], each=8)

    def build(*deployments, settings=None, **options):
        deployments = deployments or (deployment("ada", weight=1), deployment("bo"))
        router = litellm.Router(list(deployments), **{"num_retries": 0, **(settings or {})})
        fixed = {"client": client, "skill": "work", "context": {}, "explore": False}
        return route(router, **fixed | options)

    return build


async def send(router, way, messages=ASK, **arguments):
    """Return a reply, after reading any stream to its end."""
    stream = "stream" in way
    if way.startswith("async"):
        reply = await router.acompletion("chat", messages, stream=stream, **arguments)
        assert not stream or [chunk async for chunk in reply]
    else:
        reply = router.completion("chat", messages, stream=stream, **arguments)
        assert not stream or list(reply)
    return reply


def verdicts(client):
    return [entry for entry in outcomes(client) if entry[1] not in (None, "working", "finished")]


def private_keywords(model):
    """Return what a provider was sent beside a chat completion's own fields."""
    own = {"model", "messages", "stream", "stream_options"}
    return [key for request in model.requests for key in request if key not in own]


every_way = pytest.mark.parametrize("way", ["sync", "async", "sync stream", "async stream"])


@every_way
async def test_a_reply_is_routed_costed_and_rated_by_its_id(routed, model, client, way):
    model.replies["bo"] = ["Is there anything that I can do for you?"]
    reply = await send(routed(), way)
    client.outcome(decision_id=decision_id(reply), success=True)

    assert model.speakers == ["bo"]
    assert private_keywords(model) == []
    assert verdicts(client) == [("bo", 1)]
    assert client.get_decision(decision_id(reply)).cost == pytest.approx(COST)


@every_way
async def test_one_model_keeps_a_job_through_its_tool_calls(routed, model, client, way):
    called = calling("lookup")
    model.replies["bo"] = [called, "Found."]
    router = routed(judge=lambda work: work.answer == "Found.")
    first = await send(router, way, tools=TOOLS)
    favour(client, "ada", ["bo"], each=30)
    result = {"role": "tool", "tool_call_id": called["tool_calls"][0]["id"], "content": "order 7"}
    second = await send(router, way, [*ASK, {"role": "assistant", **called}, result], tools=TOOLS)

    assert model.speakers == ["bo", "bo"]
    assert decision_id(first) == decision_id(second)
    assert verdicts(client) == [("bo", 1)]
    assert client.get_decision(decision_id(first)).cost == pytest.approx(2 * COST)


@pytest.mark.parametrize("stream", [False, True])
async def test_the_responses_api_is_routed_too(routed, deployment, model, client, stream):
    bridged = {"use_chat_completions_api": True}
    router = routed(
        deployment("ada", weight=1, **bridged),
        deployment("bo", **bridged),
        judge=lambda work: (work.task, work.answer) == ("Do it", "bo did it"),
    )
    reply = await router.aresponses(model="chat", input="Do it", stream=stream)
    assert not stream or [event async for event in reply]

    assert private_keywords(model) == []
    assert verdicts(client) == [("bo", 1)]
    assert client.get_decision(decision_id(reply)).cost == pytest.approx(COST)


@every_way
async def test_a_peer_stands_in_and_gets_the_rating(routed, model, client, way):
    model.replies["bo"] = [503]
    reply = await send(routed(), way)
    client.outcome(decision_id=decision_id(reply), success=True)

    assert verdicts(client) == [("bo", "unavailable"), ("ada", 1)]


async def test_a_fallback_to_another_group_is_nobodys_work(routed, deployment, model, client):
    model.replies = {"ada": [503], "bo": [503]}
    deployments = deployment("ada"), deployment("bo"), deployment("cy", "spare")
    reply = await send(routed(*deployments, settings={"fallbacks": [{"chat": ["spare"]}]}), "async")

    assert reply.choices[0].message.content == "cy did it"
    assert decision_id(reply) is None
    assert verdicts(client) == [("bo", "unavailable"), ("ada", "unavailable")]


@every_way
async def test_a_healthy_peer_comes_before_retries_and_fallbacks(
    routed, deployment, model, client, way
):
    model.replies["bo"] = [503]
    deployments = deployment("ada"), deployment("bo"), deployment("cy", "spare")
    settings = {"num_retries": 2, "fallbacks": [{"chat": ["spare"]}]}
    await send(routed(*deployments, settings=settings, judge=lambda _: True), way)

    assert model.speakers == ["bo", "ada"]
    assert verdicts(client) == [("bo", "unavailable"), ("ada", 1)]


@pytest.mark.parametrize("way", ["sync", "async"])
async def test_a_healthy_peer_comes_before_a_later_order(routed, deployment, model, client, way):
    model.replies["bo"] = [503]
    first = deployment("ada", order=1), deployment("bo", order=1)
    await send(routed(*first, deployment("cy", order=2), judge=lambda _: True), way)

    assert model.speakers == ["bo", "ada"]
    assert verdicts(client) == [("bo", "unavailable"), ("ada", 1)]


@pytest.mark.parametrize("way", ["sync", "async"])
async def test_a_providers_error_is_not_hidden_by_the_cooldowns_that_it_began(routed, model, way):
    model.replies = {"ada": [429], "bo": [429]}
    with pytest.raises(litellm.RateLimitError):
        await send(routed(), way)


@pytest.fixture
def breaking(monkeypatch):
    """Return a function that makes some models' streams fail after a first chunk."""
    plain = scripted._Completions._send

    def begin(models, text):
        def send(handler, status, kind, body):
            if any(f'"model": "{name}"' in body for name in models):
                chunk = json.loads(body.splitlines()[0].removeprefix("data: "))
                chunk["choices"] = [{"index": 0, "delta": {"role": "assistant", "content": text}}]
                error = {"error": {"message": "Overloaded", "code": 503}}
                body = "".join(f"data: {json.dumps(e)}\n\n" for e in (chunk, error))
            plain(handler, status, kind, body)

        monkeypatch.setattr(scripted._Completions, "_send", send)

    return begin


@pytest.mark.parametrize("way", ["sync", "async"])
async def test_a_stream_that_breaks_before_its_first_word_still_falls_back(
    routed, deployment, model, client, breaking, way
):
    breaking(["ada", "bo"], "")
    deployments = deployment("ada", weight=1), deployment("bo"), deployment("cy", "spare")
    router = routed(*deployments, settings={"fallbacks": [{"chat": ["spare"]}]})
    if way == "sync":
        chunks = list(reply := router.completion("chat", ASK, stream=True))
    else:
        reply = await router.acompletion("chat", ASK, stream=True)
        chunks = [chunk async for chunk in reply]

    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "cy did it"
    assert (private_keywords(model), decision_id(reply)) == ([], None)
    assert verdicts(client)[0] == ("bo", "unavailable")


async def test_a_responses_stream_falls_back_too(routed, deployment, breaking):
    breaking(["ada", "bo"], "")
    groups = {"ada": "chat", "bo": "chat", "cy": "spare"}
    deployments = [deployment(*each, use_chat_completions_api=True) for each in groups.items()]
    router = routed(*deployments, settings={"fallbacks": [{"chat": ["spare"]}]})
    reply = await router.aresponses(model="chat", input="Do it", stream=True)

    assert "".join([getattr(event, "delta", "") async for event in reply]) == "cy did it"


@pytest.mark.parametrize("way", ["sync stream", "async stream"])
async def test_a_stream_that_has_spoken_is_not_begun_again(routed, model, client, breaking, way):
    breaking(["bo"], "Well")
    with pytest.raises(openai.APIError):
        await send(routed(), way)

    assert (model.speakers, verdicts(client)) == (["bo"], [("bo", "unavailable")])


@pytest.mark.skipif(
    CONTINUES not in inspect.signature(litellm.Router.__init__).parameters,
    reason="this LiteLLM continues no stream",
)
async def test_a_stream_that_a_fallback_may_finish_is_left_alone(routed, model):
    router = routed(settings={CONTINUES: True})
    for way in ("async stream", "async"):
        await send(router, way)

    assert model.speakers == ["ada", "bo"]


async def test_a_filtered_reply_still_reaches_its_fallback(routed, deployment, monkeypatch):
    plain = scripted._Completions._send

    def filtered(handler, status, kind, body):
        reason = '"stop"' if "cy did it" in body else '"content_filter"'
        plain(handler, status, kind, body.replace('"stop"', reason))

    monkeypatch.setattr(scripted._Completions, "_send", filtered)
    deployments = deployment("ada"), deployment("bo"), deployment("cy", "spare")
    router = routed(*deployments, settings={"content_policy_fallbacks": [{"chat": ["spare"]}]})

    assert (await send(router, "async")).choices[0].message.content == "cy did it"


@pytest.mark.parametrize(
    "strategy",
    ["least-busy", "latency-based-routing", "usage-based-routing", "usage-based-routing-v2"],
)
@pytest.mark.parametrize("way", ["sync", "async"])
async def test_every_built_in_strategy_is_narrowed(routed, model, strategy, way):
    reply = await send(routed(settings={"routing_strategy": strategy}), way)

    assert (model.speakers, private_keywords(model)) == (["bo"], [])
    assert decision_id(reply)


async def test_litellms_own_retries_follow_when_every_model_has_failed(routed, model, client):
    model.replies = {"ada": [503, "At last."], "bo": [503]}
    router = routed(settings={"num_retries": 1, "disable_cooldowns": True}, judge=lambda _: True)
    await send(router, "async")

    assert model.speakers == ["bo", "ada", "ada"]
    assert verdicts(client)[-1] == ("ada", 1)


@pytest.mark.parametrize("way", ["sync", "async"])
async def test_one_deployment_that_is_down_is_no_outage_of_its_model(
    routed, deployment, model, client, way
):
    model.replies["east"] = [503]
    east = deployment("east", info={"cadmas_name": "bo"}, weight=1)
    await send(routed(deployment("ada"), east, deployment("bo"), judge=lambda _: True), way)

    assert model.speakers == ["east", "bo"]
    assert verdicts(client) == [("bo", 1)]


@pytest.mark.parametrize("way", ["sync", "async"])
async def test_a_deployment_with_no_weight_gets_no_request(routed, deployment, model, way):
    await send(routed(deployment("ada", weight=1), deployment("bo", weight=0)), way)

    assert model.speakers == ["ada"]


@pytest.mark.parametrize("way", ["sync", "async"])
@pytest.mark.parametrize("set_first", [True, False])
async def test_a_routers_own_strategy_is_left_alone(deployment, model, client, way, set_first):
    router = litellm.Router([deployment("ada"), deployment("bo")])
    turns = itertools.cycle(router.model_list)

    class InTurn(CustomRoutingStrategyBase):
        def get_available_deployment(self, **_):
            return next(turns)

        async def async_get_available_deployment(self, **_):
            return next(turns)

    steps = [
        lambda: router.set_custom_routing_strategy(InTurn()),
        lambda: route(router, client=client),
    ]
    for step in steps if set_first else reversed(steps):
        step()
    for _ in range(3):
        await send(router, way)

    assert model.speakers == ["ada", "bo", "ada"]
    assert private_keywords(model) == []


async def test_a_previous_response_goes_to_the_deployment_that_keeps_it(routed, deployment):
    with Provider() as provider:
        reach = {"api_base": provider.url}
        router = routed(deployment("ada", weight=1, **reach), deployment("bo", **reach))
        first = await router.aresponses(model="chat", input="One")
        await router.aresponses(model="chat", input="Two", previous_response_id=first.id)

    assert provider.log == [("bo", "ok")] * 2


async def test_prices_come_before_litellms_own(routed, client):
    reply = await send(routed(prices={"bo": (1e6, 2e6)}), "async")

    assert client.flush()
    assert client.get_decision(decision_id(reply)).cost == 20 + 2 * 5


async def test_a_callers_bad_request_is_not_held_against_the_model(routed, model, client):
    model.replies = {"ada": [400], "bo": [400]}
    with pytest.raises(litellm.BadRequestError):
        await send(routed(), "async")

    assert [status for _, status in verdicts(client)] == ["cancelled"]


async def test_a_stream_that_is_closed_early_teaches_nothing(routed, client):
    reply = await routed(judge=lambda _: True).acompletion("chat", ASK, stream=True)
    await anext(reply)
    await reply.aclose()

    assert verdicts(client) == [("bo", "cancelled")]


async def test_a_reply_from_the_cache_is_nobodys_work(routed, model, client, monkeypatch):
    monkeypatch.setattr(litellm, "cache", None)
    router = routed(settings={"cache_responses": True}, judge=lambda _: True)
    await send(router, "sync")
    again = await send(router, "sync")

    assert (model.speakers, decision_id(again)) == (["bo"], None)
    assert verdicts(client) == [("bo", 1), ("bo", "cancelled")]


async def test_litellms_own_rules_come_first(routed, deployment, model, client):
    tagged = deployment("ada", tags=["eu"]), deployment("bo", tags=["us"])
    router = routed(*tagged, settings={"enable_tag_filtering": True})
    await send(router, "async", metadata={"tags": ["eu"]})

    [decision] = client.list_decisions()
    assert (model.speakers, decision.agent) == (["ada"], "ada")


async def test_litellm_balances_the_deployments_of_the_chosen_model(routed, deployment):
    twins = [deployment("bo", info={"id": region}) for region in ("east", "west")]
    router = routed(deployment("ada"), *twins)
    served = {(await send(router, "async"))._hidden_params["model_id"] for _ in range(25)}

    assert served == {"east", "west"}


@pytest.mark.parametrize(
    "unable",
    [{"supports_vision": False}, {"base_model": "gpt-3.5-turbo"}],
    ids=["declared", "listed"],
)
async def test_an_image_goes_only_to_a_model_that_sees(routed, deployment, model, unable):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    router = routed(deployment("ada"), deployment("bo", info=unable))
    await send(router, "async", [{"role": "user", "content": [image]}])
    await send(router, "async")

    assert model.speakers == ["ada", "bo"]


@pytest.mark.parametrize("controls", [{"mode": "shadow"}, {"share": 0}], ids=["shadow", "control"])
async def test_litellm_chooses_where_routing_is_off(routed, deployment, client, controls):
    client.put_namespace(**controls)
    router = routed(deployment("bo"), deployment("ada", weight=1))
    with cadmas.Run() as run:
        await send(router, "async")
    run.report(success=True)

    assert verdicts(client) == [("ada", 1)]


async def test_a_router_that_cannot_be_narrowed_answers_and_says_so_once(
    routed, model, warnings_logged, monkeypatch
):
    monkeypatch.setattr("cadmas.litellm._request.EXCLUDED", "_unknown_keyword")
    router = routed()
    for way in ("sync", "async"):
        await send(router, way)

    assert model.speakers == ["ada", "ada"]
    assert private_keywords(model) == []
    assert ["was not routed" in warning for warning in warnings_logged()] == [True]


async def test_other_groups_are_left_alone(routed, deployment, client):
    router = routed(deployment("ada"), deployment("bo"), deployment("cy", "one"), groups=["one"])
    replies = [await router.acompletion(group, ASK) for group in ("chat", "one")]

    assert list(map(decision_id, replies)) == [None, None]
    assert client.list_decisions() == []


@every_way
async def test_litellm_chooses_while_the_sidecar_is_down(
    routed, model, own_sidecar, own_client, way
):
    own_sidecar.stop()
    reply = await send(routed(client=own_client), way)

    assert (model.speakers, decision_id(reply)) == (["ada"], None)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"groups": "chat"}, "a list of model names"),
        ({"attempts": 2}, "attempts cannot be used"),
        ({"juge": "tests"}, "unknown option"),
    ],
)
def test_a_wrong_option_is_refused_at_set_up(deployment, options, error):
    with pytest.raises(TypeError, match=error):
        route(litellm.Router([deployment("ada")]), **options)
