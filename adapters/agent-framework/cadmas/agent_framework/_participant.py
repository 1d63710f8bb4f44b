"""One turn of a workflow's agent, with the triage of the handoff that ends it."""

from collections.abc import Sequence
from contextlib import aclosing
from typing import Any

from agent_framework_orchestrations._handoff import _AutoHandoffContextProvider as HandoffProvider
from agent_framework_orchestrations._handoff import _AutoHandoffMiddleware as HandoffMiddleware

from agent_framework import AgentExecutor, AgentResponse, HistoryProvider, Message
from cadmas._job import Job
from cadmas._options import never_raises
from cadmas.agent_framework._chat import Chat
from cadmas.agent_framework._messages import handoff_in, middleware_of, router_of, tools_of
from cadmas.agent_framework._model_pool import ModelPool
from cadmas.agent_framework._streams import Items, items_of, reply_of

# Where a skipped triage's session keeps the messages that it has yet to see.
_UNSEEN = "cadmas_unseen"


class Participant:
    """Takes the place of an executor's agent for one turn."""

    def __init__(self, chat: Chat, executor: AgentExecutor) -> None:
        self._chat, self._executor = chat, executor
        self._name, self._agent = executor.id, executor.agent

    def __getattr__(self, name: str) -> Any:
        return getattr(self._agent, name)

    def run(self, messages: Sequence[Message], **arguments: Any) -> Any:
        return reply_of(self._run(messages, arguments), stream=arguments["stream"])

    async def _run(self, messages: Sequence[Message], arguments: dict[str, Any]) -> Items:
        chat, state = self._chat, self._executor._session.state
        chat.redirects.pop(self._name, None)
        if _UNSEEN in state:  # the empty message is the result of the call that was never made
            messages = [*state[_UNSEEN], *(message for message in messages if message.contents)]
        job = None
        with never_raises():
            chat.catch_up(self._name, messages)
            if not router_of(self._agent):  # a pool begins its members' turns itself
                chat.follow(messages)
                job = chat.begin(self._name)
        if job and await self._skip(job, arguments):
            state[_UNSEEN] = list(messages)
            yield AgentResponse(messages=[])
            return
        items = self._own_reply(messages, arguments)
        if job:
            items = chat.turn(self._name, job, messages, items)
        async with aclosing(items):
            async for item in items:
                if isinstance(item, AgentResponse):
                    state.pop(_UNSEEN, None)
                    await self._correct(item)
                yield item

    async def _own_reply(self, messages: Sequence[Message], arguments: dict[str, Any]) -> Items:
        async with aclosing(items_of(self._agent.run(messages, **arguments))) as items:
            async for item in items:
                yield item

    async def _skip(self, job: Job, arguments: dict[str, Any]) -> bool:
        """Make the handoff in the model's place, if the sidecar is sure and may."""
        chat, conversation = self._chat, self._chat.conversation
        with never_raises("a triage call was not skipped"):
            targets = getattr(self._executor, "_handoff_targets", ())
            plain = not arguments.get("tools") and is_plain(self._agent, handoffs=len(targets))
            if not (targets and conversation.triage.may_skip(only_hands_off=plain)):
                return False
            specialists = chat.specialists(self._name)
            if target := await conversation.triage.skip_async(specialists):
                pool = router_of(chat.executors[target].agent)
                conversation.floor.handed_off(job, pool.names if pool else [target])
                chat.redirects[self._name] = target
        return self._name in chat.redirects

    async def _correct(self, response: AgentResponse[Any]) -> None:
        chat = self._chat
        with never_raises("a handoff was not triaged"):
            if chat.by_handoffs and (proposed := handoff_in(response)):
                specialists = chat.specialists(self._name)
                target = await chat.conversation.triage.correct_async(proposed, specialists)
                if target != proposed:
                    chat.redirects[self._name] = target


def is_plain(agent: Any, *, handoffs: int = 0) -> bool:
    """Say whether an agent has no tool but its handoffs, and nothing that could be a guardrail."""
    additions = [*middleware_of(agent), *getattr(agent, "context_providers", ())]
    client = getattr(agent, "client", None)
    for each in client._models.values() if isinstance(client, ModelPool) else [client]:
        additions += getattr(each, "chat_middleware", ())
        additions += getattr(each, "function_middleware", ())
    harmless = HandoffMiddleware | HandoffProvider | HistoryProvider
    return len(tools_of(agent)) == handoffs and all(isinstance(a, harmless) for a in additions)
