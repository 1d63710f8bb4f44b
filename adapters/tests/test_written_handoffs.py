"""Handoffs that Cadmas writes, in front of providers that check who wrote a call."""

import agents
import pytest

import cadmas.agents
from desks import verdicts
from programs import needs_swarm, openai_client, sdk_agent
from scripted import calling
from strict_provider import Provider, Rules
from test_triage import REFUND, teach

NAMES = ("triage", "sales", "refunds")


class AgentsSDK:
    stream = False

    def __init__(self, provider, prefix, watch):
        self.transfers, self.history = [], []
        triage, *others = (sdk_agent(provider, prefix + name).clone(name=name) for name in NAMES)

        def handoff(agent):
            return agents.handoff(agent, on_handoff=lambda _: self.transfers.append(agent.name))

        triage.handoffs = [handoff(agent) for agent in others]
        self.triage = triage
        cadmas.agents.watch(**watch)

    async def say(self, text):
        items = [*self.history, {"role": "user", "content": text}]
        if self.stream:
            result = agents.Runner.run_streamed(self.triage, items)
            async for _ in result.stream_events():
                pass
        else:
            result = await agents.Runner.run(self.triage, items)
        self.history = result.to_input_list()
        return result.last_agent.name


class AgentsSDKStreamed(AgentsSDK):
    stream = True


class OpenAISwarm:
    def __init__(self, provider, prefix, watch):
        import swarm

        import cadmas.swarm

        def transfer(agent):
            def function():
                self.transfers.append(agent.name)
                return agent

            function.__name__ = f"transfer_to_{agent.name}"
            return function

        self.transfers, self.history = [], []
        self.triage, *others = (swarm.Agent(name=name, model=prefix + name) for name in NAMES)
        self.triage.functions = [transfer(agent) for agent in others]
        self.client = swarm.Swarm(openai_client(provider))
        cadmas.swarm.watch(**watch)

    async def say(self, text):
        self.history.append({"role": "user", "content": text})
        response = self.client.run(self.triage, self.history)
        self.history += response.messages
        return response.agent.name


every_program = pytest.mark.parametrize(
    "program", [AgentsSDK, AgentsSDKStreamed, pytest.param(OpenAISwarm, marks=needs_swarm)]
)


def skipping(client):
    teach(client)
    return {"client": client, "triage": "skip", "session": "chat"}


@every_program
@pytest.mark.parametrize(("prefix", "rule"), [("gemini-", "signs"), ("deepseek-", "thinks")])
async def test_a_written_handoff_has_what_a_known_provider_wants(program, prefix, rule, client):
    with Provider(**{f"{prefix}refunds": Rules(**{rule: True})}) as provider:
        assert await program(provider, prefix, skipping(client)).say(REFUND) == "refunds"

    assert provider.log == [(f"{prefix}refunds", "ok")]


@every_program
@pytest.mark.parametrize("choice", ["refunds", "sales"])
async def test_after_a_refusal_the_triage_chooses_and_is_not_skipped_again(
    program, choice, client, warnings_logged
):
    def refuse_what_no_model_wrote(request):
        calls = [call for m in request["messages"] for call in m.get("tool_calls") or ()]
        return any(call["id"] not in issued for call in calls) and (400, "Unknown call")

    def triage(*_):
        reply = calling(f"transfer_to_{choice}")
        issued.append(reply["tool_calls"][0]["id"])
        return reply

    issued = []
    with Provider(**{name: Rules(fault=refuse_what_no_model_wrote) for name in NAMES}) as provider:
        provider.scripts["triage"] = triage
        chat = program(provider, "", skipping(client))
        assert await chat.say(REFUND) == choice
        assert chat.transfers == list(dict.fromkeys(["refunds", choice]))
        steps = client.get_session("chat").steps
        assert [(s.agent, s.to) for s in steps[1:]] == [("triage", choice), (choice, None)]

        await chat.say(REFUND)

    assert provider.refusers == ["refunds"]
    assert provider.speakers[:3] == ["triage", choice, "triage"]
    assert verdicts(client) == []
    assert ["refused a handoff" in warning for warning in warnings_logged()] == [True]
