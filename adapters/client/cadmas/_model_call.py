"""One call of a pool of models, told to the job that it belongs to.

A pool sees nothing but such calls. So each leaves its conversation in a table, where the next
finds it by the end of its history.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Generic, TypeVar
from uuid import uuid4

from cadmas._conversations import Key, Table
from cadmas._errors import never_raises, warn_once
from cadmas._model_limits import Limits, amended, is_bad_output, is_final, limits_of
from cadmas._model_prompt import Attempt, Completion, Prompt, ToolCall, Translation
from cadmas._model_usage import Spend, Usage, estimate_usage, spend_of
from cadmas._outage import is_outage
from cadmas._pool_job import History, Job, State, checking, standing
from cadmas._pool_jobs import Jobs
from cadmas._recorder import current, current_turn
from cadmas._router import Router
from cadmas._run import Run, current_run
from cadmas._specialists import is_transfer
from cadmas._words import awaits_answer

T = TypeVar("T")


@dataclass
class _Conversation:
    """What a pool remembers of a conversation from one call to the next."""

    session: str
    jobs: Jobs | None = None
    request: str = ""
    # The tool calls whose results the next prompt should bring.
    awaited: Sequence[ToolCall] = ()
    # The models whose private state may be in the history, and in its current turn. "" is unknown.
    authors: set[str] = field(default_factory=set)
    turn_authors: set[str] = field(default_factory=set)
    refused_by: set[str] = field(default_factory=set)


# Apart, so that the many conversations that are over do not push out the few with an open job.
_open: Table[_Conversation] = Table()
_ended: Table[_Conversation] = Table()


class ModelCall(Generic[T]):
    """Follows one call through its stand-ins and retries. T is the framework's reply.

    After `choose`, make the `attempt`, and tell `answered` or `failed`. Unless that has brought
    another attempt, ask `retry` for one. `end` then gives the reply that stands.
    """

    def __init__(
        self, router: Router, listed: Mapping[str, object], prompt: Prompt, *, rated: bool = False
    ) -> None:
        """`listed` has the models that can take the prompt, each with its name in price lists."""
        self._router, self._listed, self._prompt = router, listed, prompt
        self.first = next(iter(listed))
        run, self._outer, self._turn = current_run.get(), current(), current_turn()
        watched = self._outer.session if self._outer else None
        shared = watched if self._outer and self._outer.jobs.named else None
        self._named = run.session if run and run._named else shared or prompt.session
        self._session = self._named or watched
        # A named session can be reported on without a Run.
        self._run = run or (Run(self._named) if self._named else None)
        self._rated = rated or bool(self._run)
        self._conversation = _Conversation(self._session or (run.session if run else uuid4().hex))
        self._failures: dict[str, Exception] = {}
        self._resumes = False
        self._answers: dict[Job | None, tuple[T, Completion, Attempt]] = {}
        # Without a job, as for a judge that asks the same pool, the first model answers.
        self.job: Job | None = None
        self.give_to(self.first)

    async def choose(self) -> None:
        """Find the call's job, or ask the sidecar for a new one."""
        if not checking.get():
            with never_raises("a model call was not routed"):
                if job := self._find():
                    await job.judge()
                await self._route()

    async def conclude(self) -> None:
        """In place of a call, take the tool results that end the history for the job's result."""
        if job := self._find():
            job.conclude()
            await job.judge()

    def give_to(self, model: str) -> None:
        """Make a model the next to be asked, and give it the job."""
        job, conversation, limits = self.job, self._conversation, self._limits(model)
        if job and job.state is not State.JUDGED:
            if job.agent != model or job.state is State.CLOSED:
                job.pause()
                job.stand_in(model)
            job.start()
        extent, messages = Translation.NONE, self._prompt.messages
        if conversation.authors - {model}:
            in_turn = conversation.turn_authors - {model}
            extent = Translation.ALL if in_turn else Translation.EARLIER_TURNS
            with never_raises("a history was not translated"):
                messages = self._prompt.translated(extent, limits.placeholder)
        asks = self._prompt.lacks_usage and bool(limits.asks_usage)
        held = bool(job and job.retryable)
        self.attempt = Attempt(model, messages, extent, limits.placeholder, asks, held)

    def answered(self, reply: T, completion: Completion | None) -> None:
        """Take a reply, with what it amounts to if that could be read."""
        self._answers[self.job] = reply, completion or Completion(), self.attempt
        with never_raises():
            if completion:
                self._learn_limits(completion)
                self._note(completion)
            else:
                self.cancel()

    def is_void(self, completion: Completion) -> bool:
        """Say whether a reply holds nothing at all, like a gateway's error with a status of 200."""
        given = completion.text or completion.calls or completion.usage or self.attempt.usage
        return not (given or completion.acted or _trailing(self._prompt.history, "tool"))

    def failed(self, error: Exception) -> bool:
        """Take the model's error, and say whether there is another attempt to make.

        That repeats nothing, since the history holds the results of the job's tools.
        """
        with never_raises("no other model stood in"):
            self.report(error)
            if self.job and self.job.wants_retry and is_bad_output(error):
                return False
            if _is_unscored(error) and (again := amended(self.attempt, self._prompt, error)):
                self.attempt = again
                return True
            self._failures[self.attempt.model] = error
            if peer := next((m for m in self._stand_ins(error) if m not in self._failures), None):
                self.give_to(peer)
                return True
        return False

    def report(self, error: BaseException) -> None:
        """Tell the job of an outage or of a bad output. No other error says anything of a model."""
        if self.job and not _is_unscored(error):
            self.job.failed(error)

    async def retry(self) -> bool:
        """Have the reply judged, and say whether another model is to try."""
        if self.job:
            await self.job.judge()
            with never_raises("a failed answer was not retried"):
                if job := await self.job.retry():
                    self._begin(job, job.agent or self.first)
                    return True
        return False

    def end(self) -> T | None:
        """Return the reply that stands, or None if every model raised."""
        if self.job not in self._answers:
            self.cancel()
        job = self.job and standing(self.job, [job for job in self._answers if job])
        if job not in self._answers:
            return None
        reply, completion, attempt = self._answers[job]
        if job:
            with never_raises():
                job.pause()
                self._keep(job, completion, attempt)
        return reply

    def cancel(self) -> None:
        """End the job, with nothing learned."""
        if self.job:
            self.job.cancel()

    def break_off(self, error: BaseException) -> None:
        """End a call whose reply was cut short."""
        self.report(error)
        self.cancel()

    def _limits(self, model: str) -> Limits:
        return limits_of(self._router.settings.client, model)

    def _find(self) -> Job | None:
        """Take up the conversation that the history continues, and return its open job."""
        history, keys = self._prompt.history, list(self._keys())
        taken = (table.take(key) for table in (_open, _ended) for key in keys)
        if found := next(filter(None, taken), None):
            self._conversation = found
        elif any(message["role"] != "user" for message in history):
            self._conversation.authors = {self.first}  # as it would be without the pool
        self._resumes = bool(self._named and not found and _is_unfinished(history))
        job = found.jobs.held(self._router) if found and found.jobs else None
        if job and found:
            outputs = {message.get("call"): message["content"] for message in history}
            for call in found.awaited:
                job.called(call.name, call.arguments, outputs.get(call.id, ""))
            if found.awaited and history[-1]["role"] == "user":
                job.conclude()  # its agent passed on the tools' output as the answer
        return job

    async def _route(self) -> None:
        conversation, prompt, router = self._conversation, self._prompt, self._router
        jobs = conversation.jobs
        held = jobs.held(router) if jobs else None
        if held and held.agent not in self._listed:
            held.cancel()  # the rest of the job is no measure of it
        if not (jobs and held and held.open):
            conversation.session = self._session or conversation.session
            jobs, held = Jobs(conversation.session), None
        conversation.jobs = jobs
        jobs.begin(self._run, prompt.history, named=self._resumes, rated=self._rated)
        if said := _trailing(prompt.history, "user"):
            conversation.request = "\n".join(filter(None, (m["content"] for m in reversed(said))))
            conversation.turn_authors = set()
            jobs.heard(conversation.request)
        elif not conversation.request:  # a summary may have replaced it
            watched = self._outer.request if self._outer else ""
            conversation.request = jobs.message = _request(prompt.history) or watched
        # Only the user's own words are stored. In a team, other agents write in the user's role.
        if self._outer:
            jobs.message = self._outer.jobs.message
        elif any(message["name"] not in ("", "user") for message in said):
            jobs.message = ""
        willing = [
            model
            for model in self._listed
            if model not in conversation.refused_by and not self._limits(model).spares(prompt)
        ] or [self.first]
        barred = [name for name in router.names if name not in willing]
        proposed = held.agent if held else willing[0]
        chosen = await jobs.route(router, conversation.request, {"proposed": proposed}, barred)
        if job := jobs.held(router):
            self._begin(job, chosen if chosen and chosen in willing else willing[0])

    def _begin(self, job: Job, model: str) -> None:
        self.job, job.agent = job, job.agent or model
        if self._conversation.jobs:
            self._conversation.jobs.add(job)
        self.give_to(model)

    def _stand_ins(self, error: Exception) -> list[str]:
        """Return who may take over, in order. After a refusal the program's own model is first."""
        if not self.job:
            return []
        decision, first = self.job.decision, [self.first]
        peers = [model for model in self._router.order(decision) if model in self._listed]
        if not is_outage(error):
            authors = self._conversation.authors
            own = [model for model in peers if model in authors or not is_final(error)]
            peers = first + own if self.first in peers else own
        return [model for model in peers + first if model not in (decision.failed or ())]

    def _learn_limits(self, completion: Completion) -> None:
        limits = self._limits(self.attempt.model)
        limits.took(self._prompt, self.attempt, gave_usage=bool(completion.usage))
        for model, error in self._failures.items():
            if _is_unscored(error):
                warn_once(
                    f"{model} refused a request ({type(error).__name__}), so another answered."
                )
                self._limits(model).refused(self._prompt, error)
                self._conversation.refused_by.add(model)

    def _note(self, completion: Completion) -> None:
        job, spend = self.job, self._spend(completion)
        if self._turn:
            self._turn.spent(spend, job.decision.id if job else None)
        if not (job and job.open):
            return
        job.stop()
        job.spent(spend)
        job.acted |= completion.acted
        if not completion.calls:
            typed = "structured_output" in self._prompt.needs
            job.replied(completion.text, result=typed or None)
            if job.ends_with_tool:
                job.conclude()
        elif not _work(completion.calls):
            # A job that has given nothing goes on, if the next agent has the same pool.
            job.handed_on(completion.text)

    def _spend(self, completion: Completion) -> Spend:
        if completion.cached:
            return Spend()
        model, prices = self.attempt.model, self._router.settings.prices or {}
        written = [completion.text, *(call.name + call.arguments for call in completion.calls)]
        usage = self.attempt.usage or completion.usage
        usage = usage or Usage(self._prompt.tokens, estimate_usage("", written).output)
        if completion.cost and model not in prices:
            return Spend(completion.cost, usage.input + usage.output)
        return spend_of(usage, self._listed.get(model) or model, prices, model)

    def _keep(self, job: Job, completion: Completion, attempt: Attempt) -> None:
        history, conversation = self._prompt.history, self._conversation
        # What had to be translated for this call has to be for the next.
        conversation.authors |= {attempt.model, "" if attempt.translation else attempt.model}
        whole = attempt.translation is Translation.ALL
        conversation.turn_authors |= {attempt.model, "" if whole else attempt.model}
        conversation.awaited = _work(completion.calls)
        if completion.calls:
            key = self._key(history, completion.calls[0].id)
        else:
            key = self._key(history, (_request(history), completion.text.strip()))
        if job.open and conversation.jobs:
            conversation.jobs.begin(None, (), named=False)
            _open.put(key, conversation)
        else:
            conversation.jobs = None
            _ended.put(key, conversation)

    def _keys(self) -> Iterator[Key]:
        """Yield what the pool's last reply may have been kept under."""
        history = self._prompt.history
        earlier = history[: len(history) - len(_trailing(history, "user"))]
        for result in _trailing(earlier, "tool"):
            yield self._key(earlier, result.get("call"))
        if earlier and earlier[-1]["role"] == "assistant":
            yield self._key(earlier, (_request(earlier), earlier[-1]["content"].strip()))

    def _key(self, history: History, reply: Hashable) -> Key:
        # Some servers number their tool calls, so that an id alone tells no chats apart.
        marks = frozenset([hash(_request(history))])
        return Key((self._router.key, self._named, hash(reply)), marks)


def _is_unscored(error: BaseException) -> bool:
    return not (is_outage(error) or is_bad_output(error))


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
    return bool(last and (last["role"] == "tool" or awaits_answer(last["content"], acted=False)))
