"""A model call's usage, as tokens and as money."""

import random
from types import SimpleNamespace

import genai_prices
import pytest
from openai.types import CompletionUsage

from cadmas._model_usage import Spend, Usage, estimate_usage, read_usage, spend_of

MILLION = 1_000_000


@pytest.mark.parametrize(
    "reported",
    [
        CompletionUsage(
            prompt_tokens=90,
            completion_tokens=10,
            total_tokens=100,
            prompt_tokens_details={"cached_tokens": 60},
        ),
        {"input_tokens": 90, "output_tokens": 10, "input_tokens_details": {"cached_tokens": 60}},
        {"input_tokens": 90, "output_tokens": 10, "input_token_details": {"cache_read": 60}},
        {"input_token_count": 90, "output_token_count": 10, "cache_read_input_token_count": 60},
    ],
    ids=["chat completions", "responses", "langchain", "agent framework"],
)
def test_usage_is_read_in_each_spelling(reported):
    assert read_usage(reported) == Usage(90, 10, cache_read=60)


@pytest.mark.parametrize("reported", [None, {}, {"prompt_tokens": 0, "completion_tokens": 0}])
def test_a_usage_of_nothing_is_unknown(reported):
    assert spend_of(read_usage(reported), "gpt-4o") == Spend(None, None)


# OpenAI's prices for a million tokens of gpt-4o: $2.50 in, $1.25 from the cache, and $10 out.
@pytest.mark.parametrize(
    "model", ["gpt-4o", "gpt-4o-2024-08-06", "openai/gpt-4o", "openai:gpt-4o", "litellm/gpt-4o"]
)
def test_a_known_model_is_priced_with_its_cached_tokens(model):
    spend = spend_of(Usage(1000, 100, cache_read=400), model)
    assert spend.cost == pytest.approx((600 * 2.5 + 400 * 1.25 + 100 * 10) / MILLION)
    assert spend.tokens == 1100


@pytest.mark.parametrize("model", ["our-own", "ollama/llama3", "llama3.1:8b", "", None, object()])
def test_an_unknown_model_has_tokens_and_no_cost(model):
    assert spend_of(Usage(70, 30), model, {"another": (1, 1)}) == Spend(None, 100)


def test_prices_override_the_list_by_agent_or_by_model():
    usage, prices = Usage(MILLION, MILLION), {"gpt-4o": (1, 2), "local": (0, 0)}
    assert spend_of(usage, "gpt-4o", prices, agent="writer").cost == 3
    assert spend_of(usage, "gpt-4o", prices, agent="local").cost == 0


@pytest.mark.parametrize(
    "model", ["gpt-4o", "claude-sonnet-4-5", "gemini-2.5-pro", "perplexity/sonar"]
)
def test_the_remembered_rates_give_the_lists_own_price_in_every_tier(model):
    dice = random.Random(1)
    for prompt in (1, 199_999, 200_000, 200_001, *(dice.randint(1, 400_000) for _ in range(10))):
        output, read, written = dice.randint(0, 5000), prompt // 3, prompt // 5
        counts = genai_prices.Usage(
            input_tokens=prompt,
            output_tokens=output,
            cache_read_tokens=read,
            cache_write_tokens=written,
        )
        listed = float(genai_prices.calc_price(counts, model, provider_id="litellm").total_price)
        assert spend_of(Usage(prompt, output, read, written), model).cost == pytest.approx(listed)


def test_more_cached_tokens_than_input_still_have_a_price():
    assert spend_of(Usage(10, 0, 50, 50), "gpt-4o").cost == pytest.approx(10 * 1.25 / MILLION)


def test_a_total_has_no_cost_unless_every_part_has():
    priced, unpriced = Spend(0.5, 10), Spend(None, 5)
    assert Spend() + priced + priced == Spend(1.0, 20)
    assert priced + unpriced + priced == Spend(None, 25)


def test_an_estimate_counts_the_text_of_any_messages_and_no_image():
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 9000}}
    prompt = [
        "x" * 40,
        {"role": "user", "content": [{"type": "text", "text": "x" * 40}, image]},
        {"type": "function_call_output", "call_id": "1", "output": "x" * 40},
        SimpleNamespace(content="x" * 40),
    ]
    assert estimate_usage(prompt, "é" * 20) == Usage(40, 10)
