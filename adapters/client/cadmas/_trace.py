"""Keeps a conversation in one trace where the program has no span of its own."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry import context, trace

_tracer = trace.get_tracer("cadmas")


class Trace:
    """The span under which a conversation's requests to the sidecar are made."""

    def __init__(self, session: str) -> None:
        self._session = session
        self._root: trace.Span | None = None
        self._opened: trace.Span | None = None
        self._current: trace.Span = trace.INVALID_SPAN

    def start(self, *, open_span: bool) -> None:
        """Begin a run under the program's span, or else under one that is opened for it."""
        self._current = trace.get_current_span()
        if self._current.get_span_context().is_valid or not open_span:
            return
        # A conversation has no last run that could end its span, so later runs hang under the first.
        parent = trace.set_span_in_context(self._root) if self._root else None
        attributes = {"gen_ai.conversation.id": self._session}
        span = _tracer.start_span("cadmas.conversation", parent, attributes=attributes)
        if not span.get_span_context().is_valid:
            span = self._span_without_sdk()
        self._root = self._root or trace.NonRecordingSpan(span.get_span_context())
        self._opened = self._current = span

    def end(self) -> None:
        if self._opened and self._opened.is_recording():
            self._opened.end()
        self._opened = None

    @contextmanager
    def current(self) -> Iterator[None]:
        """Make the run's span the current one."""
        token = context.attach(trace.set_span_in_context(self._current))
        try:
            yield
        finally:
            context.detach(token)

    def _span_without_sdk(self) -> trace.Span:
        """Return ids made from the session, so that every process arrives at the same trace."""
        digest = hashlib.sha256(self._session.encode(errors="replace")).digest()
        ids = int.from_bytes(digest[:16], "big"), int.from_bytes(digest[16:24], "big")
        sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
        return trace.NonRecordingSpan(trace.SpanContext(*ids, is_remote=False, trace_flags=sampled))
