"""Reports one run of a group chat, or one reply of an agent that is in none."""

from collections.abc import Awaitable, Callable, Collection, Sequence

from autogen import Agent, ConversableAgent, GroupChatManager
from autogen.agentchat.group.group_tool_executor import GroupToolExecutor

from cadmas._conversations import Key, key_of
from cadmas._errors import never_raises
from cadmas._openai import written_message
from cadmas._options import Settings
from cadmas._recorder import start_from
from cadmas._specialists import Handoffs, Specialist, is_transfer, tool_for
from cadmas._turn import Turn
from cadmas.ag2._messages import (
    Message,
    calls_in,
    history_of,
    is_human,
    is_tool_result,
    model_of,
    router_of,
    text_in,
)


class ChatRun:
    """Tells a recorder who speaks, and makes or corrects handoffs where the watch allows it."""

    def __init__(
        self,
        manager: GroupChatManager | None,
        opener: Agent | None,
        messages: Sequence[Message],
        watch: Settings | None,
    ) -> None:
        self.manager, self._messages = manager, messages
        self.agents = {agent.name: agent for agent in manager.groupchat.agents} if manager else {}
        self._users = {name for name, agent in self.agents.items() if is_human(agent)}
        if opener and not getattr(opener, "llm_config", None):  # it speaks for the program's user
            self._users.add(opener.name)
        self._by_handoffs = any(isinstance(a, GroupToolExecutor) for a in self.agents.values())
        in_order = not manager or manager.groupchat.speaker_selection_method == "round_robin"
        # Whether the manager picks every speaker, and whether its model has picked the next one.
        self._selects, self._selected = not (self._by_handoffs or in_order), False
        history = history_of(messages, self._is_users)
        self.recorder = start_from(history, watch, key=self._key(messages))
        # The pools that wait for AG2's own choice of a speaker, and route it if it is a member.
        self.waiting: list[Callable[[str], Awaitable[Agent | None]]] = []
        self._turn: Turn | None = None
        # The last reply's calls, its words and their output. Who speaks next shows what they were.
        self._calls: list[Message] = []
        self._said = self._output = ""
        if len(messages) > 1 and is_tool_result(messages[-1]) and not manager:
            self._calls, self._output = calls_in(messages[-2]), text_in(messages[-1])

    def _is_users(self, message: Message) -> bool:
        return message.get("name") in self._users if self.manager else message["role"] == "user"

    def _key(self, messages: Sequence[Message]) -> Key | None:
        """Leave out tools' results, which reach a lone agent between its runs."""
        return key_of(history_of((m for m in messages if not is_tool_result(m)), self._is_users))

    async def end(self, reply: Sequence[Message]) -> None:
        cut_off = bool(self._calls)
        self._note_calls(handoff=False)
        await self.recorder.finish(interrupted=cut_off)
        earlier = self.manager.groupchat.messages if self.manager else self._messages
        self.recorder.keep(self._key([*earlier, *reply]))

    def before(self, agent: Agent) -> bool:
        """Note who is about to speak. Say whether the turn is an agent's own."""
        messages = self.manager.groupchat.messages if self.manager else ()
        if messages and calls_in(messages[-1]):  # it only runs the tools
            return False
        last, said, selected, self._selected = self._turn, self._said, self._selected, False
        moves = not last or last.agent != agent.name
        handoff = self._by_handoffs and moves and bool(self._calls)
        self._note_calls(handoff=handoff)
        if agent.name in self._users:
            if last and handoff:
                last.reply(said)
            self.recorder.await_user()
            return False
        if moves and (selected or self._selects) and self.recorder.watch:
            self._manager().handoff(agent.name)
        elif last and (handoff or (moves and self._returns_to(agent))):
            last.handoff(agent.name, said)
        return True

    def _returns_to(self, agent: Agent) -> bool:
        """Say whether a rule, which is otherwise no handoff, leads back to one that hands out work."""
        return agent.name in self.recorder.turns and len(self._handoffs(agent)) > 1

    async def begin(self, agent: Agent, instructions: object) -> Turn:
        if pool := router_of(agent):
            await self.recorder.jobs.recall(pool)
        specialists, model = list(self._handoffs(agent).values()), model_of(agent)
        self._turn = self.recorder.turn(
            agent.name, specialists, model=model, instructions=instructions, pool=pool
        )
        self._note_calls(handoff=False)
        return self._turn

    def after(self, agent: Agent, turn: Turn | None, reply: object) -> None:
        """Note an agent's reply."""
        if not turn:
            if is_tool_result(reply):
                self._output = text_in(reply)
            elif agent.name in self._users and reply is not None:
                self._turn = None
                self.recorder.user(text_in(reply))
        elif calls := calls_in(reply):
            turn.stop()
            if self.manager:  # or else its next reply is told of them
                self._calls, self._said = calls, text_in(reply)
        elif reply is not None:
            turn.reply(text_in(reply))
        elif turn.job and not turn.job.transcript:  # it has ended the chat, and done nothing
            turn.cancel()

    def _note_calls(self, *, handoff: bool) -> None:
        if not self._turn:
            return
        for call in self._calls:
            if not (handoff and is_transfer(call.get("name", ""))):
                self._turn.tool(call.get("name", ""), str(call.get("arguments", "")), self._output)
        self._calls, self._said, self._output = [], "", ""

    def _manager(self, eligible: Collection[Agent] | None = None) -> Turn:
        assert self.manager
        specialists = [
            Specialist(name, a.description, router_of(a), bool(eligible and a not in eligible))
            for name, a in self.agents.items()
            if name not in self._users and not isinstance(a, GroupToolExecutor)
        ]
        prompt = self.manager.groupchat.select_speaker_message_template
        model = model_of(self.manager)
        return self.recorder.turn(self.manager.name, specialists, model=model, instructions=prompt)

    def _handoffs(self, agent: Agent) -> Handoffs:
        """Return the handoffs that an agent's model is always given."""
        conditions = agent.handoffs.llm_conditions if isinstance(agent, ConversableAgent) else ()
        return {
            condition.llm_function_name: Specialist(
                name, getattr(condition.condition, "prompt", None) or self.agents[name].description
            )
            for condition in conditions
            if condition.available is None
            and condition.llm_function_name
            and (name := getattr(condition.target, "agent_name", "")) in self.agents
            and name not in self._users
        }

    async def skip(self, agent: ConversableAgent, turn: Turn) -> Message | None:
        """Return the reply that hands off in the agent's place, if the sidecar is sure.

        AG2 takes handoffs out of every model's history, so no provider can refuse it.
        """
        with never_raises("a triage call was not skipped"):
            handoffs = self._handoffs(agent)
            plain = bool(handoffs) and self._only_hands_off(agent, handoffs)
            if to := await turn.skip(only_hands_off=plain):
                return {"content": None, **written_message(tool_for(to, handoffs), turn.model)}
        return None

    async def correct(self, agent: ConversableAgent, turn: Turn, reply: Message) -> Message:
        """Return a reply, with its handoff changed if the sidecar is sure of another."""
        with never_raises("a handoff was not corrected"):
            calls, handoffs = calls_in(reply), self._handoffs(agent)
            if len(calls) == 1 and (proposed := handoffs.get(calls[0]["name"])):
                to, [call] = await turn.correct(proposed.name, text_in(reply)), reply["tool_calls"]
                if to != proposed.name:  # the rest of the call may be a provider's signature
                    function = {"name": tool_for(to, handoffs), "arguments": "{}"}
                    return {**reply, "tool_calls": [{**call, "function": function}]}
        return reply

    async def route_waiting(self, named: Agent) -> Agent:
        waiting, self.waiting = self.waiting, []
        for route in waiting:
            if chosen := await route(named.name):
                return chosen
        return named

    def selecting(self, eligible: Collection[Agent] | None) -> Turn:
        """Begin the turn in which the manager's model picks the next speaker."""
        self._selected = True
        return self._manager(eligible)

    def _only_hands_off(self, agent: ConversableAgent, handoffs: Handoffs) -> bool:
        given = (agent.llm_config.get("tools") or ()) if agent.llm_config else ()
        tools = {tool.get("function", {}).get("name") for tool in given}
        tools.update(condition.llm_function_name for condition in agent.handoffs.llm_conditions)
        return bool(agent.llm_config and self.manager) and not (
            tools - handoffs.keys()
            or agent.input_guardrails
            or agent.output_guardrails
            or (self.manager and self.manager.groupchat._inter_agent_guardrails)
            or agent.handoffs.context_conditions
            or agent.hook_lists.get("safeguard_llm_inputs")
            or agent.hook_lists.get("safeguard_llm_outputs")
        )
