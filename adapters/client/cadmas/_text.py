"""The text of a message, without its images."""

import re
from collections.abc import Mapping

from pydantic_core import to_json

_DATA_URL = re.compile(r"data:[\w.+-]{1,64}/[\w.+-]{1,64}(?:;[\w.+=-]{1,64}){0,4};base64,[\w+/=-]*")
_TEXT_PARTS = ("text", "input_text", "output_text")

# Taggers read only the two ends of a long text, and a request is limited to 4 MiB.
_END = 32_000


def text_of(content: object) -> str:
    """Return the text in a string, an OpenAI-style content part, or a list of them."""
    if isinstance(content, str):
        return _DATA_URL.sub("", content) if "base64," in content else content
    if isinstance(content, Mapping):
        return text_of(content.get("text")) if content.get("type") in _TEXT_PARTS else ""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    return ""


def as_json(value: object) -> str:
    """Return a tool's arguments or a typed answer as text."""
    return text_of(value if isinstance(value, str) else to_json(value, fallback=str).decode())


def shortened(text: str, end: int = _END) -> str:
    """Return a long text's start and end."""
    return text if len(text) <= 2 * end else f"{text[:end]}\n{text[-end:]}"
