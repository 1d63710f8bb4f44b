"""The client for asyncio: the same code, run off the event loop."""

import functools
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, Concatenate, ParamSpec, TypeVar

from typing_extensions import Self

from cadmas._client import Client
from cadmas._coroutines import off_loop

P = ParamSpec("P")
T = TypeVar("T")


def _awaitable(
    method: Callable[Concatenate[Client, P], T],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def call(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await off_loop(method, self.sync, *args, **kwargs)

    return call


def _immediate(
    method: Callable[Concatenate[Client, P], T],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    """Wrap a method that never waits, and so needs no thread."""

    @functools.wraps(method)
    async def call(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return method(self.sync, *args, **kwargs)

    return call


class AsyncClient:
    """Client's methods as coroutines. It is tied to no event loop."""

    def __init__(
        self,
        url: str | None = None,
        *,
        namespace: str | None = None,
        token: str | None = None,
        timeout: float = 2.0,
        nats_options: Mapping[str, Any] | None = None,
    ) -> None:
        """Use CADMAS_URL, CADMAS_NAMESPACE and CADMAS_TOKEN for what is not given."""
        self.sync = Client(
            url, namespace=namespace, token=token, timeout=timeout, nats_options=nats_options
        )

    handoff = _awaitable(Client.handoff)
    observe = _immediate(Client.observe)
    report = _immediate(Client.report)
    record = _immediate(Client.record)
    steps = _awaitable(Client.steps)
    get_session = _awaitable(Client.get_session)
    delete_session = _awaitable(Client.delete_session)
    review = _awaitable(Client.review)
    outcome = _awaitable(Client.outcome)
    retract = _awaitable(Client.retract)
    reset = _awaitable(Client.reset)
    export_learning = _awaitable(Client.export_learning)
    import_learning = _awaitable(Client.import_learning)
    delegate = _awaitable(Client.delegate)
    plan_team = _awaitable(Client.plan_team)
    list_teams = _awaitable(Client.list_teams)
    get_team = _awaitable(Client.get_team)
    list_agents = _awaitable(Client.list_agents)
    get_agent = _awaitable(Client.get_agent)
    put_agent = _awaitable(Client.put_agent)
    patch_agent = _awaitable(Client.patch_agent)
    delete_agent = _awaitable(Client.delete_agent)
    delete_namespace = _awaitable(Client.delete_namespace)
    list_namespaces = _awaitable(Client.list_namespaces)
    get_namespace = _awaitable(Client.get_namespace)
    put_namespace = _awaitable(Client.put_namespace)
    get_lift = _awaitable(Client.get_lift)
    list_beliefs = _awaitable(Client.list_beliefs)
    get_matrix = _awaitable(Client.get_matrix)
    get_cell = _awaitable(Client.get_cell)
    get_activity = _awaitable(Client.get_activity)
    list_decisions = _awaitable(Client.list_decisions)
    get_decision = _awaitable(Client.get_decision)
    get_confusion = _awaitable(Client.get_confusion)
    get_traces = _awaitable(Client.get_traces)
    get_judges = _awaitable(Client.get_judges)
    list_outcomes = _awaitable(Client.list_outcomes)
    get_routes = _awaitable(Client.get_routes)
    health = _awaitable(Client.health)
    ready = _awaitable(Client.ready)
    metrics = _awaitable(Client.metrics)
    openapi = _awaitable(Client.openapi)
    get_dashboard_settings = _awaitable(Client.get_dashboard_settings)
    flush = _awaitable(Client.flush)
    close = _awaitable(Client.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
