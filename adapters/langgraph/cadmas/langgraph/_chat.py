"""Tells a conversation what happens in one run of a graph."""

import threading
from collections.abc import Collection, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace

from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command

from cadmas import _sessions
from cadmas._conversation import Conversation
from cadmas._job import Job
from cadmas._options import never_raises
from cadmas._reply import Reply
from cadmas._text import text_of
from cadmas._triage import Specialist
from cadmas.langgraph._checkpoints import is_resumed
from cadmas.langgraph._layout import Layout
from cadmas.langgraph._state import Output, awaits_tools, messages_in, request_in, transcript
from cadmas.langgraph._turn import Turn, outside_the_graph

running: ContextVar["Chat | None"] = ContextVar("cadmas_langgraph_chat", default=None)


class Chat:
    """One run of a graph, or one turn of a Pool that is in none.

    Whether a node is an agent shows only as it runs. So an agent gives up the floor when the
    next one takes it, and the nodes between them are no part of the request's path.
    """

    conversation: Conversation

    def __init__(self, layout: Layout, given: object) -> None:
        self.layout = layout
        self.names = layout.names
        # Parallel branches run in threads.
        self.lock = threading.RLock()
        self.started = False
        # Tool calls that were run for an agent that has yet to speak in this process.
        self.unclaimed: list[tuple[str, str, str]] = []
        self._given = given
        self._messages: list[BaseMessage] = []
        self._step: object = None
        # The job that had the floor when this step began, and the nodes that have run in it.
        self._before: Job | None = None
        self._tasks: set[object] = set()
        self._pools: set[Sequence[str]] = set()
        # The node of the last agent, and where it sent the request. None is by the graph's edges.
        self._sender: str | None = None
        self._targets: list[str] | None = None
        # Whether an agent was stopped in the middle of its turn, or waits for its tools.
        self._unfinished = False
        # The errors that the graph has not raised yet, since it may run their nodes again.
        self._errors: dict[Job, BaseException] = {}

    def start(self, state: object, config: RunnableConfig) -> None:
        """Find the conversation. Only a node sees the history that a checkpoint holds."""
        self._messages = messages_in(state)
        history = transcript(self._messages, self.names)
        resuming = self._given is None or isinstance(self._given, Command) or is_resumed(config)
        request = request_in(state if self._messages or resuming else self._given, self.names)
        thread = config.get("configurable", {}).get("thread_id")
        self.conversation = conversation = _sessions.start(
            self.layout.watch,
            session=None if thread is None else str(thread),
            key=_sessions.key_of(history),
            history=history,
        )
        conversation.floor.fixed_order = self.layout.fixed_order
        self.started = True
        if not resuming or (self._messages and conversation.request not in ("", request)):
            conversation.user_said(request)
        conversation.request = conversation.request or request

    def enter(self, node: str, state: object, config: RunnableConfig) -> Turn:
        """Note that a node is about to run."""
        with self.lock:
            if not self.started:
                self.start(state, config)
            floor, metadata = self.conversation.floor, config.get("metadata", {})
            if (step := metadata.get("langgraph_step")) != self._step:
                self._fail()
                self._step, self._before = step, floor.holder
                self._tasks, self._pools = set(), set()
            self._tasks.add(metadata.get("langgraph_checkpoint_ns"))
            if len(self._tasks) > 1:  # a branch is no choice, and so no wrong one
                floor.fixed_order = True
            turn = Turn(self, node, state)
            if node in self.layout.subgraphs:
                turn.begin()
            elif node in self.layout.tool_nodes or awaits_tools(messages_in(state)):
                turn.serving = True
                if floor.holder and floor.holder.open:
                    turn.job = floor.holder
                    turn.job.start()
            return turn

    def begin(self, node: str) -> Job:
        """Begin the turn of the agent that a node is."""
        self.layout.agents[node] = True
        name = self.layout.agent_of(node)
        self.hand_over([name])
        return self.give_floor(name)

    def hand_over(self, to: Collection[str]) -> None:
        """End the last agent's turn, if it has handed the request to another: one of `to`."""
        last, handed = self.conversation.floor.holder, self._targets is not None
        if last and last.open and not last.busy and last.agent not in to and handed:
            self.conversation.floor.handed_off(last, to)

    def specialists(self) -> list[Specialist]:
        """Return the agents among which the last one has chosen. The choice cannot be undone."""
        choices = self.layout.specialists(self._sender) if len(self._tasks) < 2 else []
        return [replace(specialist, needs_model=True) for specialist in choices]

    def give_floor(self, agent: str) -> Job:
        reach = [specialist.label for specialist in self.specialists()]
        after = self._before if len(self._tasks) > 1 else None
        job = self.conversation.begin(agent, after=after, specialists=reach)
        self._errors.pop(job, None)
        self._targets = None
        job.start()
        while self.unclaimed:
            job.called(*self.unclaimed.pop(0))
        return job

    def admits(self, pool: Sequence[str]) -> bool:
        """Say whether a pool's turn is its only one in this step. Another is a task of its own."""
        with self.lock:
            known = pool in self._pools and not any(job.pool == pool for job in self._errors)
            self._pools.add(pool)
            return not known

    def is_users(self, message: BaseMessage | None, turn: Turn) -> bool:
        """Say whether a node's last message holds the user's words, and not its own."""
        if not isinstance(message, HumanMessage) or message.name in self.names:
            return False
        answer = self._given.resume if isinstance(self._given, Command) else None
        return turn.serving or not (turn.job or turn.member) or message.content == answer

    def leave(self, turn: Turn, output: Output) -> None:
        """Note that a node has finished."""
        floor = self.conversation.floor
        self._messages = [*messages_in(turn.state), *output.messages]
        self._unfinished = (turn.serving and not turn.member) or awaits_tools(output.messages)
        job = turn.member or turn.job
        if job and (turn.member or not turn.serving):
            job.stop()
            self._sender, self._targets = turn.node, output.targets or None
        elif job:
            job.stop()
            if output.targets:
                self._targets, self._unfinished = output.targets, False
        else:
            self.layout.agents.setdefault(turn.node, False)
            if not self._sender:  # it was resumed, so the last agent spoke in an earlier run
                self._targets = []
        if output.heard:
            self._messages.append(output.heard)
            self.conversation.history = transcript(self._messages, self.names)
            floor.await_user()
            self.conversation.user_said(text_of(output.heard.content))
            self._sender = self._before = None
            self._unfinished = False

    def stopped(self, job: Job | None, error: BaseException) -> None:
        """Note that a turn raised. An interrupt is no error."""
        with self.lock:
            if job and job.open:
                job.stop()
                self._unfinished = True
                if not isinstance(error, GraphBubbleUp):
                    self._errors[job] = error

    def judge(self) -> None:
        if self.started:
            with never_raises(), outside_the_graph():
                self.conversation.floor.judge()

    async def judge_async(self) -> None:
        if self.started:
            with never_raises(), outside_the_graph():
                await self.conversation.floor.judge_async()

    def end(self, error: BaseException | None = None) -> None:
        """End the run. Then judge once more."""
        if not self.started:
            return
        conversation = self.conversation
        with self.lock:
            with never_raises():
                self._fail()
                last = conversation.floor.holder
                # The graph was stopped before the target, or the target is in its parent.
                if self._targets and last and last.reply() is not Reply.QUESTION:
                    self.hand_over(self._targets)
            failed = error is not None and not isinstance(error, GraphBubbleUp)
            conversation.end(interrupted=failed or self._unfinished)
        if not conversation.shared:
            with never_raises():
                key = _sessions.key_of(transcript(self._messages, self.names))
                _sessions.keep(conversation, key)

    def _fail(self) -> None:
        errors: Mapping[Job, BaseException] = self._errors
        self._errors = {}
        with self.conversation.trace.current():
            for job, error in errors.items():
                job.failed(error)
