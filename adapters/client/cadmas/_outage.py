"""Tells a provider's outage from an agent's own error."""

import re
import traceback
from collections.abc import Iterator, Mapping

# Credentials, credit, timeouts and rate limits: none says how good the agent is.
_STATUSES = frozenset((401, 402, 403, 408, 429, *range(500, 600)))

# Matched by name, since no provider's SDK is a dependency.
_CLASSES = {
    "ConnectionError",
    "TimeoutError",
    "APIConnectionError",  # openai, anthropic, groq
    "TransportError",  # httpx
    "ClientConnectionError",  # aiohttp
    "ServiceRequestError",  # azure
    "ServiceResponseError",
    "EndpointConnectionError",  # botocore
    "ReadTimeoutError",
    "NoCredentialsError",
    "ModelTimeoutError",  # the Agents SDK
}

# What providers say where the status does not: in a 400, a 404, or an event of a 200 stream.
_CAUSES = re.compile(
    r"overloaded|rate.?limit|throttl|server_error|\bapi_error|service.?unavailable"
    r"|internal.?server|resource.?exhausted|deadline.?exceeded|timeout_error"
    r"|insufficient.(quota|credit|balance|funds)|credit balance|(no|out of) credit|billing"
    r"|exceeded your current quota|usage limit|api.key.(not.valid|invalid|expired)"
    r"|model.?not.?(found|ready|available)|deployment.?not.?found|decommissioned",
    re.IGNORECASE,
)
_NOT_FOUND = 404
# A 404 for another provider's item is no outage, though a gateway may name the model in it.
_NO_MODEL = re.compile(r"^(?!.*\b(item|response|conversation) with id).*model", re.I | re.S)

# Errors that carry a provider's event only in their message. The Agents SDK turns
# `response.failed` into the first, and a team raises its agent's error as the second.
_STREAM_FAILURE = re.compile(r"terminal event `(response\.failed|response\.error|error)`")
_TEAM_FAILURE = re.compile(r"(APIConnection|APITimeout|RateLimit|InternalServer)Error: ")


def is_outage(error: BaseException | None) -> bool:
    """Say whether the error, or one that caused it, is a provider being out of reach."""
    for cause in _causes(error):
        if _says_outage(cause):
            return True
        if group := getattr(cause, "exceptions", None):
            return isinstance(group, tuple) and all(map(is_outage, group))
    return False


def is_refusal(error: BaseException | None) -> bool:
    """Say whether a provider has refused a request for what it holds."""
    answered = next(filter(_status, _causes(error)), None)
    return answered is not None and not is_outage(answered)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen: set[int] = set()
    while error is not None and id(error) not in seen:  # `raise error from error` makes a loop
        seen.add(id(error))
        yield error
        error = error.__cause__


def _says_outage(error: BaseException) -> bool:
    classes = {cls.__name__ for cls in type(error).__mro__}
    status = _status(error)
    if status in _STATUSES or classes & _CLASSES or _has_error_body(error):
        return True
    message = str(error)
    if status == _NOT_FOUND and _NO_MODEL.search(message):
        return True
    if status or "APIError" in classes or _STREAM_FAILURE.search(message):
        return bool(_CAUSES.search(f"{message} {getattr(error, 'body', '')}"))
    return bool(_TEAM_FAILURE.match(message))


def _has_error_body(error: BaseException) -> bool:
    """Say whether a framework tripped over a gateway's 200 that holds an error and no reply."""
    # Most raise a bare TypeError, so only their local variables show the cause.
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    return "ChatCompletion response has no choices" in str(error) or any(
        type(value).__name__ in ("ChatCompletion", "Response")
        and getattr(value, "error", None)
        and not (getattr(value, "choices", None) or getattr(value, "status", None))
        for frame in frames
        for value in list(frame.f_locals.values())
    )


def _status(error: BaseException) -> int | None:
    """Return the HTTP status, wherever the provider's SDK keeps it."""
    response = getattr(error, "response", None)
    places = (
        getattr(error, "status_code", None),  # openai, anthropic, mistral, ollama, litellm
        getattr(error, "code", None),  # google, and the events of some gateways' streams
        getattr(error, "status", None),  # aiohttp
        getattr(response, "status_code", None),  # httpx, requests
        isinstance(response, Mapping)  # botocore
        and response.get("ResponseMetadata", {}).get("HTTPStatusCode"),
    )
    for place in places:
        text = str(int(place)) if isinstance(place, int) else str(place)
        if re.fullmatch(r"[45]\d\d", text):
            return int(text)
    return None
