"""Runs the sidecar's plans for a task: the backbone alone first, and a team for what fails."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypedDict

from autogen_agentchat.agents import (
    AssistantAgent,
    BaseChatAgent,
    MessageFilterAgent,
    MessageFilterConfig,
    PerSourceFilter,
)
from autogen_agentchat.base import TaskResult
from autogen_agentchat.messages import CodeExecutionEvent, ToolCallRequestEvent
from autogen_agentchat.teams import DiGraphBuilder, GraphFlow
from autogen_core.models import ChatCompletionClient
from typing_extensions import Unpack

from cadmas._async import AsyncClient
from cadmas._client import Client
from cadmas._coroutines import off_loop
from cadmas._errors import CadmasError, never_raises, warn_once
from cadmas._model_usage import Prices, Spend, read_usage, spend_of
from cadmas._options import Judge, Settings, Work
from cadmas._pool_job import PASS_MARK, score_from
from cadmas.answers import Decision, Role, Team
from cadmas.autogen._messages import text_in

_NAME_CHARS = 48

# The plan while the sidecar is down.
_ALONE = Team.model_construct(
    id="",
    rounds=1,
    roles=[Role(name="assistant", activation=1, agent=None, prompt="Answer the question.")],
    edges=[],
)


class TeamOptions(TypedDict, total=False):
    """The keyword arguments of `run_team`, which mean what they do for a pool."""

    judge: Judge
    attempts: int
    repeat_actions: bool
    success_value: float | Callable[[str], float | None]
    prices: Prices
    client: Client | AsyncClient


async def run_team(
    task: str,
    player: ChatCompletionClient | Callable[[str, Role], BaseChatAgent],
    *,
    backbone: str,
    **options: Unpack[TeamOptions],
) -> TaskResult:
    """Plan a team for the task, run it as a GraphFlow, and report the judge's score.

    With `attempts`, the backbone goes alone first, and a team gets what fails.
    The result is that of the last attempt. `player` is as for `graph_flow`.
    """
    settings = Settings(options, TeamOptions)
    if isinstance(settings.judge, str):
        raise TypeError("a team's judge must be a function; the sidecar's judges grade agents only")
    plan = await _plan(settings, task, backbone, None) or _ALONE
    for attempt in range(1, settings.attempts + 1):
        start = time.monotonic()
        result = await graph_flow(plan, player).run(task=task)
        latency_ms = 1000 * (time.monotonic() - start)
        score = await _score(settings, plan, task, result) if plan.id else None
        if score is None:
            break
        usages = (read_usage(message.models_usage) for message in result.messages)
        spend = sum((spend_of(usage, backbone, settings.prices) for usage in usages), Spend())
        with suppress(CadmasError):
            await off_loop(
                settings.client.outcome,
                decision_id=plan.id,
                score=score,
                source="judge",
                cost=spend.cost,
                tokens=spend.tokens,
                latency_ms=latency_ms,
            )
        acted = any(
            isinstance(m, ToolCallRequestEvent | CodeExecutionEvent) for m in result.messages
        )
        if score >= PASS_MARK or attempt == settings.attempts:
            break
        if acted and not settings.repeat_actions:
            break
        if not (following := await _plan(settings, task, backbone, plan.id)):
            break
        plan = following
    return result


async def _plan(settings: Settings, task: str, backbone: str, after: str | None) -> Team | None:
    """Return the next plan, or None if the sidecar says to stop or gives no answer."""
    try:
        plan = await off_loop(
            settings.client.plan_team,
            task,
            backbone=backbone,
            attempts=settings.attempts,
            after=after,
            success_value=settings.get("success_value", task),
        )
    except CadmasError as error:
        warn_once(f"the sidecar gave no plan, so no team is formed: {error}")
        return None
    return plan if plan.roles else None


async def _score(settings: Settings, plan: Team, task: str, result: TaskResult) -> float | None:
    if not callable(settings.judge):
        return None
    formation = plan.formation or "team"
    namespace = settings.client.namespace
    decision = Decision.model_construct(id=plan.id, namespace=namespace, agent=formation)
    transcript = [
        {"role": "user" if m.source == "user" else "assistant", "name": m.source, "content": text}
        for m in result.messages
        if (text := text_in([m]))
    ]
    work = Work(formation, task, text_in(result.messages[-1:]), decision, transcript)
    with never_raises("the judge failed, so a team's work is not scored"):
        score = await score_from(partial(settings.judge, work))
        return None if score is None else float(score)
    return None


def graph_flow(
    plan: Team, player: ChatCompletionClient | Callable[[str, Role], BaseChatAgent]
) -> GraphFlow:
    """Return a team that follows the plan. The last message of its run is the answer.

    `player` is the backbone's model client, or a function that builds a new
    agent, with the given name, for a role.
    """
    *advisers, answerer = plan.roles
    graph = DiGraphBuilder()
    latest: dict[str, str] = {}
    # Rounds are laid end to end, a node for each turn, so the graph has no cycle.
    for number, role in enumerate([*advisers * plan.rounds, answerer], 1):
        name = f"turn{number}_{re.sub(r'[^A-Za-z0-9]+', '_', role.name)[:_NAME_CHARS]}"
        speakers = [edge.from_ for edge in plan.edges if edge.to == role.name] + [role.name]
        heard = [latest[speaker] for speaker in speakers if speaker in latest]
        if isinstance(player, ChatCompletionClient):
            agent: BaseChatAgent = AssistantAgent(name, player, system_message=role.prompt)
        else:
            agent = player(name, role)
        if agent.name != name:
            raise ValueError(
                f"the agent for {role.name!r} must take the name it is given, {name!r}"
            )
        # A GraphFlow's edges order the turns, but every message still goes to everyone.
        sources = [PerSourceFilter(source=source) for source in ("user", *heard)]
        graph.add_node(MessageFilterAgent(name, agent, MessageFilterConfig(per_source=sources)))
        for source in heard:
            graph.add_edge(source, name)
        latest[role.name] = name
    return GraphFlow(graph.get_participants(), graph.build())
