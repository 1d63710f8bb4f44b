"""One request to a LiteLLM router, told to its job."""

import asyncio
import functools
from collections.abc import Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import copy_context
from typing import Any

import openai
from litellm.types.router import RouterRateLimitError
from opentelemetry import trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from cadmas._coroutines import is_blocking, off_loop
from cadmas._errors import never_raises, warn_once
from cadmas._model_call import ModelCall
from cadmas._model_pool import ModelRouter
from cadmas._model_prompt import Prompt
from cadmas._openai import contents_of, history_of, needs_of, translate
from cadmas._outage import is_outage
from cadmas.litellm._replies import Send, follow, hidden, is_stream, read, sign
from cadmas.litellm._router import Deployment, pick

UNROUTED = "a request to LiteLLM was not routed"

# How long a stand-in's reply waits for the sidecar to hear whose it is, before it can be rated.
_STAND_IN_TIMEOUT = 0.5

# The router's own keyword, since none of its public hooks narrows a blocking call. It is passed
# only to a router that has just been seen to take it out of a request.
EXCLUDED = "_excluded_deployment_ids"
_ONE_TRY = {"num_retries": 0, "max_fallbacks": 0}


def model_of(deployment: Deployment) -> str:
    """Return the name that the sidecar knows a deployment's model by."""
    info = deployment["model_info"]
    name = info.get("cadmas_name") or info.get("base_model")
    return str(name or deployment["litellm_params"]["model"])


class Request:
    """Sends a request to the model that has its job, or to a stand-in."""

    def __init__(
        self,
        router: Any,
        pool: ModelRouter,
        group: Sequence[Deployment],
        holder: str | None,
        arguments: Mapping[str, Any],
    ) -> None:
        """`holder` is the deployment that keeps the history which the request continues."""
        self._router, self._pool, self._holder, self._arguments = router, pool, holder, arguments
        self._ids = set(map(_id, group))
        self.call: ModelCall[Any] | None = None
        # The model of each deployment that LiteLLM allows, by id.
        self._allowed: dict[str, str] = {}

    async def serve(self, own: Send) -> Any:
        """Return the reply. If no model gives one, the request goes to LiteLLM as it came."""
        as_it_came = functools.partial(own, **self._arguments)
        try:
            with never_raises(UNROUTED):
                await self._choose()
            reply, failure = await self._try_models(as_it_came)
            again = None if reply is None else as_it_came
            try:
                reply = await as_it_came() if reply is None else reply
            except RouterRateLimitError as refusal:  # the tries may have begun these cooldowns
                raise failure or refusal from None
        except BaseException:
            if self.call:
                self.call.cancel()
            raise
        if self._follows(reply, again):
            await self._end(reply)
        return reply

    async def _try_models(self, send: Send) -> tuple[Any, Exception | None]:
        """Ask the job's model and its stand-ins. Return a reply, or the last provider's error."""
        call, failure = self.call, None
        down: set[str] = set()
        field = "messages" if "messages" in self._arguments else "input"
        # Without the sidecar, LiteLLM chooses as it did before.
        while call and call.job and call.job.decision.id:
            attempt = call.attempt
            twins = {key for key, model in self._allowed.items() if model == attempt.model} - down
            history = {field: list(attempt.messages)} if attempt.translation else {}
            try:
                return await send(**history, **_ONE_TRY, **{EXCLUDED: [*self._ids - twins]}), None
            except openai.APIError as error:  # as providers' errors are, unlike a guardrail's
                failure, tried = error, twins & {getattr(error, "failed_deployment_id", None)}
                if not call.job.live:
                    call.report(error)
                    break
                if is_outage(error) and tried and twins - tried:
                    down |= tried  # the model has another deployment
                elif not call.failed(error):
                    break
            except Exception:  # such as a limit, for which LiteLLM may have a fallback
                break
        return None, failure

    async def _candidates(self) -> list[Deployment]:
        """Return LiteLLM's own pick and then all that it allows, or none if it chooses alone."""
        # A copy, since LiteLLM writes into it, and without the log that would record a refusal.
        request = {k: v for k, v in self._arguments.items() if k != "litellm_logging_obj"}
        for key in request.keys() & {"metadata", "litellm_metadata"}:
            request[key] = {**(request[key] or {})}
        asked = {key: request.pop(key, None) for key in ("model", "messages", "input")}
        request[EXCLUDED] = []
        try:
            own, healthy = await _on_a_loop(pick(self._router, request, **asked))
        except Exception:  # the request itself will meet the same refusal, or a fallback
            return []
        if not isinstance(healthy, list):  # the request names its deployment
            return []
        if EXCLUDED in request:
            warn_once(f"{UNROUTED}, because its router ignores {EXCLUDED}. Update Cadmas.")
            return []
        return [own, *healthy]

    async def _choose(self) -> None:
        arguments, found = self._arguments, await self._candidates()
        self._ids.update(map(_id, found))
        allowed = found[:1] + [d for d in found if d["litellm_params"].get("weight") != 0]
        if self._holder:
            allowed = [d for d in found if _id(d) == self._holder]
        self._allowed = {_id(deployment): model_of(deployment) for deployment in allowed}
        if not self._allowed:
            return
        prompt = _prompt(arguments, among=list(dict.fromkeys(self._allowed.values())))
        self.call = self._pool.start(prompt, rated=True)  # by its reply's id
        traced = trace.get_current_span().get_span_context().is_valid
        with nullcontext() if traced else trace.use_span(_span(arguments), record_exception=False):
            await self.call.choose()

    def _model_behind(self, reply: object) -> str | None:
        return self._allowed.get(str(hidden(reply).get("model_id")))

    def _follows(self, reply: Any, again: Send | None) -> bool:
        """Sign a reply that is the work of one of the pool's models, and say whether it is whole."""
        if not (call := self.call):
            return False
        with never_raises():
            model, decision = self._model_behind(reply), call.job and call.job.decision.id
            if decision and model and not _is_cached(reply):
                if not (call.job and call.job.open and model == call.attempt.model):
                    call.give_to(model)  # one of LiteLLM's own retries was answered
                sign(reply, decision)
                if is_stream(reply):
                    follow(reply, self._end, call.break_off, again)
                return not is_stream(reply)
        call.cancel()
        return False

    async def _end(self, reply: Any, chunks: Sequence[Any] = ()) -> None:
        call, completion = self.call, None
        assert call
        with never_raises():
            # A stream that broke before its first word may have gone on in a fallback.
            if self._model_behind(reply) == call.attempt.model:
                completion = read(reply, chunks)
        call.answered(reply, completion)
        await call.retry()
        call.end()
        if (job := call.job) and job.agent != job.decision.agent:
            await off_loop(job.client.flush, _STAND_IN_TIMEOUT)


