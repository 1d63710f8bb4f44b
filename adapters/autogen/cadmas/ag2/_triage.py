"""Puts the sidecar's choice of a specialist in place of a model's, where `watch` allows it."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from autogen import Agent, ConversableAgent, GroupChat

from cadmas._conversation import Conversation
from cadmas._options import never_raises
from cadmas._text import text_of
from cadmas._triage import Handoffs, Specialist, call_id, tool_for


class ChatTriage:
    """The choices among specialists in one group chat. They block only if it `acts`."""

    def __init__(self, conversation: Conversation, chat: GroupChat, users: Collection[str]) -> None:
        self._conversation, self._chat, self._users = conversation, chat, users
        self.acts = bool(conversation.watch and conversation.watch.acts)

    def specialists(self, agents: Iterable[Agent]) -> list[Specialist]:
        return [
            Specialist(agent.name, agent.description, vars(agent).get("_cadmas_router"))
            for agent in agents
            if agent.name not in self._users
        ]

    def handoffs(self, agent: Agent | None) -> Handoffs:
        """Return the handoffs that an agent's model is always offered."""
        conditions = agent.handoffs.llm_conditions if isinstance(agent, ConversableAgent) else ()
        described = {a.name: a.description for a in self._chat.agents if a.name not in self._users}
        return {
            condition.llm_function_name: Specialist(
                name, getattr(condition.condition, "prompt", None) or described[name]
            )
            for condition in conditions
            if condition.available is None
            and condition.llm_function_name
            and (name := getattr(condition.target, "agent_name", "")) in described
        }

    def skip(self, agent: ConversableAgent) -> dict[str, Any] | None:
        """Return the reply that hands off in the agent's place, if the sidecar is sure."""
        triage = self._conversation.triage
        with never_raises("a triage call was not skipped"):
            handoffs = self.handoffs(agent)
            if triage.may_skip(only_hands_off=self._only_hands_off(agent, handoffs)) and (
                to := triage.skip(list(handoffs.values()))
            ):
                call = _call(call_id(), tool_for(to, handoffs))
                return {"role": "assistant", "content": None, "tool_calls": [call]}
        return None

    def correct(self, agent: ConversableAgent, reply: Any) -> Any:
        """Return a reply, with its handoff changed if the sidecar is sure of another."""
        with never_raises("a handoff was not corrected"):
            calls = reply.get("tool_calls") or [] if isinstance(reply, Mapping) else []
            handoffs = self.handoffs(agent)
            if len(calls) == 1 and (proposed := handoffs.get(calls[0]["function"]["name"])):
                to = self._conversation.triage.correct(
                    proposed.name, list(handoffs.values()), said=text_of(reply.get("content"))
                )
                if to != proposed.name:
                    return {**reply, "tool_calls": [_call(calls[0]["id"], tool_for(to, handoffs))]}
        return reply

    def skip_selection(self, chooser: str, agents: Iterable[Agent]) -> Agent | None:
        triage = self._conversation.triage
        with never_raises("a triage call was not skipped"):
            if triage.may_skip(only_hands_off=True, chooser=chooser) and (
                to := triage.skip(self.specialists(agents), chooser=chooser)
            ):
                return self._chat.agent_by_name(to)
        return None

    def correct_selection(self, chooser: str, agents: Iterable[Agent], named: Agent) -> Agent:
        triage = self._conversation.triage
        with never_raises("a choice was not corrected"):
            to = triage.correct(named.name, self.specialists(agents), chooser=chooser)
            return self._chat.agent_by_name(to) or named
        return named

    def _only_hands_off(self, agent: ConversableAgent, handoffs: Handoffs) -> bool:
        offered = (agent.llm_config.get("tools") or ()) if agent.llm_config else ()
        tools = {tool.get("function", {}).get("name") for tool in offered}
        tools.update(condition.llm_function_name for condition in agent.handoffs.llm_conditions)
        guarded = agent.input_guardrails or agent.output_guardrails
        return bool(agent.llm_config) and not (
            tools - handoffs.keys()
            or guarded
            or self._chat._inter_agent_guardrails
            or agent.handoffs.context_conditions
            or agent.hook_lists.get("safeguard_llm_inputs")
            or agent.hook_lists.get("safeguard_llm_outputs")
        )


def _call(call: str, tool: str) -> dict[str, Any]:
    return {"id": call, "type": "function", "function": {"name": tool, "arguments": "{}"}}
