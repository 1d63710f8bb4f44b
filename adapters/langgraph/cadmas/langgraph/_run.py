"""Reports one run of a graph: who spoke, and where the conversation went from there."""

import threading
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command

from cadmas._conversations import key_of
from cadmas._errors import never_raises
from cadmas._recorder import Recorder, start
from cadmas._specialists import Specialist
from cadmas._text import text_of
from cadmas._turn import Turn
from cadmas.langgraph._agents import target_of
from cadmas.langgraph._layout import Layout
from cadmas.langgraph._state import (
    Output,
    awaits_tools,
    is_users,
    messages_in,
    request_in,
    restoring,
    transcript,
)
from cadmas.langgraph._turn import NodeRun, outside_the_graph


@dataclass
class _Sender:
    """An agent whose node has ended. Whether it handed off shows when the next agent begins."""

    turn: Turn
    # Where a command sent the conversation, and the agent's words beside that.
    targets: list[str] = field(default_factory=list)
    said: str = ""
    # Whether anything but fixed edges has led on from it.
    chose: bool = False
    # What it raised. The graph may yet run it again.
    error: BaseException | None = None
    reached: set[str] = field(default_factory=set)


class GraphRun:
    """One run of a graph, or one call of a Pool that is no node of one.

    With a `host`, it is a team that the host node runs, and shares that node's recorder.
    """

    recorder: Recorder

    def __init__(
        self, layout: Layout, given: object, name: str = "", host: NodeRun | None = None
    ) -> None:
        self.layout, self._given, self._name, self._host = layout, given, name, host
        # Parallel branches run in threads.
        self.lock: threading.RLock = host.run.lock if host else threading.RLock()
        self.started = self._alone = False
        # Tools that were run for an agent that has yet to speak in this run.
        self.unclaimed: list[tuple[str, str, str]] = []
        # The node whose handoff Cadmas has written for the user's latest message.
        self.writer: NodeRun | None = None
        # The pools that have been called in this step.
        self.pools: set[object] = set()
        self._resuming = host.resumed if host else given is None or isinstance(given, Command)
        self._messages: list[BaseMessage] = []
        self._step: object = None
        # The agents that led to those now at work, and those that have ended since.
        self._senders: list[_Sender] = []
        self._ended: list[_Sender] = []
        # Whether an agent has begun in this step, and whether the last was stopped mid-turn.
        self._begun = self._unfinished = False

    def enter(self, name: str, state: object, config: RunnableConfig) -> NodeRun:
        """Note that a node is about to run."""
        with self.lock:
            metadata = config.get("metadata", {})
            if not self.started:
                self._step = metadata.get("langgraph_step")
                self._start(state, config)
            if (step := metadata.get("langgraph_step")) != self._step:
                self._step, self.pools, self._begun, self._resuming = step, set(), False, False
            node = NodeRun(self, name, state)
            node.resumed = self._resuming
            if self._alone:
                node.agent = self.layout
            elif name in self.layout.tool_nodes or awaits_tools(messages_in(state)):
                speaker = self._ended[-1].turn.agent if self._ended else None
                node.serving, node.turn = True, self.recorder.turn(speaker) if speaker else None
                return node
            if self.layout.model_node or name in self.layout.subgraphs:
                self.begin(node)
            return node

    def _start(self, state: object, config: RunnableConfig) -> None:
        """Find the conversation. Only a node sees the history that a checkpoint holds."""
        if self._host:
            self.recorder, self.started = self._host.run.recorder, True
            if not self._host.turn:
                self._host.run.begin(self._host)
            return
        self._messages = messages = messages_in(state)
        history = transcript(messages, self.layout.names)
        thread = config.get("configurable", {}).get("thread_id")
        session = None if thread is None else str(thread)
        self.recorder = recorder = start(
            self.layout.watch, session=session, key=key_of(history), history=history
        )
        layout, self.started = self.layout, True
        self._alone = bool(layout.model_node or (recorder.nested and not layout.is_team))
        self._alone &= bool(layout.names)
        request = request_in(state if messages or self._resuming else self._given, layout.names)
        unheard = not self._resuming or (messages and recorder.request not in ("", request))
        if unheard and (recorder.nested or not history or history[-1]["role"] == "user"):
            recorder.user(request)
        recorder.request = recorder.request or request

    def branch(self) -> "GraphRun":
        """Return a run beside this one, in which a pool has a job of its own."""
        run = GraphRun(self.layout, self._given)
        run.recorder, run.started = self.recorder.branch(), True
        return run

    def agent_of(self, node: str) -> str:
        """Return the name of a node's agent. One that an outer graph has too gets its team's."""
        outer = self._host
        while outer and node not in outer.run.layout.names:
            outer = outer.run._host
        return self._name if self._alone else f"{self._name}/{node}" if outer else node

    def specialists(self, node: NodeRun) -> list[Specialist]:
        """Return whom a node's agent can reach. Triage chooses no node that may be a person."""
        layout, agent = self.layout, node.agent or self.layout
        described = dict.fromkeys(() if self._alone else layout.choices(node.name), "")
        for tool in agent.tools:
            if (target := target_of(tool, layout.names)) and target != node.name:
                stock = tool.description.startswith("Ask agent '")
                described[target] = "" if stock else tool.description
        handoffs = (
            Specialist(self.agent_of(n), text, layout.pools.get(n), n not in layout.agents)
            for n, text in described.items()
        )
        return [*handoffs, *agent.callees]

    def begin(self, node: NodeRun) -> Turn:
        """Begin the turn of the agent that a node is."""
        agent = self.agent_of(node.name)
        self.arrive(node.name, agent)
        model, instructions = self.layout.brief(node.name)
        specialists = self.specialists(node)
        turn = self.recorder.turn(agent, specialists, model=model, instructions=instructions)
        node.serving, node.turn = False, turn
        while self.unclaimed:
            turn.tool(*self.unclaimed.pop(0))
        return turn

    def arrive(self, node: str, label: str) -> str | None:
        """Report the handoffs that have led to an agent, and return who sent it the request."""
        self.layout.agents.add(node)
        nested = self.recorder.nested or self._host
        if nested and self.layout.is_team and not (self._senders or self._ended or self._begun):
            team = self.recorder.turn(self._name, [Specialist(label)])
            team.handoff(team.label if self._resuming else label)
        if not self._begun:
            self._senders, self._ended, self._begun = self._ended, [], True
        others = [sender for sender in self._senders if sender.turn.label != label]
        for sender in others:
            # A fixed edge is no handoff, unless it returns to an agent that hands out work.
            returns = label in self.recorder.turns and len(self.layout.choices(node)) > 1
            if sender.error:
                sender.turn.fail(sender.error)
                sender.error = None
            elif sender.chose or returns:
                self._hand_off(sender, [label])
        return others[-1].turn.agent if others else None

    def leave(self, node: NodeRun, output: Output) -> None:
        """Note that a node has returned."""
        self._messages = [*messages_in(node.state), *output.messages]
        if self._hears_the_user(node, output):
            self.recorder.await_user()
            self.recorder.jobs.history = transcript(self._messages, self.layout.names)
            self.recorder.user(text_of(output.messages[-1].content))
            self._senders, self._ended, self._unfinished = [], [], False
            return
        if node.serving and not (node.acted or output.targets):  # it ran plain functions
            for message in output.messages:
                if isinstance(message, ToolMessage):
                    node.used_tool(message.name or "tool", "", message)
        if not (node.turn or node.serving or node.reported) and output.speaks:
            self.begin(node)
        self._unfinished = (node.serving and not output.targets) or awaits_tools(output.messages)
        if node.turn:
            node.turn.stop()
        if node.turn and not (node.serving or node.reported):
            self._end_turn(node, node.turn, output)
        if node.member:  # the pool says which attempt stands
            return
        if node.turn and not node.serving:
            self._add_sender(node.turn).said = node.said
        for sender in self._ended[-1:] if node.turn else self._ended:
            sender.targets = output.targets or sender.targets
            sender.chose |= bool(output.targets) or self.layout.branches_at(node.name)

    def _hears_the_user(self, node: NodeRun, output: Output) -> bool:
        """Say whether a node that waited for the user has written down the answer."""
        if not (node.resumed and output.messages) or self.recorder.nested:
            return False
        last, answer = output.messages[-1], getattr(self._given, "resume", None)
        own = node.turn and not node.serving and last.content != answer
        return is_users(last, self.layout.names) and not own

    def _end_turn(self, node: NodeRun, turn: Turn, output: Output) -> None:
        words = output.words(self.layout.names)
        if output.targets:
            node.said = words
        elif output.structured is not None:
            turn.reply(output.structured, result=True)
        elif self.layout.model_node and not output.speaks:  # middleware has added a note
            return
        elif (words or output.reply) and not getattr(output.reply, "tool_calls", None):
            turn.reply(words)

    def _add_sender(self, turn: Turn) -> _Sender:
        self._ended = [*(each for each in self._ended if each.turn is not turn), _Sender(turn)]
        return self._ended[-1]

    def stopped(self, node: NodeRun, error: BaseException) -> Command[Any] | None:
        """Note that a node raised. Return the way back if a written handoff is to blame."""
        turn, back, self._unfinished = node.turn, self.writer, True
        if not turn:
            return None
        if isinstance(error, GraphBubbleUp):  # an interrupt is no error
            turn.stop()
        elif not isinstance(error, Exception):
            turn.cancel()
        elif back and self.layout.can_return(node.name, back.name) and turn.refused(error):
            node.turn = self.writer = None
            update = restoring(back.state, node.state, back.name, node.name)
            return Command(goto=back.name, update=update)
        elif not node.member:
            self._add_sender(turn).error = error
        return None

    def end(self, error: BaseException | None = None) -> None:
        """End the run. Then judge once more."""
        if not self.started:
            return
        with never_raises(), self.lock:
            for sender in self._ended:  # its target is past a breakpoint, or is the user
                if not self._hand_off(sender, []) and sender.said:
                    sender.turn.reply(sender.said)
            if self._host and self._ended:
                self._host.turn, self._host.reported = self._ended[-1].turn, True
        if not self._host:
            failed = isinstance(error, Exception) and not isinstance(error, GraphBubbleUp)
            stopped = self._unfinished or bool(error)
            self.recorder.end(error if failed else None, interrupted=stopped)
            with never_raises():
                self.recorder.keep(key_of(transcript(self._messages, self.layout.names)))

    def _hand_off(self, sender: _Sender, otherwise: list[str]) -> bool:
        """Report a sender's handoffs to the agents that its command named, or else to others."""
        pools, named = self.layout.pools, (t for t in sender.targets if t in self.layout.agents)
        labels = [pools[node].label if node in pools else self.agent_of(node) for node in named]
        for label in labels or otherwise:
            if label not in sender.reached:
                sender.reached.add(label)
                sender.turn.handoff(label, sender.said)
        return bool(sender.reached)

    async def judge(self) -> None:
        if self.started:
            with never_raises(), outside_the_graph():
                await self.recorder.judge()
