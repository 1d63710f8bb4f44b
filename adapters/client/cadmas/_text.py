"""The text of a message, without its images."""

import re
from collections.abc import Iterable, Mapping

_DATA_URL = re.compile(r"data:[\w.+-]{1,64}/[\w.+-]{1,64}(?:;[\w.+=-]{1,64}){0,4};base64,[\w+/=-]*")
_TEXT_PARTS = ("text", "input_text", "output_text")

# Taggers read only the two ends of a long text, and a request is limited to 4 MiB.
_END = 32_000


def text_of(content: object) -> str:
    """Return the text in a string, an OpenAI-style content part, or a list of them."""
    if isinstance(content, str):
        return _DATA_URL.sub("", content)
    if isinstance(content, Mapping):
        return text_of(content.get("text")) if content.get("type") in _TEXT_PARTS else ""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    return ""


def request_in(messages: Iterable[Mapping[str, object]]) -> str:
    """Return what the user last said in an OpenAI-style history, or else its last text."""
    said = [(m.get("role"), text_of(m.get("content") or m.get("output"))) for m in messages]
    texts = [text for role, text in said if text and role == "user"]
    return (texts or [text for _, text in said if text] or [""])[-1]


def shortened(text: str) -> str:
    """Return a long text's start and end."""
    return text if len(text) <= 2 * _END else f"{text[:_END]}\n{text[-_END:]}"
