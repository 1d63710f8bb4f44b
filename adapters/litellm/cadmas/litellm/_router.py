"""What a LiteLLM router says of itself. LiteLLM 1.109 renamed the methods that tell it."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

Deployment = Mapping[str, Any]


def deployments_of(router: Any, group: object) -> Sequence[Deployment]:
    listed = router.registry().deployments if _is_new(router) else router.get_model_list
    return listed(model_name=group) or []


async def pick(router: Any, request: dict[str, Any], **asked: Any) -> tuple[Deployment, Any]:
    """Return the deployment that LiteLLM would use, and those that it would choose among.

    The request is left as the first of those steps has changed it.
    """
    if _is_new(router):
        one, every = router.select, functools.partial(router.select, kind="healthy")
    else:
        one, every = router.async_get_available_deployment, router.async_get_healthy_deployments
    return await one(**asked, request_kwargs=request), await every(
        **asked, request_kwargs={**request}
    )


def has_own_strategy(router: Any) -> bool:
    home = router.get_available_deployment.__module__
    built_in = home.startswith("litellm.router") and not home.startswith("litellm.router_strategy")
    return not built_in or "async_get_available_deployment" in vars(router)


def _is_new(router: Any) -> bool:
    return hasattr(router, "select")
