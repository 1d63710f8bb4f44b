"""Lets the sidecar correct or make a handoff, as far as `watch(triage=...)` allows.

A prebuilt agent's tool call is changed before it runs, so the program's own handoff tool
writes the history and the state. A node function's command is changed after it returns.
"""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.types import Command

from cadmas._options import never_raises
from cadmas._text import text_of
from cadmas._triage import Specialist
from cadmas.langgraph._agents import is_plain, target_of, tools_of
from cadmas.langgraph._checkpoints import is_resumed
from cadmas.langgraph._state import Output, values_of
from cadmas.langgraph._turn import Turn, current

_UNCHANGED = "a handoff was left as it was"


class _Handoffs(ABC):
    """One way to hand off, for one run of the code that chooses."""

    def __init__(self, turn: Turn, state: object) -> None:
        self._turn, self._state = turn, state
        self._layout, self._triage = turn.chat.layout, turn.chat.conversation.triage

    def run(self, inner: Runnable[Any, Any], config: RunnableConfig, **options: Any) -> Any:
        returned = None
        with never_raises(_UNCHANGED):
            if (among := self._skippable()) and (to := self._triage.skip(among)):
                returned = self._make(to)
        if returned is None:
            returned = inner.invoke(self._state, config, **options)
        with never_raises(_UNCHANGED):
            if proposal := self._proposal(returned):
                to = self._triage.correct(*proposal)
                return returned if to == proposal[0] else self._redirect(returned, to)
        return returned

    async def run_async(
        self, inner: Runnable[Any, Any], config: RunnableConfig, **options: Any
    ) -> Any:
        returned = None
        with never_raises(_UNCHANGED):
            if (among := self._skippable()) and (to := await self._triage.skip_async(among)):
                returned = self._make(to)
        if returned is None:
            returned = await inner.ainvoke(self._state, config, **options)
        with never_raises(_UNCHANGED):
            if proposal := self._proposal(returned):
                to = await self._triage.correct_async(*proposal)
                return returned if to == proposal[0] else self._redirect(returned, to)
        return returned

    @abstractmethod
    def _skippable(self) -> list[Specialist]:
        """Return whom the sidecar may hand off to without the model. It is empty if it may not."""

    @abstractmethod
    def _make(self, target: str) -> object:
        """Return what the code would have returned for this handoff."""

    @abstractmethod
    def _proposal(self, returned: object) -> tuple[str, list[Specialist]] | None:
        """Return the agent that was chosen and the choices, if another could take its place."""

    @abstractmethod
    def _redirect(self, returned: Any, target: str) -> object:
        """Return the same handoff, made to another target."""


class Commands(_Handoffs):
    """The handoffs of a node function that asks a model and returns `Command(goto=...)`."""

    def _skippable(self) -> list[Specialist]:
        turn, watch = self._turn, self._layout.watch
        if not (watch and turn.node in watch.skippable):
            return []
        with turn.chat.lock:
            turn.begin()
        allowed = self._triage.may_skip(only_hands_off=False)
        return self._layout.specialists(turn.node) if allowed else []

    def _make(self, target: str) -> object:
        return Command(goto=target)

    def _proposal(self, returned: object) -> tuple[str, list[Specialist]] | None:
        turn = self._turn
        if not (turn.holds_floor() and isinstance(returned, Command) and returned.graph is None):
            return None
        goto, update = returned.goto, returned.update or {}
        if not (isinstance(goto, str) and self._layout.agents.get(goto)):
            return None
        # Anything else that it writes may have been meant for the agent that it chose.
        if not isinstance(update, Mapping) or any(value != goto for value in update.values()):
            return None
        return goto, self._layout.specialists(turn.node)

    def _redirect(self, returned: Any, target: str) -> object:
        update = returned.update and dict.fromkeys(returned.update, target)
        return dataclasses.replace(returned, goto=target, update=update)


