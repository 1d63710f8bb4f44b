"""Runs the sidecar's plans for a task: the backbone alone first, and a team for what fails."""

import asyncio
import inspect
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypedDict

from autogen_agentchat.agents import BaseChatAgent
from autogen_agentchat.base import TaskResult
from autogen_agentchat.messages import CodeExecutionEvent, ToolCallRequestEvent
from autogen_core.models import ChatCompletionClient
from typing_extensions import Unpack

from cadmas._async import AsyncClient, off_loop
from cadmas._client import Client
from cadmas._errors import CadmasError
from cadmas._model_usage import Prices, Spend, read_usage, spend_of
from cadmas._options import Judge, Settings, Work, never_raises, warn_once
from cadmas._pool_job import PASS_MARK
from cadmas.answers import Decision, Role, Team
from cadmas.autogen._graph import graph_flow
from cadmas.autogen._messages import text_in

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
        score = await asyncio.to_thread(settings.judge, work)
        score = await score if inspect.isawaitable(score) else score
        if score is not None and not 0 <= float(score) <= 1:
            raise ValueError(f"score must be from 0 to 1, not {score}")
        return None if score is None else float(score)
    return None