async def _on_a_loop(asking: Coroutine[Any, Any, Any]) -> Any:
    """LiteLLM's checks may wait for Redis, so a blocking request lends them an event loop."""
    if not is_blocking():
        return await asking
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(copy_context().run, asyncio.run, asking).result()


def _prompt(arguments: Mapping[str, Any], among: Sequence[str]) -> Prompt:
    """Return what a chat completion or a response asks."""
    given = arguments.get("messages") or arguments.get("input") or []
    if isinstance(given, str):
        given = [{"role": "user", "content": given}]
    messages = [m if isinstance(m, Mapping) else m.model_dump(exclude_none=True) for m in given]
    form = arguments.get("response_format") or (arguments.get("text") or {}).get("format")
    structured = form.get("type") == "json_schema" if isinstance(form, Mapping) else form
    session = arguments.get("litellm_session_id") or _metadata(arguments).get("session_id")
    return Prompt(
        history_of(messages),
        needs_of(contents_of(messages), tools=arguments.get("tools"), structured=structured),
        str(session) if session else None,
        among,
        messages,
        translate,
    )


def _span(arguments: Mapping[str, Any]) -> trace.Span:
    """Return the span that a proxy's request belongs under."""
    headers = (arguments.get("proxy_server_request") or {}).get("headers") or {}
    callers = trace.get_current_span(TraceContextTextMapPropagator().extract(headers))
    return _metadata(arguments).get("litellm_parent_otel_span") or callers


def _metadata(arguments: Mapping[str, Any]) -> Mapping[str, Any]:
    return {**(arguments.get("metadata") or {}), **(arguments.get("litellm_metadata") or {})}


def _id(deployment: Deployment) -> str:
    return str(deployment["model_info"]["id"])


def _is_cached(reply: Any) -> bool:
    cached = getattr(reply, "custom_llm_provider", None) == "cached_response"
    return cached or bool(hidden(reply).get("cache_hit"))
