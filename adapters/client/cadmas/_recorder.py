"""Records one run of a framework as steps, which the sidecar reads. Adapters only tell it facts.

    recorder = start(watch, ...)           or start_from, given the whole history
    with recorder.active():                around the framework's code, but not across a yield
        recorder.user(text)                whenever the user speaks
        await recorder.route(router, ...)  before a turn that a pool takes
        turn = recorder.turn(agent)        an agent begins; _turn.py takes what it does
        await recorder.judge()             after a reply or a handoff, if a pool may wait for that
    await recorder.finish()                sends the steps, in the background, and judges

A run that starts inside another is a call by the agent that is speaking there. Only the
coroutines wait, and they never raise. Threads may share a recorder.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import cast
from uuid import uuid4

from opentelemetry import context, trace

from cadmas import _conversations
from cadmas._conversations import Conversation, Key, key_of
from cadmas._errors import never_raises
from cadmas._options import Settings
from cadmas._pool_job import History, Job, checking
from cadmas._pool_jobs import Jobs
from cadmas._requests import HandoffFields, Step
from cadmas._router import Router
from cadmas._run import current_run
from cadmas._specialists import Specialist
from cadmas._step_log import StepLog
from cadmas._text import shortened
from cadmas._turn import Turn

# The sidecar only compares the tasks of calls, for which their two ends are enough.
_CALL_END = 1000

_active: ContextVar["tuple[Recorder, Turn | None] | None"] = ContextVar(
    "cadmas_active", default=None
)


class Recorder:
    """One run, or one call or parallel branch inside a run."""

    def __init__(self, log: StepLog, jobs: Jobs, *, outer: "Recorder | None" = None) -> None:
        self._log, self.jobs, self._outer = log, jobs, outer
        self.watch = log.watch
        # Whether the run waits for the sidecar's word on triage.
        self.acts = bool(log.watch and log.watch.triage != "report")
        self.session = log.conversation.session
        self.running = True
        # The user's latest message or, in a call, its task.
        self.request: str = outer.request if outer else jobs.message
        # The turns since that message, by agent, with the latest last.
        self.turns: dict[str, Turn] = {}
        # The jobs of the pools' members that this works for, in whose costs it counts.
        self.payers: list[Job] = outer.payers if outer else []
        self._parent: str | None = outer._parent if outer else None
        # Who makes the call that this is, until the first turn shows whom it calls.
        self._caller: Turn | None = None
        self._callee: str | None = None
        self._message: Step | None = None
        self._continues = bool(outer or log.conversation.last_step)

    @property
    def nested(self) -> bool:
        """Whether this is part of another run."""
        return self._outer is not None

    @property
    def speaker(self) -> Turn | None:
        """The latest turn since the user's message."""
        return next(reversed(self.turns.values()), None)

    @contextmanager
    def active(self, turn: Turn | None = None) -> Iterator[None]:
        """Run some of the framework's code inside this run and its trace.

        Name the turn that it belongs to, where several agents can be at work at once.
        """
        token = _active.set((self, turn))
        span = self._log.span
        # In a call, the current span is already the run's or one of the framework's under it.
        inside = self.nested and trace.get_current_span().is_recording()
        traced = context.attach(trace.set_span_in_context(span)) if span and not inside else None
        try:
            yield
        finally:
            if traced:
                context.detach(traced)
            _active.reset(token)

    def user(self, text: str) -> None:
        """Note a message from the user. One without words, such as a photo, has no text.

        In a call it is the caller's task, which is no step of its own.
        """
        if self._outer:
            self.request = self.request if self._callee else text
            return
        self._stop_turns()
        self._log.send()  # triage may ask about this message, and needs the steps before it
        self.jobs.heard(text)
        self.request = text
        self.turns = {}
        if self.watch:
            task = cast("Step", self.watch.task(shortened(text)))
            self._message = self.add({**task, "type": "user", "text": task["text"] or None})

    def turn(
        self,
        agent: str,
        specialists: Sequence[Specialist] | None = None,
        *,
        model: object = None,
        instructions: object = None,
        pool: Router | None = None,
    ) -> Turn:
        """Note that an agent begins or goes on, and return its turn. A team's manager is one too.

        `specialists` are those whom it can hand off to or call, and `model` is its model's name.
        `pool` is needed only for a member that the program has reached without `route`.
        """
        job = self.jobs.take(agent)
        pool = job.router if job else pool
        label = pool.label if pool else agent
        turn = self.turns.pop(label, None) or Turn(self, label)
        self.turns[label] = turn
        turn.begin(agent, job, specialists, model, instructions)
        if caller := self._caller:
            self._caller = None
            self._begin_call(caller, label)
            caller.unnamed_calls += 1
        if message := self._message:
            self._message, message["agent"] = None, label
            earlier = self._continues or any(m["role"] == "assistant" for m in self.jobs.history)
            if self.watch and not (earlier or job):
                self.watch.seen.note_entry(label)
            self._continues = True
        if (run := self._log.run) and run._agents[-1:] != [agent]:
            run._agents.append(agent)
        return turn

    def call(self, caller: Turn, to: str | None, text: str) -> "Recorder":
        """Return the recorder of a call. Without `to`, it goes to whoever takes the first turn."""
        inner = self.branch()
        inner.request = text
        inner.payers = [*self.payers, caller.job] if caller.job else self.payers
        if to:
            inner._begin_call(caller, to)
        else:
            inner._caller = caller
        return inner

    def _begin_call(self, caller: Turn, to: str) -> None:
        step = caller.choose("call", to, text=shortened(self.request, _CALL_END) or None)
        self._parent, self._callee = step.get("id"), to

    def branch(self) -> "Recorder":
        """Return a recorder for work in parallel, whose pools have jobs of their own. End it too."""
        jobs = Jobs(self.session, self.jobs.message)
        jobs.begin(self._log.run, (), named=False, rated=self.jobs.rated)
        return Recorder(self._log, jobs, outer=self)

    def _join(self) -> "Recorder":
        """Return the recorder of a run that starts here before any turn, and so does this call."""
        if not self._outer:
            return self.branch()
        inner = Recorder(self._log, self.jobs, outer=self)
        inner._caller, inner._callee, self._caller = self._caller, self._callee, None
        return inner

    def add(self, step: Step) -> Step:
        step["parent"] = self._parent
        self._log.add(step)
        return step

    def undo(self, step: Step) -> None:
        self._log.undo(step)

    async def route(
        self,
        router: Router,
        text: str,
        *,
        sender: str | None = None,
        proposed: str | None = None,
        barred: Collection[str] = (),
    ) -> str | None:
        """Return the member that takes a pool's turn. Without a proposal, that may be nobody.

        `barred` members stay out, unless they are proposed.
        """
        with never_raises("a turn was not routed"):
            self.jobs.take_back(router)
            await self.judge()
            with self.active():
                asked: HandoffFields = {"from_": sender, "proposed": proposed}
                return await self.jobs.route(router, text, asked, barred) or proposed
        return proposed

    async def choose(self, router: Router, text: str, sender: str | None) -> str:
        """Return the member that speaks for a pool which its team knows by one name."""
        held = self.jobs.held(router)
        proposed, text = (held and held.agent) or router.names[0], text or self.request
        return await self.route(router, text, sender=sender, proposed=proposed) or proposed

    async def judge(self) -> None:
        """Ask the pools' judges about the results that have come in."""
        await self.jobs.judge()

    def await_user(self) -> None:
        """Note that a run which goes on now waits for the user. Then judge."""
        self._stop_turns()
        self.jobs.end(interrupted=False)
        self._log.send()

    def end(self, error: BaseException | None = None, *, interrupted: bool = False) -> None:
        """End the run. One that was `interrupted` stopped before its agent could reply."""
        if not self.running:
            return
        self.running = False
        with never_raises():
            for turn in self.turns.values():
                if error and turn.busy:
                    turn.fail(error)
            self._stop_turns(interrupted=interrupted or bool(error))
            self.jobs.end(interrupted=interrupted or bool(error), last=self.nested)
        if not self._outer:
            self._log.end()
            self._log.conversation.end()
        elif not self._log.running:  # it has outlived the run that started it
            self._log.send()

    async def finish(self, *, interrupted: bool = False) -> None:
        """End a run that has not raised, and judge the results that its end brings."""
        self.end(interrupted=interrupted)
        await self.judge()

    @contextmanager
    def ending_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.end(error)
            raise

    def keep(self, key: Key | None) -> None:
        """After `end`, keep the conversation for the run that will come with this key."""
        if key and not (self._outer or self._log.conversation.named):
            _conversations.waiting.put(key, self._log.conversation)

    @property
    def conversation(self) -> Conversation | None:
        """What to pass to the next `start` as `own`, for an adapter that keeps it itself."""
        return None if self._outer else self._log.conversation

    def _stop_turns(self, *, interrupted: bool = False) -> None:
        for turn in list(self.turns.values()):
            turn.close(interrupted=interrupted)


