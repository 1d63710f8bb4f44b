"""The steps of one run, with those of its calls, on their way to the sidecar."""

import itertools
import threading
from datetime import datetime, timezone
from uuid import uuid4

from opentelemetry import trace

from cadmas._conversations import Conversation
from cadmas._errors import never_raises
from cadmas._options import Settings
from cadmas._requests import Step
from cadmas._run import Run

# A long run sends its steps as it goes. These many fit a request, whatever their texts.
_MAX_PENDING = 100

_tracer = trace.get_tracer("cadmas")


class StepLog:
    """Gives steps their ids, times and span. Without `watch` it keeps none."""

    def __init__(self, conversation: Conversation, watch: Settings | None, run: Run | None) -> None:
        self.conversation, self.watch, self.run = conversation, watch, run
        self.running = True
        self.span = self._open_span() if watch else None
        self._pending: list[Step] = []
        self._lock = threading.RLock()
        prefix = uuid4().hex[:12]
        self._ids = (f"{prefix}-{number}" for number in itertools.count(1))
        self._trace = _trace_fields((self.span or trace.get_current_span()).get_span_context())
        if watch and run:
            run._watch(watch.client, conversation.session)

    def _open_span(self) -> trace.Span | None:
        """Open the span by which the sidecar knows that an adapter reports this trace."""
        conversation, outer = self.conversation, trace.get_current_span().get_span_context()
        # A conversation has no last run that could end its span, so later runs hang under the first.
        first = None if outer.is_valid else conversation.span
        parent = trace.set_span_in_context(trace.NonRecordingSpan(first)) if first else None
        attributes = {"gen_ai.conversation.id": conversation.session}
        span = _tracer.start_span("cadmas.conversation", parent, attributes=attributes)
        ids = span.get_span_context()
        if not ids.is_valid or ids == outer:  # the program has no SDK
            return None
        if not outer.is_valid:
            conversation.span = first or ids
        return span

    def add(self, step: Step) -> None:
        if self.watch:
            with self._lock:
                if len(self._pending) >= _MAX_PENDING:
                    self.send()
                step.update(self._trace)
                step["id"], step["time"] = next(self._ids), datetime.now(timezone.utc)
                self._pending.append(step)

    def undo(self, step: Step) -> None:
        """Forget a step that has not been sent, and all after it."""
        with self._lock:
            if step in self._pending:
                del self._pending[self._pending.index(step) :]

    def send(self) -> None:
        with self._lock, never_raises():
            steps, self._pending = self._pending, []
            if steps and self.watch:
                after = self.conversation.follow(steps[-1]["id"])
                for step in steps:
                    step["after"], after = after, step["id"]
                self.watch.client.record(self.conversation.session, steps)

    def end(self) -> None:
        self.running = False
        self.send()
        if self.span:
            self.span.end()


def _trace_fields(ids: trace.SpanContext) -> Step:
    if not ids.is_valid:
        return {}
    fields: Step = {"trace_id": f"{ids.trace_id:032x}", "span_id": f"{ids.span_id:016x}"}
    return fields if ids.trace_flags.sampled else {**fields, "unsampled": True}
