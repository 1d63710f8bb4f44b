"""Turns a caller's arguments into the parts of a request."""

from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Any
from urllib.parse import quote

from cadmas._models import Task
from cadmas._text import shortened

Body = dict[str, Any]

_VERDICTS = ("success", "score", "status", "result")


def wire(fields: Mapping[str, Any]) -> Body:
    """Return keyword arguments as the API names them, without those that are None."""
    return {k.removesuffix("_"): _plain(value) for k, value in fields.items() if value is not None}


def _plain(value: Any) -> Any:
    """Unwrap a NumPy or PyTorch scalar, which is what many graders return."""
    return value.item() if getattr(value, "ndim", None) == 0 else value


def path(collection: str, name: str) -> str:
    """Return the path of a named thing. Dots are escaped too, or ".." would climb out."""
    return f"/v1/{collection}/{quote(name, safe='').replace('.', '%2E')}"


def query_of(fields: Mapping[str, Any]) -> Body:
    """Return keyword arguments as a query takes them."""
    return {name: _as_text(value) for name, value in wire(fields).items()}


def _as_text(value: Any) -> Any:
    if isinstance(value, datetime):  # one without a zone is local, as elsewhere in Python
        return value.astimezone(timezone.utc).isoformat()
    return str(value).lower() if isinstance(value, bool) else value


def whole_task(task: str | Task) -> Task:
    return {"text": task} if isinstance(task, str) else task.copy()


def task_of(task: str | Task) -> Task:
    """Return a copy of the task that is small enough to send."""
    whole = whole_task(task)
    if "text" in whole:
        whole["text"] = shortened(whole["text"])
    return whole


def check_verdict(fields: Mapping[str, Any]) -> None:
    """Raise now what the sidecar would say later, when nobody is listening."""
    if sum(fields.get(key) is not None for key in _VERDICTS) != 1:
        raise ValueError("give exactly one of success, score, status and result")
    if not 0 <= (fields.get("score") or 0) <= 1:
        raise ValueError(f"score must be from 0 to 1, not {fields['score']}")
