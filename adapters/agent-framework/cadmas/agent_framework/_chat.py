"""Tells a conversation what happens in one run of a workflow."""

from collections.abc import Mapping, Sequence
from contextlib import aclosing
from contextvars import ContextVar
from typing import Any

from agent_framework_orchestrations import (
    BaseGroupChatOrchestrator,
    HandoffAgentExecutor,
    MagenticOrchestrator,
)

from agent_framework import AgentExecutor, AgentResponse, AgentSession, Message
from cadmas._conversation import Conversation
from cadmas._job import Job
from cadmas._options import never_raises
from cadmas._triage import Specialist
from cadmas.agent_framework._messages import (
    handoff_in,
    history_of,
    note_response,
    remembered,
    router_of,
)
from cadmas.agent_framework._streams import Items

# The innermost run that is followed. A workflow's tasks inherit it.
current_chat: ContextVar["Chat | None"] = ContextVar("cadmas_agent_framework_chat", default=None)


class Chat:
    """One run of a workflow, or one turn of a Pool that is in none."""

    def __init__(
        self,
        conversation: Conversation,
        executors: Mapping[str, AgentExecutor] | None = None,
        orchestrator: BaseGroupChatOrchestrator | None = None,
    ) -> None:
        self.conversation = conversation
        self.executors = executors or {}
        self.orchestrator = orchestrator
        self.chooser = orchestrator.id if orchestrator else None
        self.by_handoffs = any(isinstance(e, HandoffAgentExecutor) for e in self.executors.values())
        conversation.floor.fixed_order = not (self.by_handoffs or orchestrator)
        # Whether an agent has stopped to have a tool call approved.
        self.interrupted = False
        # Where triage sends each sender's latest handoff, in place of its model's choice.
        self.redirects: dict[str, str] = {}
        # The latest job done under each participant's name.
        self._jobs: dict[str, Job] = {}

    def has(self, executor: object) -> bool:
        return self.executors.get(getattr(executor, "id", "")) is executor

    def owner_of(self, session: AgentSession | None) -> str | None:
        """Return the participant whose session this is. An agent called as a tool has another."""
        return next((name for name, e in self.executors.items() if e._session is session), None)

    def specialists(self, sender: str | None = None) -> list[Specialist]:
        """Return whom an agent can hand off to, or else whom the orchestrator can choose."""
        names = (
            getattr(self.executors[sender], "_handoff_targets", ()) if sender else self.executors
        )
        # Magentic writes each instruction for the participant that it has chosen.
        instructed = isinstance(self.orchestrator, MagenticOrchestrator)
        agents = {name: self.executors[name].agent for name in sorted(names)}
        return [Specialist(n, a.description, router_of(a), instructed) for n, a in agents.items()]

    def catch_up(self, name: str, messages: Sequence[Message]) -> None:
        """Read what was said in another process, or in an input that is not a message."""
        conversation, executor = self.conversation, self.executors[name]
        if conversation.request and (conversation.history or not conversation.shared):
            return
        if self.by_handoffs:
            conversation.history = history_of(executor._full_conversation)
        else:
            conversation.history = history_of([*remembered(executor._session), *messages])
        asked = (m["content"] for m in reversed(conversation.history) if m["role"] == "user")
        conversation.request = conversation.request or next(asked, "")

    def follow(self, messages: Sequence[Message]) -> None:
        """Note whose output a turn starts from, since a fixed order may run turns in parallel."""
        floor = self.conversation.floor
        if floor.fixed_order:
            floor.holder = self._jobs.get(messages[-1].author_name or "") if messages else None

    def begin(self, agent: str) -> Job:
        return self.conversation.begin(agent, chooser=self.chooser)

    async def turn(self, name: str, job: Job, given: Sequence[Message], items: Items) -> Items:
        """Pass on an agent's reply, and tell its job what the agent did."""
        self._jobs[name] = job
        job.start()
        try:
            async with aclosing(items):
                async for item in items:
                    if isinstance(item, AgentResponse):
                        with never_raises():
                            job.stop()
                            note_response(job, item, given)
                            await self._end_turn(name, job, item)
                    yield item
        except BaseException as error:
            if job.busy:
                with self.conversation.trace.current():
                    job.failed(error)
            raise

    async def _end_turn(self, name: str, job: Job, response: AgentResponse[Any]) -> None:
        floor = self.conversation.floor
        if response.user_input_requests:
            self.interrupted = True
        elif not self.by_handoffs:
            floor.replied(job)
        elif target := handoff_in(response):
            pool = router_of(self.executors[target].agent)
            floor.handed_off(job, pool.names if pool else [target])
        elif not getattr(self.executors[name], "_autonomous_mode", False):
            floor.await_user()
        await floor.judge_async()
