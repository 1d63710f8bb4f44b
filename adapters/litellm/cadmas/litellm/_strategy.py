"""Chooses a model within a model group, and leaves the choice of its deployment to LiteLLM.

LiteLLM's hook for a strategy would replace its cooldowns, limits and access checks too. So this
wraps a router's public methods, and narrows the deployments that LiteLLM has found healthy.
"""

import asyncio
import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar, cast

import litellm
from litellm.integrations.custom_logger import CustomLogger
from litellm.router import Router
from typing_extensions import Unpack

from cadmas._coroutines import block_on
from cadmas._errors import never_raises
from cadmas._model_pool import ModelRouter
from cadmas._options import Ability, ModelOptions, Options, Settings
from cadmas._patches import Patches, Wrapper, wrapped
from cadmas.litellm._request import UNROUTED, Request, current, model_of, serving

R = TypeVar("R")

_MAX_POOLS = 256
_ABILITIES: dict[str, Ability] = {
    "supports_function_calling": "tools",
    "supports_vision": "images",
    "supports_response_schema": "structured_output",
}
# With these the caller has chosen where a request goes.
_DECIDED = ("specific_deployment", "api_key", "api_base")

PATCHES = Patches(
    "LiteLLM",
    needs=[
        "litellm.router:Router.make_call",
        "litellm.router:Router.get_available_deployment",
        "litellm.router:Router.async_get_available_deployment",
        "litellm.router:Router.async_get_healthy_deployments",
        "litellm.litellm_core_utils.litellm_logging:Logging._response_cost_calculator",
        "litellm.responses.utils:ResponsesAPIRequestUtils.get_model_id_from_response_id",
    ],
)


def route(router: R, *, groups: Collection[str] | None = None, **options: Unpack[Options]) -> R:
    """Give each request for a model group to the best of its models, and return the router.

    Without `groups`, that goes for every group that has different models.
    """
    Strategy(groups=groups, **options).attach(router)
    return router


class Strategy(CustomLogger):  # type: ignore[misc, unused-ignore]
    """`route` for a proxy, which loads it as a callback."""

    def __init__(
        self, *, groups: Collection[str] | None = None, **options: Unpack[Options]
    ) -> None:
        super().__init__()
        if groups is not None and not (
            isinstance(groups, list | tuple | set) and all(isinstance(g, str) for g in groups)
        ):
            raise TypeError(f"groups must be a list of model names, not {groups!r}")
        if not Settings(options, Options).judge and not options.get("is_result"):
            # Any reply may be rated by its id, and a job takes one verdict.
            options["is_result"] = lambda _: True
        self._groups, self._options = groups, options
        self._pool = functools.lru_cache(_MAX_POOLS)(self._new_pool)

    async def async_pre_call_hook(self, *_: Any, **__: Any) -> None:
        # A proxy builds its router after its callbacks, and may later replace it.
        with never_raises(UNROUTED):
            from litellm.proxy.proxy_server import llm_router

            if llm_router and not _is_routed(llm_router):
                self.attach(llm_router)

    def attach(self, router: Any) -> None:
        """Route a router's chat completions and responses from now on."""
        if not isinstance(router, Router):
            raise TypeError(f"route takes a litellm.Router, not {type(router).__name__}")
        if _is_routed(router):
            raise ValueError("this router is routed already")
        if PATCHES.apply():
            wraps: dict[str, Wrapper] = {
                "completion": functools.partial(self._serve_blocking, router),
                "acompletion": functools.partial(self._serve, router),
                "aresponses": functools.partial(self._serve, router),
                "make_call": _make_call,
                "async_get_healthy_deployments": _narrowed,
                "get_available_deployment": _blocking_pick,
            }
            for name, wrapper in wraps.items():
                setattr(router, name, wrapped(getattr(router, name), wrapper))
            router.acompletion.__dict__["_cadmas"] = True

    async def _serve(self, router: Any, own: Any, /, *args: Any, **kwargs: Any) -> Any:
        with serving(self._request(router, args, kwargs, blocking=False)) as request:
            reply = await own(*args, **kwargs)
        return await request.finish(reply) if request else reply

    def _serve_blocking(self, router: Any, own: Any, /, *args: Any, **kwargs: Any) -> Any:
        with serving(self._request(router, args, kwargs, blocking=True)) as request:
            send = functools.partial(own, *args, **kwargs)
            reply = _off_any_loop(send) if request else send()
        return block_on(request.finish(reply)) if request else reply

    def _request(
        self, router: Any, args: Sequence[Any], kwargs: Mapping[str, Any], *, blocking: bool
    ) -> Request | None:
        """Return None for a request that LiteLLM routes alone."""
        with never_raises(UNROUTED):
            group = args[0] if args else kwargs.get("model")
            own_strategy = "async_get_available_deployment" in vars(router)
            if own_strategy or any(kwargs.get(key) is not None for key in _DECIDED):
                return None
            if self._groups is not None and group not in self._groups:
                return None
            deployments = router.get_model_list(model_name=group) or []
            lacks = {model_of(d): frozenset(_lacks(d)) for d in deployments}
            if len(lacks) > 1:
                holder = PATCHES["get_model_id_from_response_id"](
                    kwargs.get("previous_response_id")
                )
                if holder or not kwargs.get("previous_response_id"):
                    return Request(router, self._pool(tuple(lacks.items())), holder, blocking)
        return None

    def _new_pool(self, lacks: tuple[tuple[str, frozenset[Ability]], ...]) -> ModelRouter:
        names, options = {name: name for name, _ in lacks}, {**self._options}
        if isinstance(revision := options.get("revision"), Mapping):
            options["revision"] = {name: revision[name] for name in names if name in revision}
        return ModelRouter(names, cast("ModelOptions", options), dict(lacks))


def _is_routed(router: Any) -> bool:
    return hasattr(router.acompletion, "_cadmas")


async def _make_call(own: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Route a request's first try. LiteLLM's retries and fallbacks come after, and are its own."""
    request, send = current.get(), functools.partial(own, *args, **kwargs)
    return await (request.first_try(send, kwargs) if request and not request.begun else send())


async def _narrowed(own: Any, /, *args: Any, **kwargs: Any) -> Any:
    request, found = current.get(), await own(*args, **kwargs)
    return request.narrow(found) if request and isinstance(found, list) else found


def _blocking_pick(own: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The blocking pick has no step to narrow, so the request has made its own beforehand."""
    request, picked = current.get(), own(*args, **kwargs)
    return (request and request.take_pick()) or picked


def _off_any_loop(send: Callable[[], R]) -> R:
    """Under an event loop LiteLLM moves a blocking call to a thread, and loses its context."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(copy_context().run, send).result()
    return send()


def _lacks(deployment: Mapping[str, Any]) -> list[Ability]:
    declared = deployment["model_info"]
    name = declared.get("base_model") or deployment["litellm_params"]["model"]
    entries = (litellm.model_cost.get(key) or {} for key in (name, name.partition("/")[2]))
    # LiteLLM's list leaves out what a model cannot do. An entry that lists nothing says nothing.
    listed = next((entry for entry in entries if entry.get("supports_tool_choice")), None)
    return [
        ability
        for key, ability in _ABILITIES.items()
        if declared.get(key) is False or (listed and not (listed.get(key) or declared.get(key)))
    ]
