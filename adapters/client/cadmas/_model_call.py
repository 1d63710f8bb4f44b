"""One call of a pool of models, told to the job that it belongs to.

A pool sees nothing but such calls. So each is a short run of a conversation of its own,
which the next call finds again by the end of its history.
"""

from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Generic, Literal, TypeVar
from uuid import uuid4

from cadmas._attempts import Attempts
from cadmas._conversation import Ask, Conversation, active
from cadmas._floor import judging
from cadmas._job import Job
from cadmas._options import never_raises
from cadmas._outage import is_outage
from cadmas._reply import Reply, classify, is_transfer
from cadmas._router import Router
from cadmas._run import Run, current_run
from cadmas._sessions import History, Key, _Table

T = TypeVar("T")

Ability = Literal["tools", "images", "structured_output"]

_UNROUTED = "a model call was not routed"

# Apart, so that the many conversations that are over do not push out the few with an open job.
_open, _ended = _Table(), _Table()


@dataclass(frozen=True)
class Prompt:
    """What a model is asked. `session` is the framework's name for the conversation."""

    history: History
    needs: Collection[Ability] = ()
    session: str | None = None


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str = ""


@dataclass(frozen=True)
class Completion:
    """What a model answered. `acted` says that its provider ran a tool, or stored the reply."""

    text: str = ""
    calls: Sequence[ToolCall] = ()
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    acted: bool = False
    cost: float | None = None
    """What the framework says that it cost, which then counts in place of the tokens."""


class _Chat(Conversation):
    # The tool calls whose results the next prompt should bring.
    awaited: Sequence[ToolCall] = ()


