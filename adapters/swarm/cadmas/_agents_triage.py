"""Puts the sidecar's choice of a specialist in place of a model's, in the Agents SDK."""

import time
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import aclosing
from typing import Any

from agents import Agent, Handoff, ItemHelpers, Model, ModelResponse, RunConfig, Usage
from agents.models.fake_id import FAKE_RESPONSES_ID
from openai.types.responses import (
    Response,
    ResponseCompletedEvent,
    ResponseFunctionToolCall,
    ResponseOutputItemDoneEvent,
)

from cadmas._conversation import Conversation
from cadmas._options import never_raises
from cadmas._text import text_of
from cadmas._triage import Handoffs, Specialist, call_id, tool_for


def specialist(entry: Agent[Any] | Handoff[Any, Any]) -> Specialist:
    if not isinstance(entry, Handoff):
        return Specialist(entry.name, entry.handoff_description)
    stock = f"Handoff to the {entry.agent_name} agent to handle the request. "
    return Specialist(
        entry.agent_name,
        entry.tool_description.removeprefix(stock),
        vars(entry).get("_cadmas_router"),
        needs_model=bool(entry.input_json_schema.get("properties")),
    )


class TriagedModel:
    """Stands in front of an agent's model for one call.

    The SDK then makes the handoff itself, with its callback, its filter and its history.
    """

    def __init__(
        self,
        model: Model,
        conversation: Conversation,
        agent: Agent[Any],
        config: RunConfig,
        *,
        stored: bool,
    ) -> None:
        """`stored` says that the provider keeps the history, and so must see every call."""
        self._model, self._triage, self._stored = model, conversation.triage, stored
        guardrails = (agent.input_guardrails, agent.output_guardrails, config.input_guardrails)
        self._guarded = any(guardrails) or bool(agent.prompt)  # a stored prompt may have tools

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    async def get_response(self, **request: Any) -> ModelResponse:
        handoffs = _by_tool(request["handoffs"])
        if call := await self._skip(request["tools"], handoffs):
            return ModelResponse(output=[call], usage=Usage(), response_id=None)
        response = await self._model.get_response(**request)
        await self._correct(response.output, handoffs)
        return response

    async def stream_response(self, *request: Any, **more: Any) -> AsyncIterator[Any]:
        tools, handoffs = request[3], _by_tool(request[5])
        if call := await self._skip(tools, handoffs):
            for event in _events_of(call):
                yield event
            return
        events: Any = self._model.stream_response(*request, **more)
        async with aclosing(events):
            async for event in events:
                if isinstance(event, ResponseCompletedEvent):
                    await self._correct(event.response.output, handoffs)
                yield event

    async def _skip(
        self, tools: Sequence[object], handoffs: Handoffs
    ) -> ResponseFunctionToolCall | None:
        with never_raises("a triage call was not skipped"):
            plain = not (tools or self._guarded)
            if self._stored or not self._triage.may_skip(only_hands_off=plain):
                return None
            if to := await self._triage.skip_async(list(handoffs.values())):
                tool = tool_for(to, handoffs)
                return ResponseFunctionToolCall(
                    type="function_call", call_id=call_id(), name=tool, arguments="{}"
                )
        return None

    async def _correct(self, output: list[Any], handoffs: Handoffs) -> None:
        with never_raises("a handoff was not corrected"):
            calls = [item for item in output if item.type not in ("message", "reasoning")]
            if len(calls) != 1 or not (proposed := handoffs.get(getattr(calls[0], "name", ""))):
                return
            said = text_of([ItemHelpers.extract_text(item) for item in output])
            to = await self._triage.correct_async(proposed.name, list(handoffs.values()), said=said)
            if to != proposed.name:
                changes = {"name": tool_for(to, handoffs), "arguments": "{}"}
                output[output.index(calls[0])] = calls[0].model_copy(update=changes)


def _by_tool(handoffs: Iterable[Handoff[Any, Any]]) -> Handoffs:
    return {entry.tool_name: specialist(entry) for entry in handoffs}


def _events_of(call: ResponseFunctionToolCall) -> list[Any]:
    response = Response(
        id=FAKE_RESPONSES_ID,
        created_at=time.time(),
        model="cadmas",
        object="response",
        output=[call],
        tool_choice="auto",
        tools=[],
        parallel_tool_calls=False,
    )
    return [
        ResponseOutputItemDoneEvent(
            type="response.output_item.done", item=call, output_index=0, sequence_number=0
        ),
        ResponseCompletedEvent(type="response.completed", response=response, sequence_number=1),
    ]