def current() -> Recorder | None:
    """Return the run that this code is part of."""
    recorder, _ = _active.get() or (None, None)
    return recorder if recorder and recorder.running and not checking.get() else None


def current_turn() -> Turn | None:
    """Return the turn that this code is part of."""
    recorder, turn = _active.get() or (None, None)
    return turn or recorder.speaker if recorder and current() else None


def start(
    watch: Settings | None,
    *,
    session: str | None = None,
    key: Key | None = None,
    own: Conversation | None = None,
    history: History = (),
) -> Recorder:
    """Start a run. Without `watch` it records no steps, and only serves its pools.

    A Run's session comes first, then the one given to `watch`, then the framework's `session`.
    Without any, the run continues `own`, which the caller keeps, or what was kept under `key`.
    """
    if checking.get():
        conversation = Conversation(uuid4().hex)
        return Recorder(StepLog(conversation, None, None), conversation.jobs)
    outer, caller = current(), current_turn()
    if outer and (outer.watch or not watch):
        return outer.call(caller, None, "") if caller else outer._join()
    run = current_run.get()
    named = run.session if run and run._named else (watch and watch.get("session")) or session
    own = None if own and (own.running or (named and own.session != named)) else own
    if named:
        found = _conversations.waiting.take(Key(named)) or own
    else:
        found = own or _conversations.waiting.take(key)
    if not found or found.running:
        found = Conversation(named or (run.session if run else uuid4().hex))
    found.jobs.begin(run, history, named=bool(named), rated=bool(run or named))
    found.begin(named=bool(named))
    return Recorder(StepLog(found, watch, run), found.jobs)


def start_from(
    history: History, watch: Settings | None, *, session: str | None = None, key: Key | None = None
) -> Recorder:
    """Start a run of a framework that is given the whole history each time."""
    recorder = start(watch, session=session, key=key or key_of(history), history=history)
    asked = [message["content"] for message in history if message["role"] == "user"]
    if history and history[-1]["role"] == "user":
        recorder.user(asked[-1])
    elif asked:
        recorder.request = asked[-1]
        recorder.jobs.message = recorder.jobs.message if recorder.nested else asked[-1]
    return recorder


async def route_alone(
    router: Router,
    text: str,
    proposed: str | None,
    *,
    sender: str | None = None,
    barred: Collection[str] = (),
) -> str | None:
    """Choose for a program that calls a pool's function itself. Only a Run can score the work."""
    recorder = start(None)
    chosen = await recorder.route(router, text, sender=sender, proposed=proposed, barred=barred)
    if chosen:
        recorder.turn(chosen)
    recorder.end(interrupted=True)
    return chosen
