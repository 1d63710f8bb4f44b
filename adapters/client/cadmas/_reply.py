"""Tells a result from a question, a refusal and a passing remark.

Structure (tool calls and handoffs) is weighed in _job.py. This file reads the words,
and takes whatever it does not recognize for a result.
"""

import enum
import re


class Reply(enum.Enum):
    """What an agent's latest words amount to."""

    RESULT = enum.auto()
    QUESTION = enum.auto()
    REFUSAL = enum.auto()
    REMARK = enum.auto()
    """Silence, or words such as "Let me transfer you" that leave the request as it was."""
    TOOL_OUTPUT = enum.auto()


# A reply with this many characters of plain statements has given something, however it ends.
_SUBSTANTIAL = 400
# Only the two ends of a longer reply are read.
_END = 600


def _any_of(*patterns: str) -> re.Pattern[str]:
    """Compile patterns for text in lower case, which is much faster than ignoring case."""
    return re.compile("|".join(patterns))


_QUOTED = re.compile(r'`[^`\n]*`|"[^"\n]*"|\u201c[^\u201d\n]*\u201d|\b\w+://\S*[^\s?.!]')
_SENTENCE_END = re.compile(r"(?<=[.!?\u061f\u037e])\s+|(?<=[\u3002\uff01\uff1f])|\n+")

_QUESTION = _any_of(
    r"\?[\s*_)]*$",
    # The marks of Spanish, Chinese and Japanese, Arabic, Greek, Armenian and Ethiopic.
    r"[\u00bf\uff1f\u061f\u037e\u055e\u1367]",
    r"[\u0370-\u03ff];$",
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
_INVITATION = _any_of(
    r"\b(how|what) (can|may) (i|we) (be )?(help|assist|do for|of (help|service|assistance))"
)
_OFFER = _any_of(r"^(would you( also)? like|do you( also)? (want|need)|want|need|shall i|can i)\b")
_DONE = _any_of(
    r"\b(ha(s|ve) been|was|were|is now|i've|i have|we've|we have) (\w+ly )?"
    r"(?!(locat|check|verifi|receiv|review|look|plac|order|purchas|charg|deliver)ed)"
    r"(\w+ed|sent|paid)\b",
    r"\bsuccessfully\b|\b(is|all) (done|set|complete)\b|^(done|\w+ed)[.!]$",
)
_REFUSAL = _any_of(
    r"\bsorry\b(?! (for|about|to hear))|\bapologi[sz]e\b(?! for)|\bapologies\b(?! for)",
    r"\bi('m| am) (afraid|unable|not able|not the right)\b|\bi (can ?not|can't|couldn't|could not)\b",
    r"\bi (don't|do not) (know|handle|deal|have access)\b|\bi (can )?only (handle|deal|help|do|sell)",
    r"\b(not|isn't|outside( of)?|beyond) my (area|department|job|scope|field|expertise|remit)\b",
    r"\b(can ?not|can't|unable to) (help|assist)\b|\bwrong (department|desk|team|agent)\b",
    r"lo siento|no puedo|désolé|je ne peux pas|tut mir leid|nicht zuständig|kann ich (leider )?nicht",
    r"desculp|não posso|mi dispiace|non posso|извините|не могу|آسف|عذرا",
    r"抱歉|对不起|對不起|我(无法|不能)|申し訳|すみません|できません|죄송",
)
_REMARK = _any_of(
    r"\b(transfer|connect|redirect|direct|rout|forward|hand|pass|send|put|switch)(e|r?ing)? you\b",
    r"\b(transferring|handing|passing|routing|forwarding|redirecting) (to|back|over|off|this|it)\b",
    r"\b(let me|i'll|i will) (transfer|hand|pass|route|forward|redirect|escalate)\b",
    r"\b(i|we)('ve| have) (transferr|direct|redirect|rout|forward)ed (you|your request) to\b",
    r"^\W*(transferred to \w+, adopting|handing off to)|\b(one|just a) (moment|second)\b|\bhold on\b",
    r"\b(that|this|it)('s| is) (one|a \w+) for\b|\bhandled by\b",
    r"transf[ie][eè]r[oe]\b|le paso|(ich )?verbinde (sie|dich)|leite (sie|dich)|перевожу|переведу",
    r"转接|轉接|おつなぎ|転送します|연결해",
)
_COURTESY = _any_of(
    r"^(sure|of course|certainly|ok|okay|hello|hi|thanks|thank you|no problem|got it)\W*$",
    r"^(i'm |i am )?(so |very )?sorry (for|about|to hear)|^i understand\b",
    r"^(thanks|thank you) for (your patience|waiting)\W*$",
)
_TRANSFER_NAME = re.compile(
    r"transfer|hand_?(off|over|back)|(route|switch|back|escalate|delegate|go|return)_?to", re.I
)
_NEW_REQUEST = _any_of(
    r"\bnever ?mind\b|\bforget (it|that|about|the)\b|\bchanged my mind\b|\bon second thought",
    r"\b(new|different|another|unrelated) (question|request|topic|matter)\b",
)
_ASIDE = _any_of(r"^\W*(actually|also|by the way|btw|wait)\b|\binstead\b|\bone more thing\b")
_RETRY = _any_of(r"\b(again|retry|redo|wrong|incorrect|didn't work|did not work)\b")


def classify(text: str, *, worked: bool) -> Reply:
    """Read what an agent wrote. `worked` says that it has called a tool for this request."""
    if "```" in text:
        return Reply.RESULT
    sentences = filter(None, map(str.strip, _SENTENCE_END.split(_QUOTED.sub("_", _ends(text)))))
    questions: list[str] = []
    statements: list[str] = []
    for sentence in sentences:
        if not _CLOSING.search(sentence):
            (questions if _QUESTION.search(sentence) else statements).append(sentence)
    if sum(map(len, statements)) >= _SUBSTANTIAL:
        return Reply.RESULT
    if questions:
        done = worked and any(map(_DONE.search, statements))
        return Reply.RESULT if done and all(map(_OFFER.search, questions)) else Reply.QUESTION
    content = [sentence for sentence in statements if not _COURTESY.search(sentence)]
    if content and _REFUSAL.search(content[0]):
        return Reply.REFUSAL
    if all(_REMARK.search(s) or _REFUSAL.search(s) for s in content):
        return Reply.REMARK
    return Reply.RESULT


def is_transfer(tool: str) -> bool:
    """Say whether a tool that led to a handoff is, by its name, for nothing else."""
    return bool(_TRANSFER_NAME.search(tool))


def drops_request(text: str) -> bool:
    """Say whether the user plainly gives up the request that was under way."""
    return bool(_NEW_REQUEST.search(_ends(text)))


def may_change_topic(text: str) -> bool:
    """Say whether the user's words could begin a new request, and not answer a question."""
    return bool(_ASIDE.search(_ends(text)))


def invites_request(text: str) -> bool:
    """Say whether an agent asks what the user wants, and not about a request that it has."""
    return bool(_INVITATION.search(_ends(text)))


def asks_again(task: str, earlier: str) -> bool:
    """Say whether a task repeats an earlier one."""
    task, earlier = task.strip(), earlier.strip()
    return task in earlier or earlier in task or bool(_RETRY.search(_ends(task)))


def _ends(text: str) -> str:
    ends = text if len(text) <= 2 * _END else f"{text[:_END]}\n{text[-_END:]}"
    return ends.lower().replace("\u2019", "'")
