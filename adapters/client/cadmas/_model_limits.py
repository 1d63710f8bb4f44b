"""Why a model refuses a request, and which requests it is therefore spared."""

import re
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from cadmas._model_prompt import Attempt, Placeholder, Prompt, Translation
from cadmas._outage import is_refusal

_TOO_LONG = re.compile(r"context.?(length|window|size)|too (long|large)|too many (input )?tokens")
_POLICY = re.compile(r"content.?(policy|filter|management)|moderation|guardrail|flagged")
_PLACEHOLDERS: dict[Placeholder, str] = {
    "thought_signature": "thought.?signature",
    "reasoning_content": "reasoning_content",
}
# What frameworks raise when a model has answered, but not in the form that was asked for.
_BAD_OUTPUT = {"StructuredOutputError", "OutputParserException", "LengthFinishReasonError"}

# Each refusal in a row spares a model this many times more requests of its kind.
_BACKOFF = 16
_MAX_STRIKES = 3
# Lengths are estimates, so a prompt that is a little shorter would be refused too.
_MARGIN = 0.9
_MAX_REMEMBERED = 1000


def is_bad_output(error: BaseException) -> bool:
    """Say whether an error is the model's own failure, and no refusal."""
    classes = {cls.__name__ for cls in type(error).__mro__}
    return bool(classes & _BAD_OUTPUT) or bool(
        re.search("tool_use_failed|json_invalid", str(error))
    )


def is_final(error: BaseException) -> bool:
    """Say whether an error is a safety filter's or the program's own, and not one to get around."""
    return not is_refusal(error) or bool(_POLICY.search(str(error).lower()))


def amended(attempt: Attempt, prompt: Prompt, error: BaseException) -> Attempt | None:
    """Return another way to put a refused request to the same model, if there is one."""
    reason = str(error).lower()
    if _TOO_LONG.search(reason) or _POLICY.search(reason):
        return None
    plainer = replace(attempt, asks_usage=False) if attempt.asks_usage else None
    if plainer and re.search("stream_options|include_usage", reason):
        return plainer
    ways = [(extent, attempt.placeholder) for extent in Translation if extent > attempt.translation]
    if not attempt.placeholder:
        ways += [
            (Translation.ALL, p) for p, name in _PLACEHOLDERS.items() if re.search(name, reason)
        ]
    for extent, placeholder in ways:
        if list(messages := prompt.translated(extent, placeholder)) != list(attempt.messages):
            return replace(attempt, messages=messages, translation=extent, placeholder=placeholder)
    return plainer if is_refusal(error) else None


@dataclass
class _Refusal:
    """Covers prompts of at least this many tokens."""

    tokens: float
    strikes: int
    spared: int = 1


class Limits:
    """What one model has taken and refused in this process."""

    def __init__(self) -> None:
        # Whether to ask for a stream's usage. The first stream shows if it comes unasked.
        self.asks_usage: bool | None = None
        self.placeholder: Placeholder | None = None
        self._met: set[str] = set()
        self._longest = 0
        # By the needs that the model had never met before, or None for a prompt that was too long.
        self._refusals: dict[frozenset[str] | None, _Refusal] = {}

    def spares(self, prompt: Prompt) -> bool:
        """Say whether the model would refuse a prompt. Now and then it is tried again."""
        covering = [r for r in self._covering(prompt).values() if r.spared < _BACKOFF**r.strikes]
        for refusal in covering:
            refusal.spared += 1
        return bool(covering)

    def took(self, prompt: Prompt, attempt: Attempt, *, gave_usage: bool) -> None:
        self.placeholder = attempt.placeholder
        if prompt.lacks_usage and not attempt.asks_usage:
            self.asks_usage = self.asks_usage is None and not gave_usage
        self._met = {*prompt.needs, *(self._met if len(self._met) < _MAX_REMEMBERED else ())}
        self._longest = max(self._longest, prompt.tokens)
        for needs in self._covering(prompt):
            self._refusals.pop(needs, None)

    def refused(self, prompt: Prompt, error: BaseException) -> None:
        """Remember the refusal of a prompt that another model has taken, and so was valid."""
        if _TOO_LONG.search(str(error).lower()):
            self._refusals[None] = _Refusal(_MARGIN * prompt.tokens, _MAX_STRIKES)
            return
        needs, longer = frozenset(prompt.needs) - self._met, prompt.tokens > self._longest
        tokens = 0 if needs and not longer else _MARGIN * prompt.tokens
        if earlier := self._refusals.get(needs):
            strikes = min(earlier.strikes + 1, _MAX_STRIKES)
            self._refusals[needs] = _Refusal(min(tokens, earlier.tokens), strikes)
        elif len(self._refusals) < _MAX_REMEMBERED:
            # With nothing new in the prompt, one refusal shows no pattern.
            self._refusals[needs] = _Refusal(tokens, 1 if needs or longer else 0)

    def _covering(self, prompt: Prompt) -> dict[frozenset[str] | None, _Refusal]:
        return {
            needs: refusal
            for needs, refusal in list(self._refusals.items())
            if prompt.tokens >= refusal.tokens and all(n in prompt.needs for n in needs or ())
        }


# By client and model, since servers build the same pool anew for each request.
_limits: WeakKeyDictionary[object, dict[str, Limits]] = WeakKeyDictionary()


def limits_of(client: object, model: str) -> Limits:
    return _limits.setdefault(client, {}).setdefault(model, Limits())
