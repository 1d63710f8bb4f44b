"""Chooses a model within a model group, and leaves the choice of its deployment to LiteLLM.

LiteLLM's own hook for a strategy would replace its cooldowns, limits and access checks too.
So this wraps a router's entry points, and names the deployments that it should pass over.
"""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar, cast

import litellm
from litellm.integrations.custom_logger import CustomLogger
from litellm.litellm_core_utils.asyncify import run_async_function
from litellm.router import Router
from typing_extensions import Unpack

from cadmas._model_pool import Ability, ModelOptions, ModelRouter
from cadmas._options import Options, Settings, never_raises
from cadmas.litellm._request import SKIPPED, Request, model_of, prompt_of

R = TypeVar("R")

_UNROUTED = "a request to LiteLLM was not routed"
_MAX_POOLS = 256
_ABILITIES: dict[str, Ability] = {
    "supports_function_calling": "tools",
    "supports_vision": "images",
    "supports_response_schema": "structured_output",
}
# With these the caller has chosen where a request goes, or it has been routed already.
_DECIDED = (SKIPPED, "specific_deployment", "api_key", "api_base", "previous_response_id")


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
        if options.get("prices"):
            raise TypeError("prices cannot be used here; give LiteLLM the prices in model_info")
        if not Settings(options, Options).judge and not options.get("is_result"):
            # Any reply may be rated by its id, and a job takes one verdict.
            options["is_result"] = lambda _: True
        self._groups, self._options = groups, options
        self._pool = functools.lru_cache(_MAX_POOLS)(self._new_pool)

    async def async_pre_call_hook(self, *_: Any, **__: Any) -> None:
        # A proxy builds its router after its callbacks, and may later replace it.
        with never_raises(_UNROUTED):
            from litellm.proxy.proxy_server import llm_router

            if llm_router and not _is_routed(llm_router):
                self.attach(llm_router)

    def attach(self, router: Any) -> None:
        """Route a router's chat completions and responses from now on."""
        if not isinstance(router, Router):
            raise TypeError(f"route takes a litellm.Router, not {type(router).__name__}")
        if _is_routed(router):
            raise ValueError("this router is routed already")
        entries: Any = router
        entries.acompletion = self._wrap_async(router, router.acompletion)
        entries.aresponses = self._wrap_async(router, router.aresponses)
        entries.completion = self._wrap(router, router.completion)
        entries.acompletion._cadmas = True

    def _wrap_async(self, router: Any, entry: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(entry)
        async def routed(*args: Any, **kwargs: Any) -> Any:
            request = await self._request(router, _named(args, kwargs))
            call = functools.partial(entry, *args, **kwargs)
            return await (request.send_async(call) if request else call())

        return routed

    def _wrap(self, router: Any, entry: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(entry)
        def routed(*args: Any, **kwargs: Any) -> Any:
            request = run_async_function(self._request, router, _named(args, kwargs))  # type: ignore[no-untyped-call]
            call = functools.partial(entry, *args, **kwargs)
            return request.send(call) if request else call()

        return routed

    async def _request(self, router: Any, arguments: dict[str, Any]) -> Request | None:
        """Return None for a request that LiteLLM routes alone."""
        group = arguments.get("model")
        if any(arguments.get(key) is not None for key in _DECIDED):
            return None
        with never_raises(_UNROUTED):
            if self._groups is not None and group not in self._groups:
                return None
            deployments = router.get_model_list(model_name=group) or []
            if len({model_of(deployment) for deployment in deployments}) < 2:
                return None
            if offered := await _offered(router, arguments):
                prompt = prompt_of(arguments)
                return Request(self._pool(_abilities(deployments)), prompt, offered, deployments)
        return None

    def _new_pool(self, lacks: tuple[tuple[str, frozenset[Ability]], ...]) -> ModelRouter:
        names, options = [name for name, _ in lacks], {**self._options}
        if isinstance(revision := options.get("revision"), Mapping):
            options["revision"] = {name: revision[name] for name in names if name in revision}
        return ModelRouter(names, cast("ModelOptions", options), dict(lacks))


def _is_routed(router: Any) -> bool:
    return hasattr(router.acompletion, "_cadmas")


def _named(args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    return {**dict(zip(("model", "messages", "stream"), args, strict=False)), **kwargs}


async def _offered(router: Any, arguments: Mapping[str, Any]) -> list[str]:
    """Return the models that LiteLLM would allow a request, with its own choice first."""

    def question() -> dict[str, Any]:
        # A copy, since LiteLLM writes into it, and without the log that would record a refusal.
        request = {k: v for k, v in arguments.items() if k != "litellm_logging_obj"}
        for key in request.keys() & {"metadata", "litellm_metadata"}:
            request[key] = {**(request[key] or {})}
        asked = {key: request.pop(key, None) for key in ("model", "messages", "input")}
        return {**asked, "request_kwargs": request}

    try:
        own = await router.async_get_available_deployment(**question())
    except Exception:  # the request itself will meet the same refusal, or a fallback
        return []
    healthy = await router.async_get_healthy_deployments(**question())
    if not isinstance(healthy, list):
        return []
    return list(dict.fromkeys(map(model_of, [own, *healthy])))


def _abilities(deployments: Sequence[Any]) -> tuple[tuple[str, frozenset[Ability]], ...]:
    """Return each model of a group with what it cannot do."""
    return tuple({model_of(d): frozenset(_lacks(d)) for d in deployments}.items())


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
