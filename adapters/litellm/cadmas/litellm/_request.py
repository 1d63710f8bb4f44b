"""One request to a LiteLLM router, told to its job."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

from litellm.exceptions import ContentPolicyViolationError, ContextWindowExceededError
from opentelemetry import trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from cadmas._async import off_loop
from cadmas._model_call import ModelCall
from cadmas._model_pool import ModelRouter, Prompt, history_of, needs_of
from cadmas._options import never_raises
from cadmas._outage import is_outage
from cadmas._run import Run, current_run
from cadmas.litellm._replies import follow, hidden, is_stream, read, sign, whole

# LiteLLM passes over these deployments, unless that would leave it none.
SKIPPED = "_retry_skipped_deployment_ids"

# How long a stand-in's reply waits for the sidecar to hear whose it is, before it can be rated.
_STAND_IN_TIMEOUT = 0.5


def model_of(deployment: Mapping[str, Any]) -> str:
    """Return the name that the sidecar knows a deployment's model by."""
    info = deployment["model_info"]
    name = info.get("cadmas_name") or info.get("base_model")
    return str(name or deployment["litellm_params"]["model"])


def prompt_of(arguments: Mapping[str, Any]) -> tuple[Prompt, trace.Span]:
    """Return what a chat completion or a response asks, and the span that it belongs under."""
    given = arguments.get("messages") or arguments.get("input") or []
    if isinstance(given, str):
        given = [{"role": "user", "content": given}]
    messages = [m if isinstance(m, Mapping) else m.model_dump() for m in given]
    form = arguments.get("response_format") or (arguments.get("text") or {}).get("format")
    structured = form.get("type") == "json_schema" if isinstance(form, Mapping) else form
    needs = needs_of(messages, tools=arguments.get("tools"), structured=structured)
    metadata = arguments.get("litellm_metadata") or arguments.get("metadata") or {}
    session = arguments.get("litellm_session_id") or metadata.get("session_id")
    headers = (arguments.get("proxy_server_request") or {}).get("headers") or {}
    callers = trace.get_current_span(TraceContextTextMapPropagator().extract(headers))
    span = metadata.get("litellm_parent_otel_span") or callers
    return Prompt(history_of(messages), needs, str(session) if session else None), span


class Request:
    """Sends a request to the model that has its job, or to a stand-in."""

    _call: ModelCall[Any]

    def __init__(
        self,
        pool: ModelRouter,
        asked: tuple[Prompt, trace.Span],
        offered: Sequence[str],
        deployments: Sequence[Any],
    ) -> None:
        self._pool, self._offered = pool, offered
        self._prompt, self._span = asked
        self._models = {str(d["model_info"]["id"]): model_of(d) for d in deployments}

    def send(self, invoke: Callable[..., Any]) -> Any:
        with self._starting():
            self._call.choose()
        while True:
            with self._trying():
                reply = invoke(**self._narrowing())
                break
        if not self._taken(reply):
            return reply
        if is_stream(reply):
            return follow(reply, self._end, self._end_async, self._call.break_off)
        self._end(reply)
        return reply

    async def send_async(self, invoke: Callable[..., Awaitable[Any]]) -> Any:
        with self._starting():
            await self._call.choose_async()
        while True:
            with self._trying():
                reply = await invoke(**self._narrowing())
                break
        if not self._taken(reply):
            return reply
        if is_stream(reply):
            return follow(reply, self._end, self._end_async, self._call.break_off)
        await self._end_async(reply)
        return reply

    @contextmanager
    def _starting(self) -> Iterator[None]:
        # A reply can be rated by its id, so the lack of a Run deserves no warning.
        with nullcontext() if current_run.get() else Run():
            self._call = self._pool.start(self._prompt, self._offered)
        own = trace.get_current_span().get_span_context().is_valid
        with nullcontext() if own else trace.use_span(self._span, record_exception=False):
            yield

    @contextmanager
    def _trying(self) -> Iterator[None]:
        """Swallow an error that a stand-in takes over from."""
        try:
            yield
        except BaseException as error:
            too_much = ContextWindowExceededError, ContentPolicyViolationError
            # Any other error is likely a caller's bad request, which says nothing of the model.
            telling = isinstance(error, too_much) or is_outage(error)
            if not (telling and self._is_routed() and isinstance(error, Exception)):
                self._call.cancel()
                raise
            if not self._call.failed(error):
                raise

    def _is_routed(self) -> bool:
        """Say whether the sidecar answered. If not, LiteLLM chooses as it did before."""
        job = self._call.job
        return bool(job and job.decision and job.decision.id)

    def _narrowing(self) -> dict[str, Any]:
        others = (key for key, model in self._models.items() if model != self._call.model)
        return {SKIPPED: tuple(others) if self._is_routed() else ()}

    def _taken(self, reply: Any) -> bool:
        """Note whose reply it is, and say whether it is the work of one of the pool's models."""
        job = self._call.job
        with never_raises():
            model = self._models.get(str(hidden(reply).get("model_id")))
            if job and job.decision and job.decision.id and model and not _is_cached(reply):
                self._call.reassign(model)
                sign(reply, job.decision.id)
                return True
        self._call.cancel()
        return False

    def _note(self, reply: Any, chunks: Sequence[Any]) -> None:
        completion = None
        with never_raises():
            # A stream that broke before its first word may have gone on in a fallback.
            if self._models.get(str(hidden(reply).get("model_id"))) == self._call.model:
                answer, cost = whole(reply, chunks)
                completion = replace(read(answer), cost=cost or 0)
        self._call.answered(reply, completion)

    def _end(self, reply: Any, chunks: Sequence[Any] = ()) -> None:
        self._note(reply, chunks)
        self._call.retry()
        self._call.end()
        self._deliver()

    async def _end_async(self, reply: Any, chunks: Sequence[Any] = ()) -> None:
        self._note(reply, chunks)
        await self._call.retry_async()
        self._call.end()
        if self._stood_in():
            await off_loop(self._deliver)
        else:
            self._deliver()

    def _stood_in(self) -> bool:
        job = self._call.job
        return bool(job and job.decision and job.agent != job.decision.agent)

    def _deliver(self) -> None:
        """Send the job's cost at once, since one that comes after the verdict is not learned."""
        if self._call.job and self._call.job.client:
            self._call.job.client.flush(_STAND_IN_TIMEOUT if self._stood_in() else 0)


def _is_cached(reply: Any) -> bool:
    cached = getattr(reply, "custom_llm_provider", None) == "cached_response"
    return cached or bool(hidden(reply).get("cache_hit"))
