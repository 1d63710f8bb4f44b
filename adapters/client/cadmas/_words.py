"""Reads an agent's reply, for the two things that its place in a conversation cannot show.

A step says whether a reply asked something. A pool also needs to know whether the member is
waiting for an answer, since it asks its judge only about a result.
"""

import re

# A reply with this many characters of plain statements has given something, however it ends.
_SUBSTANTIAL = 400
# Only the two ends of a longer reply are read.
_END = 600


def _any_of(*patterns: str) -> re.Pattern[str]:
    """Compile patterns for text in lower case, which is much faster than ignoring case."""
    return re.compile("|".join(patterns))


# Some chat templates write the opening tag themselves, and a reply that is cut off has no end.
_THOUGHTS = re.compile(r"^.*</think(ing)?>|<think(ing)?>.*", re.DOTALL | re.IGNORECASE)
_QUOTED = re.compile(r'`[^`\n]*`|"[^"\n]*"|\u201c[^\u201d\n]*\u201d|\b\w+://\S*[^\s?.!]')
_SENTENCE_END = re.compile(r"(?<=[.!?\u061f\u037e])\s+|(?<=[\u3002\uff01\uff1f])|\n+")

# The marks of Latin script, Spanish, Chinese and Japanese, Arabic, Greek, Armenian and Ethiopic.
_MARK = re.compile(r"\?(?![\w=&])|[\u00bf\uff1f\u061f\u037e\u055e\u1367]|[\u0370-\u03ff];(\s|$)")
_REQUEST = _any_of(
    r"[すん]か。?$|教えてください|请(提供|告诉|告知)|알려\s?주세요",
    r"\b(please|kindly) (provide|give|send|share|tell|confirm|specify|enter|describe|clarify)\b",
    r"\b(i|we)('ll| will|'d| would| just| first)? need (your|to know|more|a few|some more)\b",
    r"\b(tell me|let me know) (your|the|which|what|when|where|whether)\b",
)
_CLOSING = _any_of(
    r"anything (else|more|further)|(something|what) else|any (other|more|further) (question|help)",
    r"(does|did) (that|this) (help|answer|make sense|work)|is that all|will that be all",
    r"algo más|algo mais|mais alguma|autre chose|(noch|sonst) (etwas|was)|qualcos'altro|nog iets",
    r"что-(нибудь|то) ещ|ещ[её] (что|чем)|чем-(нибудь|то) ещ|شيء آخر",
    r"还有(什么|其他|别的)|還有(什麼|其他)|(他|ほか)に(何か|も|ご)|더 (필요|도와|궁금)",
)
_SUGGESTION = _any_of(
    r"^(would you( also)? like|do you( also)? (want|need)|want|need|shall i|can i)\b"
)
_DONE = _any_of(
    r"\b(ha(s|ve) been|was|were|is now|i've|i have|we've|we have) (\w+ly )?"
    r"(?!(locat|check|verifi|receiv|review|look|plac|order|purchas|charg|deliver)ed)"
    r"(\w+ed|sent|paid)\b",
    r"\bsuccessfully\b|\b(is|all) (done|set|complete)\b|^(done|\w+ed)[.!]$",
)


def spoken(text: str) -> str:
    """Return a model's reply without the thoughts that some models write before it."""
    return (_THOUGHTS.sub("", text) if "<" in text else text).strip()


def asks(text: str) -> bool:
    """Say whether a reply holds a question, as the sidecar would from its text."""
    return bool(_MARK.search(text))


def is_substantial(text: str) -> bool:
    """Say whether a reply holds code, or too much to be a mere remark."""
    return "```" in text or len(text) >= _SUBSTANTIAL


def awaits_answer(text: str, *, acted: bool) -> bool:
    """Say whether a reply needs the user's answer. `acted` says that its agent has used a tool."""
    if "```" in text:
        return False
    ends = text if len(text) <= 2 * _END else f"{text[:_END]}\n{text[-_END:]}"
    plain = _QUOTED.sub("_", ends.lower().replace("\u2019", "'"))
    questions: list[str] = []
    statements: list[str] = []
    for sentence in filter(None, map(str.strip, _SENTENCE_END.split(plain))):
        if not _CLOSING.search(sentence):
            (questions if asks(sentence) or _REQUEST.search(sentence) else statements).append(
                sentence
            )
    if not questions or sum(map(len, statements)) >= _SUBSTANTIAL:
        return False
    done = acted and any(map(_DONE.search, statements))
    return not (done and all(map(_SUGGESTION.search, questions)))
