"""Lets the sidecar correct or make a handoff, as far as `watch(triage=...)` allows.

A prebuilt agent's tool call is changed before it runs, so the program's own handoff tool
writes the history and the state. A node function's command is changed after it returns.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.tools import BaseTool
from langgraph.types import Command

from cadmas._errors import never_raises
from cadmas._outage import is_refusal
from cadmas._specialists import call_id
from cadmas._text import text_of
from cadmas.langgraph._agents import target_of
from cadmas.langgraph._layout import Layout
from cadmas.langgraph._state import Output, values_of, without_written_calls
from cadmas.langgraph._turn import NodeRun


def triage_of(node: NodeRun | None, layout: Layout, name: str) -> "Triage | None":
    """Return the triage of a node of `layout`, if it has one in the agent's turn that `node` is."""
    if not (node and node.run.recorder.acts) or node.serving or node.tools:
        return None
    if layout is not node.run.layout:
        return _ToolCalls(node, layout) if name == layout.model_node else None
    # After an interrupt, the choice may be a person's.
    chooses = len(layout.choices(name)) > 1 and not (node.resumed or node.agent)
    return _Commands(node, layout) if chooses else None


class Triage(ABC):
    """One run of the code that chooses an agent."""

    def __init__(self, node: NodeRun, layout: Layout) -> None:
        self._node, self._run, self._layout = node, node.run, layout
        # The graph's nodes, by the names of their agents.
        self._nodes = {node.run.agent_of(name): name for name in node.run.layout.names}

    async def around(self, call: Callable[[object], Awaitable[Any]], state: object) -> Any:
        """Return what the code would for a state, with the sidecar's choice in place of its own."""
        with never_raises("a triage call was not skipped"):
            if written := await self._skip():
                return written
        try:
            returned = await call(state)
        except Exception as error:
            returned = await call(self._mended(state, error))
        with never_raises("a handoff was not corrected"):
            return await self._correct(state, returned) or returned
        return returned

    def _mended(self, state: object, error: Exception) -> object:
        """Return the state to try again with, or raise the error."""
        raise error

    @abstractmethod
    async def _skip(self) -> object:
        """Return what the code would have for the sidecar's choice, if it has made one."""

    @abstractmethod
    async def _correct(self, state: object, returned: Any) -> object:
        """Return the same handoff to another agent, if the sidecar is sure of one."""


class _Commands(Triage):
    """The handoffs of a node function that asks a model and returns `Command(goto=...)`."""

    async def _skip(self) -> object:
        watch = self._run.recorder.watch
        if not (watch and self._run.agent_of(self._node.name) in watch.skippable):
            return None
        with self._run.lock:
            turn = self._run.begin(self._node)
        to = await turn.skip(only_hands_off=False)
        return Command(goto=self._nodes[to]) if to else None

    async def _correct(self, state: object, returned: Any) -> object:
        turn = self._node.turn
        if not (turn and isinstance(returned, Command) and returned.graph is None):
            return None
        goto, update = returned.goto, returned.update or {}
        if not (isinstance(goto, str) and goto in self._layout.agents):
            return None
        # Anything else that it writes may have been meant for the agent that it chose.
        if not isinstance(update, Mapping) or any(value != goto for value in update.values()):
            return None
        to = self._nodes[await turn.correct(self._run.agent_of(goto))]
        return replace(returned, goto=to, update=returned.update and dict.fromkeys(update, to))


class _ToolCalls(Triage):
    """The model's calls of a prebuilt agent, which hands off with a tool."""

    def _handoffs(self) -> dict[str, BaseTool]:
        """Return the tools that hand off to agents, by the agent's name."""
        agents = self._run.layout.agents - {self._node.name}
        targets = ((target_of(tool, agents), tool) for tool in self._layout.tools)
        own = self._node.agent is self._layout
        return {self._run.agent_of(name): tool for name, tool in targets if name and own}

    def _limit(self, usable: set[str]) -> None:
        """Leave to the model every handoff but the usable ones."""
        assert self._node.turn
        turn = self._node.turn
        turn.specialists = [replace(s, needs_model=s.name not in usable) for s in turn.specialists]

    async def _skip(self) -> object:
        turn, tools = self._node.turn, self._handoffs()
        plain = len(tools) == len(self._layout.tools) and self._layout.is_plain
        if not (turn and tools and turn.may_skip(only_hands_off=plain)):
            return None
        # If the agent's provider refuses the written call, the graph must be able to come back.
        layout, name = self._run.layout, self._node.name
        free = (to for to, tool in tools.items() if not tool.args)
        self._limit({to for to in free if layout.can_return(self._nodes[to], name)})
        if not (to := await turn.skip(only_hands_off=plain)):
            return None
        self._run.writer = self._node
        call = {"name": tools[to].name, "args": {}, "id": call_id()}
        return {"messages": [AIMessage("", name=name, tool_calls=[call])]}

    async def _correct(self, state: object, returned: Any) -> object:
        turn, tools, reply = self._node.turn, self._handoffs(), Output(state, returned).reply
        if not (turn and isinstance(reply, AIMessage) and len(reply.tool_calls) == 1):
            return None
        proposed = next((t for t in tools if tools[t].name == reply.tool_calls[0]["name"]), None)
        if not proposed:
            return None
        # Middleware may have kept some of the agent's tools from its model.
        given, fitting = repr(self._node.model_tools or list(tools.values())), tools[proposed].args
        fits = (to for to, tool in tools.items() if tool.args in ({}, fitting))
        self._limit({to for to in fits if repr(tools[to].name) in given})
        if (to := await turn.correct(proposed, text_of(reply.content))) == proposed:
            return None
        self._run.writer = self._node
        for part in returned if isinstance(returned, list) else [returned]:
            update = part.update if isinstance(part, Command) else part
            if messages := values_of(update).get("messages"):
                messages[:] = [_calling(tools[to], m) if m is reply else m for m in messages]
        return returned

    def _mended(self, state: object, error: Exception) -> object:
        """Where the triage can no longer choose again, ask without the calls that were written."""
        turns, mended = self._run.recorder.turns.values(), without_written_calls(state)
        can_go_back = self._run.writer and not any(turn.worked for turn in turns)
        if can_go_back or not (mended and is_refusal(error)):
            raise error
        if self._run.writer and self._node.turn:
            self._node.turn.refused(error)  # so that no more are written
        return mended


def _calling(tool: BaseTool, reply: AIMessage) -> AIMessage:
    """Return a reply that calls another tool, with the same id and signature."""
    reply = reply.model_copy(deep=True)  # a cache may hold the model's own
    [call] = reply.tool_calls
    old = call["name"]
    call["name"], call["args"] = tool.name, call["args"] if tool.args else {}
    # Each provider's own copy of the call, which goes back to it with the history.
    copies = [raw.get("function") for raw in reply.additional_kwargs.get("tool_calls", ())]
    for copy in (*copies, *(reply.content if isinstance(reply.content, list) else ())):
        if isinstance(copy, dict) and copy.get("name") == old:
            copy["name"] = tool.name
    return reply