class ModelCall(Generic[T]):
    """Follows one call through its stand-ins and attempts. T is the framework's reply.

    After `choose`, call `model` and tell `answered` or `failed`. Unless a stand-in has taken
    over, ask `retry` whether to go again. `end` then gives the reply that stands.
    """

    def __init__(self, router: Router, able: Sequence[str], prompt: Prompt) -> None:
        self._router, self._able, self._prompt = router, able, prompt
        run, outer = current_run.get(), active.get()
        outer = outer if outer and outer.running else None
        watched = outer.session if outer else None
        shared = watched if outer and outer.shared else None
        self._named = run.session if run and run._named else shared or prompt.session
        self._session = self._named or watched
        # A named session can be reported on without a Run.
        self._run = run or (Run(self._named) if self._named else None)
        self._chat = _Chat(self._session or (run.session if run else uuid4().hex))
        # Without a job, as for a judge that asks the same pool, the first model answers.
        self.job: Job | None = None
        self._attempts: Attempts[tuple[T, Completion]] | None = None
        self._latest: tuple[T, Completion] | None = None
        self._down: set[str] = set()

    @property
    def model(self) -> str:
        return (self.job and self.job.agent) or self._able[0]

    @property
    def retryable(self) -> bool:
        """Whether another attempt's reply may stand in place of this one."""
        return bool(self.job and self.job.retryable)

    def choose(self) -> None:
        """Find the call's job, or ask the sidecar for a new one. It blocks."""
        if not judging.get():
            with never_raises(_UNROUTED):
                self._find(turn_over=False).floor.judge()
                ask = self._ask()
                self._begin(self._chat.route(ask))

    async def choose_async(self) -> None:
        if not judging.get():
            with never_raises(_UNROUTED):
                await self._find(turn_over=False).floor.judge_async()
                ask = self._ask()
                self._begin(await self._chat.route_async(ask))

    async def conclude_async(self) -> None:
        """In place of a call, take the tool results that end the history for the job's result."""
        with never_raises():
            await self._find(turn_over=True).floor.judge_async()

    def answered(self, reply: T, completion: Completion | None) -> None:
        """Take the model's reply, with what it amounts to if that could be read."""
        self._latest = reply, completion or Completion()
        if job := self.job:
            with never_raises():
                if completion:
                    self._note(job, completion)
                else:
                    job.cancel()

    def failed(self, error: Exception) -> bool:
        """Take the model's error, and say whether a stand-in has taken over.

        That repeats nothing, since the history holds the results of the job's tools.
        """
        self._latest, job = None, self.job
        if not (job and job.decision):
            return False
        self._down.add(self.model)
        with self._chat.trace.current():
            job.failed(error)
        spent = {*self._down, *job.decision.failed}
        peers = [m for m in self._router.order(job.decision) if m in self._able and m not in spent]
        if not (peers and is_outage(error)):
            return False
        self._chat.stand_in(job, peers[0])
        job.start()
        return True

    def retry(self) -> bool:
        """Have the reply judged, and say whether another model is to try. It blocks."""
        self._chat.floor.judge()
        return self._go_on(self._attempts.next(self._latest) if self._attempts else None)

    async def retry_async(self) -> bool:
        await self._chat.floor.judge_async()
        job = await self._attempts.next_async(self._latest) if self._attempts else None
        return self._go_on(job)

    def end(self) -> T | None:
        """Return the reply that stands, or None if every model raised."""
        standing = self._latest
        if self._attempts:
            self.job, standing = self._attempts.standing()
        if standing and self.job:
            with never_raises():
                self._chat.end(interrupted=True)
                self._keep(self.job, standing[1])
        return standing[0] if standing else None

    def reassign(self, model: str) -> None:
        """Give the job to the model that the framework called in place of the chosen one."""
        if self.job and self.job.agent != model:
            self._chat.stand_in(self.job, model)

    def cancel(self) -> None:
        """End the job, with nothing learned."""
        if self.job and self.job.open:
            self.job.cancel()

    def break_off(self, error: BaseException) -> None:
        self._chat.end(error)

    def _find(self, *, turn_over: bool) -> _Chat:
        """Take up the conversation that the history continues, and tell it the tools' results."""
        history, keys = self._prompt.history, list(self._keys())
        found = next(filter(None, map(_open.take, keys)), None)
        if not isinstance(found, _Chat):
            before = next(filter(None, map(_ended.take, keys)), None)
            if before and not self._session:
                self._chat = _Chat(before.session)
            self._chat.shared = bool(self._named and not before and _is_unfinished(history))
            return self._chat
        self._chat, found.shared = found, False
        if job := found.held(self._router):
            outputs = {message.get("call"): message["content"] for message in history}
            for call in found.awaited:
                job.called(call.name, call.arguments, outputs.get(call.id, ""))
            if found.awaited and (turn_over or history[-1]["role"] == "user"):
                found.floor.conclude(job)  # its agent passed on the tools' output as the answer
        return found

    def _ask(self) -> Ask:
        history, held = self._prompt.history, self._chat.held(self._router)
        if held and held.agent not in self._able:
            held.cancel()  # the rest of the job is no measure of it
            held = None
        if not (held or self._chat.shared):
            self._chat = _Chat(self._session or self._chat.session)
        chat = self._chat
        chat.run, chat.history, chat.running = self._run, history, True
        chat.trace.start(open_span=False)
        if said := _trailing(history, "user"):
            chat.user_said("\n".join(filter(None, (m["content"] for m in reversed(said)))))
        chat.request = chat.request or _request(history)
        barred = [name for name in self._router.names if name not in self._able]
        return Ask(self._router, chat.request, None, held.agent if held else self._able[0], barred)

    def _begin(self, chosen: str | None) -> None:
        self.job = self._chat.begin(chosen if chosen and chosen in self._able else self._able[0])
        self._attempts = Attempts(self._chat, self.job)
        self.job.start()

    def _go_on(self, attempt: Job | None) -> bool:
        if attempt:
            self.job = attempt
            attempt.start()
        return bool(attempt)

    def _note(self, job: Job, completion: Completion) -> None:
        job.stop()
        if completion.cost is None:
            job.used(completion.prompt_tokens, completion.completion_tokens)
        else:
            job.spent(completion.cost)
        job.acted |= completion.acted
        floor, text = self._chat.floor, completion.text
        if not completion.calls:
            (job.gave if "structured_output" in self._prompt.needs else job.said)(text)
            floor.replied(job)
            if job.reply() in (Reply.TOOL_OUTPUT, Reply.REFUSAL) and job.open:
                floor.conclude(job)
        elif not _work(completion.calls):
            # A job that has given nothing goes on, if the next agent has the same pool.
            words = classify(text, worked=job.acted) if text.strip() else Reply.REMARK
            if words is Reply.RESULT or (job.acted and words is not Reply.QUESTION):
                job.said(text)
                floor.conclude(job)

    def _keep(self, job: Job, completion: Completion) -> None:
        history, chat = self._prompt.history, self._chat
        if completion.calls:
            key = self._key(history, completion.calls[0].id)
        else:
            key = self._key(history, (_request(history), completion.text.strip()))
        if job.open:
            chat.awaited, chat.run, chat.history = _work(completion.calls), None, ()
            _open.put(key, chat)
        else:
            _ended.put(key, _Chat(chat.session))

    def _keys(self) -> Iterator[Key]:
        """Yield what the pool's last reply may have been kept under."""
        history = self._prompt.history
        earlier = history[: len(history) - len(_trailing(history, "user"))]
        for result in _trailing(earlier, "tool"):
            yield self._key(earlier, result.get("call"))
        if earlier and earlier[-1]["role"] == "assistant":
            yield self._key(earlier, (_request(earlier), earlier[-1]["content"].strip()))

    def _key(self, history: History, reply: Hashable) -> Key:
        pool = self._router.settings.client, self._router.names
        # Some servers number their tool calls, so that an id alone tells no chats apart.
        return Key((pool, self._named, hash(reply)), frozenset([hash(_request(history))]))


def _work(calls: Sequence[ToolCall]) -> list[ToolCall]:
    return [call for call in calls if not is_transfer(call.name)]


def _trailing(history: History, role: str) -> list[dict[str, str]]:
    """Return the messages of one role that end a history, the last first."""
    return list(takewhile(lambda message: message["role"] == role, reversed(history)))


def _request(history: History) -> str:
    return next((m["content"] for m in reversed(history) if m["role"] == "user"), "")


def _is_unfinished(history: History) -> bool:
    """Say whether a history shows a job under way, which another process may have begun."""
    last = next((m for m in reversed(history) if m["role"] != "user"), None)
    return last is not None and (
        last["role"] == "tool" or classify(last["content"], worked=False) is Reply.QUESTION
    )
