"""Puts the sidecar's choice of a specialist in place of a model's, in the Agents SDK."""

import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING, Any

from agents import Agent, Handoff, ItemHelpers, Model, ModelResponse, RunConfig, Usage
from openai.types import responses

from cadmas._agents_models import NO_ID
from cadmas._errors import never_raises
from cadmas._model_usage import read_usage
from cadmas._openai import written
from cadmas._outage import is_refusal
from cadmas._specialists import Specialist, call_id, is_written, tool_for
from cadmas._text import text_of

if TYPE_CHECKING:
    from cadmas._agents_run import Hooks

_Request = dict[str, Any]
_Events = AsyncGenerator[Any, None]

_POSITIONAL = ("system_instructions", "input", "model_settings", "tools", "output_schema", "handoffs", "tracing")  # fmt: skip


def specialist(entry: Agent[Any] | Handoff[Any, Any]) -> Specialist:
    pool = vars(entry).get("_cadmas_router")
    if not isinstance(entry, Handoff):
        return Specialist(entry.name, entry.handoff_description, pool)
    stock = f"Handoff to the {entry.agent_name} agent to handle the request. "
    needs_model = bool(entry.input_json_schema.get("properties"))
    return Specialist(
        entry.agent_name, entry.tool_description.removeprefix(stock), pool, needs_model
    )


class TriagedModel:
    """Stands in front of an agent's model for one call.

    The SDK then makes the handoff itself, with its callback, its filter and its history.
    """

    def __init__(self, model: Model, hooks: "Hooks", agent: Agent[Any], config: RunConfig) -> None:
        self._model, self._hooks, self._agent = model, hooks, agent
        guardrails = (agent.input_guardrails, agent.output_guardrails, config.input_guardrails)
        self._guarded = any(guardrails) or bool(agent.prompt)  # a stored prompt may have tools
        # The request, its handoffs by the names of their tools, and the call that Cadmas wrote.
        self._request: _Request = {}
        self._handoffs: dict[str, Specialist] = {}
        self._call: Any = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    async def get_response(self, **request: Any) -> Any:
        return [response async for response in self._answer(request, stream=False)][-1]

    def stream_response(self, *request: Any, **more: Any) -> _Events:
        return self._answer(dict(zip(_POSITIONAL, request, strict=False), **more), stream=True)

    async def _answer(self, request: _Request, *, stream: bool) -> _Events:
        self._request, output, shown = request, None, False
        with never_raises("a triage call was not skipped"):
            self._handoffs = {entry.tool_name: specialist(entry) for entry in request["handoffs"]}
            output = await self._skip()
        if output:
            for event in _events_of(output) if stream else [ModelResponse(output, Usage(), None)]:
                yield event
            return
        watch = self._hooks.recorder.watch
        if watch and watch.seen.refused:
            request = self._unwritten(request)
        try:
            async with aclosing(self._ask(request, stream=stream)) as events:
                async for event in events:
                    with never_raises("a handoff was not corrected"):
                        await self._correct(_output_of(event))
                    shown = True
                    yield event
        except Exception as error:
            if shown or not is_refusal(error) or (plain := self._unwritten(request)) == request:
                raise
            if instead := await self._ask_triage(error, stream=stream):
                for event in instead:
                    yield event
                return
            async with aclosing(self._ask(plain, stream=stream)) as events:
                async for event in events:
                    yield event

    async def _ask(self, request: _Request, *, stream: bool) -> _Events:
        if not stream:
            yield await self._model.get_response(**request)
            return
        events: Any = self._model.stream_response(**request)
        async with aclosing(events):
            async for event in events:
                yield event

    async def _skip(self) -> list[Any] | None:
        hooks, turn = self._hooks, self._hooks.turn
        plain = not (self._request["tools"] or self._guarded)
        # A provider that keeps the history must see every call.
        if hooks.stored or not (turn and turn.may_skip(only_hands_off=plain)):
            return None
        turn.specialists = list(self._handoffs.values())
        if not (to := await turn.skip(only_hands_off=plain)):
            return None
        call = {"call_id": call_id(), "name": tool_for(to, self._handoffs), "arguments": "{}"}
        *thoughts, call = written({"type": "function_call", **call}, turn.model)
        self._call = responses.ResponseFunctionToolCall.model_validate(call)
        hooks.written, hooks.prompt = self, None
        reasoning = responses.ResponseReasoningItem.model_validate
        return [*(reasoning({**thought, "id": NO_ID}) for thought in thoughts), self._call]

    def _handoff_in(self, output: Sequence[Any]) -> Any:
        """Return a reply's handoff, if that is its only call."""
        calls = [item for item in output if item.type not in ("message", "reasoning")]
        name = getattr(calls[0], "name", "") if len(calls) == 1 else ""
        return calls[0] if name in self._handoffs else None

    async def _correct(self, output: list[Any]) -> None:
        if (call := self._handoff_in(output)) and (turn := self._hooks.turn):
            turn.specialists = list(self._handoffs.values())
            proposed = self._handoffs[call.name].name
            said = text_of([ItemHelpers.extract_text(item) for item in output])
            if (to := await turn.correct(proposed, said)) != proposed:
                changes = {"name": tool_for(to, self._handoffs), "arguments": "{}"}
                self._call = output[output.index(call)] = call.model_copy(update=changes)
                self._hooks.written = self

    def _unwritten(self, request: _Request) -> _Request:
        """Return a request without the handoffs that Cadmas wrote, in this run or before."""
        own = self._hooks.written and self._hooks.written._call.call_id
        items: list[Any] = []
        for item in request["input"]:
            call = item.get("call_id")
            if not (call and (call == own or is_written(call))):
                items.append(item)
            elif items and items[-1].get("type") == "reasoning":
                items.pop()
        return {**request, "input": items}

    async def _ask_triage(self, error: Exception, *, stream: bool) -> list[Any] | None:
        """After a refusal, let the triage's own model choose. Return its reply if it chose otherwise.

        The SDK cannot go back to the triage, so this agent then makes that handoff for it.
        """
        hooks, triage = self._hooks, self._hooks.written
        if not (triage and hooks.turn and (sender := hooks.turn.refused(error))):
            return None
        hooks.turn = sender
        events = [event async for event in triage._ask(triage._request, stream=stream)]
        call = triage._handoff_in(_output_of(events[-1]))
        if call and call.name != triage._call.name:
            self._request["handoffs"][:] = triage._request["handoffs"]
            return events
        sender.used(read_usage(getattr(events[-1], "response", events[-1]).usage))
        await hooks.hand_off(triage._handoffs[triage._call.name].name)
        await hooks.begin(self._agent)
        return None


def _output_of(event: Any) -> list[Any]:
    """Return the items of a whole reply, or of a stream's last event."""
    if isinstance(event, responses.ResponseCompletedEvent):
        return event.response.output
    return event.output if isinstance(event, ModelResponse) else []


def _events_of(output: list[Any]) -> list[Any]:
    response = responses.Response(
        id=NO_ID,
        created_at=time.time(),
        model="cadmas",
        object="response",
        output=output,
        tool_choice="auto",
        tools=[],
        parallel_tool_calls=False,
    )
    done = [
        responses.ResponseOutputItemDoneEvent(
            type="response.output_item.done", item=item, output_index=n, sequence_number=n
        )
        for n, item in enumerate(output)
    ]
    last = responses.ResponseCompletedEvent(
        type="response.completed", response=response, sequence_number=len(done)
    )
    return [*done, last]
