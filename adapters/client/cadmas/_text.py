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
        return _DATA_URL.sub("", content) if "base64," in content else content
    if isinstance(content, Mapping):
        return text_of(content.get("text")) if content.get("type") in _TEXT_PARTS else ""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    return ""


def transcript_of(messages: Iterable[Mapping[str, object]]) -> list[dict[str, str]]:
    """Return the text of an OpenAI-style history, with each tool call's id as `call`."""
    transcript = []
    for message in messages:
        call = message.get("tool_call_id") or message.get("call_id")
        role = "tool" if call else message.get("role")
        text = text_of(message.get("content") or message.get("output"))
        if role == "user" or (text and role in ("assistant", "tool")):
            name = message.get("sender") or message.get("tool_name") or message.get("name") or ""
            entry = {"role": str(role), "name": str(name), "content": text}
            transcript.append(entry | {"call": str(call)} if call else entry)
    return transcript


def shortened(text: str, end: int = _END) -> str:
    """Return a long text's start and end."""
    return text if len(text) <= 2 * end else f"{text[:end]}\n{text[-end:]}"
