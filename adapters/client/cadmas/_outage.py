"""Tells a provider's outage from an agent's own error."""

# Credentials, credit, timeouts and rate limits: none says how good the agent is.
_STATUSES = (401, 402, 403, 408, 429, *range(500, 600))

# Matched by name, since no provider's SDK is a dependency.
_CLASSES = {
    "ConnectionError",
    "TimeoutError",
    "APIConnectionError",  # openai, anthropic, groq
    "TransportError",  # httpx
    "ServiceRequestError",  # azure
}


def is_outage(error: BaseException | None) -> bool:
    """Say whether the error, or one that caused it, is a provider being out of reach."""
    seen: set[int] = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        if getattr(error, "status_code", None) in _STATUSES:
            return True
        if any(cls.__name__ in _CLASSES for cls in type(error).__mro__):
            return True
        error = error.__cause__
    return False