class _ToolCalls(_Handoffs):
    """The handoffs of a prebuilt agent, whose model calls a handoff tool."""

    def __init__(self, turn: Turn, state: object, agent: Any) -> None:
        super().__init__(turn, state)
        self._agent = agent
        targets = ((target_of(tool, self._layout.names), tool) for tool in tools_of(agent))
        self._tools = {name: tool for name, tool in targets if name and name != turn.node}

    def _skippable(self) -> list[Specialist]:
        watch, to_agents = self._layout.watch, list(filter(self._layout.agents.get, self._tools))
        if not (watch and watch.triage == "skip"):
            return []
        only_hands_off = len(to_agents) == len(tools_of(self._agent)) and is_plain(self._agent)
        allowed = self._triage.may_skip(only_hands_off=only_hands_off)
        return self._specialists(None) if allowed else []

    def _make(self, target: str) -> object:
        call = {"name": self._tools[target].name, "args": {}, "id": f"call_{uuid4().hex[:24]}"}
        return {"messages": [AIMessage("", name=self._agent.name, tool_calls=[call])]}

    def _proposal(self, returned: object) -> tuple[str, list[Specialist]] | None:
        reply = Output(self._state, returned).reply
        if not (isinstance(reply, AIMessage) and len(reply.tool_calls) == 1):
            return None
        for target, tool in self._tools.items():
            if tool.name == reply.tool_calls[0]["name"] and self._layout.agents.get(target):
                self._turn.say(text_of(reply.content))
                self._reply, self._called = reply, tool
                return target, self._specialists(tool)
        return None

    def _specialists(self, called: BaseTool | None) -> list[Specialist]:
        # Middleware may have kept some of the agent's tools from its model.
        offered = repr(self._turn.offered) if called and self._turn.offered else None
        return [
            self._layout.specialist(
                target,
                description=None
                if tool.description.startswith("Ask agent '")
                else tool.description,
                out_of_reach=bool(tool.args) and not (called and tool.args == called.args),
            )
            for target, tool in self._tools.items()
            if self._layout.agents.get(target, True) and (not offered or repr(tool.name) in offered)
        ]

    def _redirect(self, returned: Any, target: str) -> object:
        old, tool = self._called.name, self._tools[target]
        reply = self._reply.model_copy(deep=True)  # a cache may hold the model's own
        [call] = reply.tool_calls
        call["name"], call["args"] = tool.name, call["args"] if tool.args else {}
        # Each provider's own copy of the call, which goes back to it with the history.
        copies = [raw.get("function") for raw in reply.additional_kwargs.get("tool_calls", ())]
        for copy in (*copies, *(reply.content if isinstance(reply.content, list) else ())):
            if isinstance(copy, dict) and copy.get("name") == old:
                copy["name"] = tool.name
        for part in returned if isinstance(returned, list) else [returned]:
            update = part.update if isinstance(part, Command) else part
            if messages := values_of(update).get("messages"):
                messages[:] = [reply if m is self._reply else m for m in messages]
        return returned


class ModelCall(Runnable[Any, Any]):
    """Runs the model node of a prebuilt agent, which may be a node of a watched graph."""

    def __init__(self, agent: Any, inner: Runnable[Any, Any]) -> None:
        self._agent, self._inner = agent, inner

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:  # noqa: A002
        if handoffs := self._handoffs(input):
            return handoffs.run(self._inner, config or {}, **options)
        return self._inner.invoke(input, config, **options)

    async def ainvoke(
        self,
        input: Any,  # noqa: A002
        config: RunnableConfig | None = None,
        **options: Any,
    ) -> Any:
        if handoffs := self._handoffs(input):
            return await handoffs.run_async(self._inner, config or {}, **options)
        return await self._inner.ainvoke(input, config, **options)

    def _handoffs(self, state: object) -> _ToolCalls | None:
        turn = current.get()
        if turn and turn.chat.layout.subgraphs.get(turn.node) is self._agent and turn.holds_floor():
            with never_raises(_UNCHANGED):
                return _ToolCalls(turn, state, self._agent)
        return None


def commands_of(turn: Turn, config: RunnableConfig) -> Commands | None:
    """Return a node's commands, if the sidecar may have a say in them."""
    layout = turn.chat.layout
    # After an interrupt, the choice may be a person's.
    if not layout.watch or turn.serving or is_resumed(config):
        return None
    return Commands(turn, turn.state) if len(layout.within_reach(turn.node)) > 1 else None
