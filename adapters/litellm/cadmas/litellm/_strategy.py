"""Chooses a model within a model group, and leaves the choice of its deployment to LiteLLM.

LiteLLM's hook for a strategy would replace its cooldowns, limits and access checks too. So this
wraps a router's public endpoints, and calls them once for each model that is to try.
"""

import functools
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeVar, cast

import litellm
from litellm.integrations.custom_logger import CustomLogger
from litellm.router import Router
from typing_extensions import Unpack

from cadmas._errors import never_raises
from cadmas._model_pool import ModelRouter
from cadmas._options import Ability, ModelOptions, Options, Settings
from cadmas._patches import Patches, Wrapper, blocking, wrapped
from cadmas.litellm._request import EXCLUDED, UNROUTED, Request, model_of
from cadmas.litellm._router import deployments_of, has_own_strategy

R = TypeVar("R")

_MAX_POOLS = 256
_ABILITIES: dict[str, Ability] = {
    "supports_function_calling": "tools",
    "supports_vision": "images",
    "supports_response_schema": "structured_output",
}
# With these the caller has chosen where a request goes.
_DECIDED = ("specific_deployment", "api_key", "api_base", EXCLUDED)
# With this a fallback finishes a broken stream, so the stream needs its fallbacks throughout.
_CONTINUES = "enable_mid_stream_fallback_continuation"
_CHAT = ("model", "messages", "stream")

PATCHES = Patches(
    "LiteLLM",
    needs=[
        "litellm.router:Router.get_available_deployment",
        "litellm.litellm_core_utils.litellm_logging:Logging.response_cost_calculator",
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
            chat = functools.partial(self._serve, router, _CHAT)
            responses = functools.partial(self._serve, router, ())
            wraps: dict[str, Wrapper] = {
                "completion": blocking(chat),
                "acompletion": chat,
                "aresponses": responses,
            }
            for name, wrapper in wraps.items():
                setattr(router, name, wrapped(getattr(router, name), wrapper))
            router.acompletion.__dict__["_cadmas"] = True

    async def _serve(
        self, router: Any, names: Sequence[str], own: Any, /, *args: Any, **kwargs: Any
    ) -> Any:
        """`names` are those of the endpoint's positional arguments."""
        named = dict(zip(names, args, strict=False))
        request = self._request(router, named | kwargs) if len(named) == len(args) else None
        return await (request.serve(own) if request else own(*args, **kwargs))

    def _request(self, router: Any, arguments: Mapping[str, Any]) -> Request | None:
        """Return None for a request that LiteLLM routes alone."""
        with never_raises(UNROUTED):
            group, previous = arguments.get("model"), arguments.get("previous_response_id")
            if has_own_strategy(router) or any(arguments.get(key) is not None for key in _DECIDED):
                return None
            if not group or (self._groups is not None and group not in self._groups):
                return None
            if arguments.get("stream") and getattr(router, _CONTINUES, False):
                return None
            deployments = deployments_of(router, group)
            lacks = {model_of(d): frozenset(_lacks(d)) for d in deployments}
            holder = PATCHES["get_model_id_from_response_id"](previous)
            if len(lacks) > 1 and (holder or not previous):
                pool = self._pool(tuple(lacks.items()))
                return Request(router, pool, deployments, holder, arguments)
        return None

    def _new_pool(self, lacks: tuple[tuple[str, frozenset[Ability]], ...]) -> ModelRouter:
        names, options = {name: name for name, _ in lacks}, {**self._options}
        if isinstance(revision := options.get("revision"), Mapping):
            options["revision"] = {name: revision[name] for name in names if name in revision}
        return ModelRouter(names, cast("ModelOptions", options), dict(lacks))


def _is_routed(router: Any) -> bool:
    return hasattr(router.acompletion, "_cadmas")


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
