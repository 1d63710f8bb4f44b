"""One request to a LiteLLM router, told to its job."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

import openai
from opentelemetry import trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from cadmas._coroutines import off_loop
from cadmas._errors import never_raises, warn_once
from cadmas._model_call import ModelCall
from cadmas._model_pool import ModelRouter
from cadmas._model_prompt import Prompt
from cadmas._openai import contents_of, history_of, needs_of, translate
from cadmas._outage import is_outage
from cadmas.litellm._replies import follow, hidden, is_stream, read, sign

UNROUTED = "a request to LiteLLM was not routed"

# How long a stand-in's reply waits for the sidecar to hear whose it is, before it can be rated.
_STAND_IN_TIMEOUT = 0.5

Deployment = Mapping[str, Any]

current: ContextVar["Request | None"] = ContextVar("cadmas_litellm_request", default=None)


def model_of(deployment: Deployment) -> str:
    """Return the name that the sidecar knows a deployment's model by."""
    info = deployment["model_info"]
    name = info.get("cadmas_name") or info.get("base_model")
    return str(name or deployment["litellm_params"]["model"])


@contextmanager
def serving(request: "Request | None") -> Iterator["Request | None"]:
    """Make a request the one that the router's methods see, and end its job if it fails."""
    token = current.set(request)
    try:
        yield request
    except BaseException:
        if request and request.call:
            request.call.cancel()
        raise
    finally:
        current.reset(token)


class Request:
    """Sends a request to the model that has its job, or to a stand-in."""

    def __init__(self, router: Any, pool: ModelRouter, holder: str | None, blocking: bool) -> None:
        """`holder` is the deployment that keeps the history which the request continues."""
        self._router, self._pool, self._holder, self._blocking = router, pool, holder, blocking
        self.begun = False
        self.call: ModelCall[Any] | None = None
        # What LiteLLM last found healthy, and the model of each deployment that it may use, by id.
        self._healthy: list[Deployment] = []
        self._allowed: dict[str, str] = {}
        # The deployments that this try is narrowed to, and a blocking request's pick among them.
        self._wanted: set[str] = set()
        self._pick: Deployment | None = None

    def narrow(self, healthy: list[Deployment]) -> list[Deployment]:
        self._healthy = healthy
        return [d for d in healthy if _id(d) in self._wanted] or healthy

    def take_pick(self) -> Deployment | None:
        pick, self._pick = self._pick, None
        return pick

    async def first_try(
        self, send: Callable[..., Awaitable[Any]], arguments: dict[str, Any]
    ) -> Any:
        """Ask the job's model, and its stand-ins until one answers."""
        self.begun = True
        with never_raises(UNROUTED):
            await self._choose(arguments)
        call = self.call
        if not (call and call.job and call.job.decision.id):
            return await send()  # without the sidecar, LiteLLM chooses as it did before
        down: set[str] = set()
        field = "messages" if "messages" in arguments else "input"
        while True:
            attempt = call.attempt
            twins = {key for key, model in self._allowed.items() if model == attempt.model} - down
            self._wanted = twins
            try:
                self._pick = await self._own_pick(arguments) if self._blocking else None
                return await send(**{field: list(attempt.messages)} if attempt.translation else {})
            except openai.APIError as error:  # as providers' errors are, unlike a guardrail's
                tried = twins & {(_metadata(arguments).get("model_info") or {}).get("id")}
                if not call.job.live:
                    call.report(error)
                    raise
                if is_outage(error) and tried and twins - tried:
                    down |= tried  # the model has another deployment
                elif not call.failed(error):
                    raise
            finally:
                self._wanted, self._pick = set(), None

    async def finish(self, reply: Any) -> Any:
        if not self.begun:  # later routers keep the wrapped methods, and never call them
            warn_once(f"{UNROUTED}, because its router took another path. Use LiteLLM 1.108.")
        if self._follows(reply):
            await self._end(reply)
        return reply

    async def _own_pick(self, arguments: Mapping[str, Any]) -> Deployment | None:
        """Return the deployment that LiteLLM would pick."""
        # A copy, since LiteLLM writes into it, and without the log that would record a refusal.
        request = {k: v for k, v in arguments.items() if k != "litellm_logging_obj"}
        for key in request.keys() & {"metadata", "litellm_metadata"}:
            request[key] = {**(request[key] or {})}
        asked = {key: request.pop(key, None) for key in ("model", "messages", "input")}
        try:
            pick = self._router.async_get_available_deployment(**asked, request_kwargs=request)
            return dict(await pick)
        except Exception:  # the request itself will meet the same refusal, or a fallback
            return None

    async def _choose(self, arguments: Mapping[str, Any]) -> None:
        if not ((own := await self._own_pick(arguments)) and self._healthy):
            return
        allowed = [own, *(d for d in self._healthy if d["litellm_params"].get("weight") != 0)]
        if self._holder:
            allowed = [d for d in self._healthy if _id(d) == self._holder]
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

    def _follows(self, reply: Any) -> bool:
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
                    follow(reply, self._end, call.break_off)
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
