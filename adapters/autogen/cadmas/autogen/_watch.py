"""Follows the agent that really speaks, to credit it with the turn."""

from collections.abc import AsyncGenerator, Collection, Sequence
from dataclasses import dataclass

from autogen_agentchat.base import ChatAgent, Response
from autogen_agentchat.messages import (
    BaseChatMessage,
    HandoffMessage,
    ToolCallRequestEvent,
    ToolCallSummaryMessage,
)
from autogen_core import CancellationToken
from autogen_core.models import FunctionExecutionResultMessage

from cadmas._run import current_run
from cadmas._turn import Turn
from cadmas.autogen._messages import Item, said_before, text_in

_MAX_OFFERS = 1000


@dataclass
class Job:
    """A turn, and what its ending is measured against."""

    turn: Turn
    pool: Collection[str]
    # Who handed the task over, in a Swarm team. There an agent speaks until it hands off.
    handed_by: str | None = None

    async def follow(self, stream: AsyncGenerator[Item, None]) -> AsyncGenerator[Item, None]:
        """Pass an agent's stream on, and end the turn as the stream does."""
        try:
            async for item in stream:
                if isinstance(item, Response) and self.turn.running:
                    await self._end(item)
                yield item
        except BaseException as error:
            if self.turn.running:
                self.turn.failed(error)
            raise
        finally:
            await stream.aclose()

    async def _end(self, response: Response) -> None:
        turn, reply = self.turn, response.chat_message
        for message in (*(response.inner_messages or ()), reply):
            if usage := message.models_usage:
                turn.used(usage.prompt_tokens, usage.completion_tokens)
        if isinstance(reply, HandoffMessage):
            await self._end_with_handoff(reply, response)
        elif self.handed_by and isinstance(reply, ToolCallSummaryMessage):
            turn.called_tool()
        else:
            await turn.answered_async(text_in([reply]))

    async def _end_with_handoff(self, reply: HandoffMessage, response: Response) -> None:
        # Only an agent with a model has a tool call here; any other wrote the handoff itself.
        calls = [m for m in response.inner_messages or () if isinstance(m, ToolCallRequestEvent)]
        if len(calls) > 1 or any(
            isinstance(entry, FunctionExecutionResultMessage) for entry in reply.context
        ):
            self.turn.called_tool()
        if answer := said_before(reply) if calls else text_in([reply]):
            await self.turn.answered_async(answer)
        else:
            back = reply.target == self.handed_by != "user"
            self.turn.passed_on(back=back or reply.target in self.pool)


class _Watch:
    """Stands in for an agent's on_messages_stream.

    A team shows its selector neither the last turn nor an error, so the agent
    is the only place to see them.
    """

    def __init__(self, agent: ChatAgent) -> None:
        self._name = agent.name
        self._stream = agent.on_messages_stream
        self.offers: dict[object, tuple[Job, Sequence[_Watch]]] = {}
        self._last_reply: BaseChatMessage | None = None

    async def __call__(
        self, messages: Sequence[BaseChatMessage], cancellation_token: CancellationToken
    ) -> AsyncGenerator[Item, None]:
        # An agent that speaks twice in a row is sent nothing the second time.
        job = self._claim(messages[-1] if messages else self._last_reply)
        stream = self._stream(messages, cancellation_token)
        async for item in job.follow(stream) if job else stream:
            if isinstance(item, Response):
                self._last_reply = item.chat_message
                if job and job.turn.running:
                    _leave(job, item.chat_message, [self])
            yield item

    def _claim(self, cue: BaseChatMessage | None) -> Job | None:
        key = (current_run.get(), cue and cue.id)
        if key not in self.offers:
            return None
        job, watches = self.offers[key]
        for watch in watches:
            watch.offers.pop(key, None)
        if job.turn.agent is None:
            job.turn.start(self._name)
        return job


def offer(job: Job, cue: BaseChatMessage, agents: Sequence[ChatAgent]) -> None:
    """Give the job to whichever of the agents answers the cue."""
    for agent in agents:
        if "_cadmas_watch" not in vars(agent):
            watch = _Watch(agent)
            vars(agent).update(_cadmas_watch=watch, on_messages_stream=watch)
    _leave(job, cue, [vars(agent)["_cadmas_watch"] for agent in agents])


def _leave(job: Job, cue: BaseChatMessage, watches: Sequence[_Watch]) -> None:
    for watch in watches:
        watch.offers[current_run.get(), cue.id] = job, watches
        if len(watch.offers) > _MAX_OFFERS:  # turns that went to an agent outside the pool
            del watch.offers[next(iter(watch.offers))]
