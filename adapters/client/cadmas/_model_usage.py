"""What a model call used, in tokens and in money. The two are never added or compared."""

import functools
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from cadmas._text import text_of

Prices = Mapping[str, tuple[float, float]]

# Where providers and frameworks keep each count. All of them count cached tokens as input.
_INPUT = ("input_tokens", "prompt_tokens", "input_token_count")
_OUTPUT = ("output_tokens", "completion_tokens", "output_token_count")
_CACHE_READ = (
    "input_tokens_details.cached_tokens",
    "prompt_tokens_details.cached_tokens",
    "input_token_details.cache_read",
    "cache_read_input_token_count",
    "prompt_cache_hit_tokens",
)
_CACHE_WRITE = (
    "input_tokens_details.cache_write_tokens",
    "prompt_tokens_details.cache_creation_tokens",
    "input_token_details.cache_creation",
    "cache_creation_input_token_count",
)

# A token is about four bytes of UTF-8, in most languages.
_BYTES_PER_TOKEN = 4
# Prices change at multiples of these: with a prompt's length, and with the time of day.
_TIER_TOKENS = 8000
_PERIOD_SECONDS = 1800


@dataclass(frozen=True)
class Usage:
    """The tokens of one call. `input` includes those read from or written to a cache."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True)
class Spend:
    """What calls cost, in dollars, and their tokens. None is unknown, and never free."""

    cost: float | None = None
    tokens: int | None = None

    def __bool__(self) -> bool:
        return self.cost is not None or self.tokens is not None

    def __add__(self, other: "Spend") -> "Spend":
        """Return the total, whose cost is unknown if that of either part is."""
        if not (self and other):
            return self or other
        cost = None if self.cost is None or other.cost is None else self.cost + other.cost
        return Spend(cost, (self.tokens or 0) + (other.tokens or 0) or None)


def read_usage(reported: object) -> Usage | None:
    """Read any framework's usage, an object or a dict. One that does not know says 0, or None."""
    usage = Usage(*(_count(reported, at) for at in (_INPUT, _OUTPUT, _CACHE_READ, _CACHE_WRITE)))
    return usage if usage.input or usage.output else None


def estimate_usage(prompt: object, reply: object) -> Usage:
    """Estimate a call that reported nothing. Each is a text, or a list of texts or messages."""
    return Usage(_tokens(prompt), _tokens(reply))


def spend_of(
    usage: Usage | None, model: object, prices: Prices | None = None, agent: str | None = None
) -> Spend:
    """Price a call: by `prices` under the agent's name or the model's, or else by the list."""
    if usage is None:
        return Spend()
    name, tokens = model if isinstance(model, str) else "", usage.input + usage.output
    if prices and (price := prices.get(agent or "") or prices.get(name)):
        return Spend((price[0] * usage.input + price[1] * usage.output) / 1e6, tokens)
    return Spend(_list_price(usage, name), tokens)


def _list_price(usage: Usage, model: str) -> float | None:
    tier = max(1, -(-usage.input // _TIER_TOKENS)) * _TIER_TOKENS
    if not (rates := model and _rates(model, tier, int(time.time()) // _PERIOD_SECONDS)):
        return None
    read = min(usage.cache_read, usage.input)
    counts = 1, usage.input, usage.output, read, min(usage.cache_write, usage.input - read)
    # The list has entries without a price.
    return sum(rate * count for rate, count in zip(rates, counts, strict=True)) or None


@functools.lru_cache(maxsize=1024)
def _rates(model: str, tier: int, _period: int) -> tuple[float, ...]:
    """Return the price of a request, and what each token of a Usage adds, or nothing if unlisted.

    genai-prices takes as long over one call as `watch` may over a whole turn.
    """
    import genai_prices  # on first use, since it takes most of a second to load

    def price(listed: tuple[str, str], **counts: int) -> Decimal:
        usage = genai_prices.Usage(**{"input_tokens": tier, **counts})
        return genai_prices.calc_price(usage, listed[1], provider_id=listed[0]).total_price

    name = model.removeprefix("litellm/").removeprefix("models/")
    # The list reads "provider/model" as LiteLLM does. LangChain writes "provider:model".
    for listed in ("litellm", name), ("litellm", name.replace(":", "/", 1)), ("aws", name):
        with suppress(LookupError):
            base = price(listed)
            each = base - price(listed, input_tokens=tier - 1)
            others = ("output_tokens", "cache_read_tokens", "cache_write_tokens")
            added = (price(listed, **{count: 1}) - base for count in others)
            return tuple(map(float, (base - each * tier, each, *added)))
    return ()


def _count(reported: object, paths: tuple[str, ...]) -> int:
    for path in paths:
        value = reported
        for name in path.split("."):
            value = value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
        if isinstance(value, int) and value > 0:
            return value
    return 0


def _tokens(content: object) -> int:
    if isinstance(content, list | tuple):
        return sum(map(_tokens, content))
    if isinstance(content, Mapping) and "type" not in content:
        return _tokens(content.get("content"))
    if isinstance(content, Mapping):  # a part, or an item of the Responses API
        return sum(_tokens(content.get(key)) for key in ("text", "content", "output", "arguments"))
    if not isinstance(content, str):
        return _tokens(content.content) if hasattr(content, "content") else 0
    return -(-len(text_of(content).encode(errors="replace")) // _BYTES_PER_TOKEN)
