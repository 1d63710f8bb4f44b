"""Turns one call of `report` into the outcomes that the sidecar takes."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timezone

from cadmas._delivery import Write
from cadmas._ids import uuid7
from cadmas._requests import Body, ReportFields, check_verdict, wire
from cadmas.answers import Decision

_PATH = "/v1/outcomes"
_AMOUNTS = ("cost", "tokens", "latency_ms")
_PROGRESS = ("working", "finished", "passed")
_MAX_DECISIONS = 500


def reports(
    namespace: str, decisions: Sequence[Decision] | None, fields: ReportFields
) -> list[Write]:
    """Return the writes of one report. A wrong one raises ValueError while its caller listens."""
    given = wire(fields)
    if sum([decisions is not None, bool(given.get("session")), bool(given.get("trace_id"))]) != 1:
        raise ValueError("report on exactly one of decisions, session= and trace_id=")
    if _has_verdict(given):
        check_verdict(given)
        if decisions is None:
            return [Write(_PATH, _body(namespace, given, 0))]
        return list(_verdicts(decisions, given))
    if not given.keys() & {"status", *_AMOUNTS}:
        raise ValueError(
            "give exactly one of success, score, status and result, or a cost or latency_ms"
        )
    if decisions is None:
        raise ValueError("a report without a verdict needs a decision, not a session or a trace")
    return list(_progress(decisions, given))


def _has_verdict(given: Body) -> bool:
    if given.keys() & {"success", "score", "result"}:
        return True
    return "status" in given and given["status"] not in _PROGRESS


def _body(namespace: str, given: Body, index: int, shares: int = 1) -> Body:
    """Return the fields of a report's outcome number `index`, with one share of its amounts."""
    body = {
        "id": uuid7(),
        "occurred_at": datetime.now(timezone.utc).isoformat(),
        "namespace": namespace,
        **given,
        **{key: given[key] / shares for key in _AMOUNTS if key in given},
    }
    if index and "id" in given:
        body["id"] = f"{given['id']}/{index}"
    return body


def _progress(decisions: Sequence[Decision], given: Body) -> Iterator[Write]:
    """Yield a report for each recorded decision. Without a verdict, none can stand alone."""
    for index, decision in enumerate(decisions):
        if decision.id:
            body = _body(decision.namespace, given, index, len(decisions))
            yield Write(_PATH, body | {"decision_id": decision.id}, [decision])


def _verdicts(decisions: Sequence[Decision], given: Body) -> Iterator[Write]:
    """Yield an outcome for each agent and cell, which can stand alone if its decisions are lost."""
    cancelled = given.get("status") == "cancelled"  # which only closes a decision
    cells: dict[object, list[Decision]] = {}
    for decision in decisions:
        agent = given.get("agent") or decision.agent
        if agent is None and not cancelled:
            raise ValueError("the decision chose nobody: pass agent=, the one that did the work")
        labels = frozenset(decision.context.items())
        key = (decision.namespace, agent, decision.skill, labels, decision.reason == "observed")
        cells.setdefault(key, []).append(decision)

    for index, cell in enumerate(cells.values()):
        first = cell[0]
        body = wire({"agent": first.agent}) | _body(first.namespace, given, index, len(decisions))
        alone = None
        # Alone, a later attempt would count as a first one, which is easier.
        if not (cancelled or first.reason == "observed" or first.after):
            tagged = {"skill": first.skill, "context": first.context}
            alone = body | wire({"task": first._untagged or tagged, "from": first.from_})
        if recorded := [decision for decision in cell if decision.id]:
            yield from _naming(recorded, body, alone)
        elif alone and first._untagged is not None:  # any other without an id was a dry run
            yield Write(_PATH, alone)


def _naming(cell: Sequence[Decision], body: Body, alone: Body | None) -> Iterator[Write]:
    """Yield outcomes that close all of a cell's decisions and count once."""
    followed = [d.id for d in cell if d.agent == body.get("agent")][-_MAX_DECISIONS:]
    if len(followed) > 1:
        counted = list(dict.fromkeys(followed))  # the turns of a resumed job share an id
        totals = {key: body[key] * len(followed) for key in _AMOUNTS if key in body}
        named = wire(body | totals | {"decision_ids": counted, "agent": None})
    else:  # the API takes a stand-in's work one decision at a time
        counted = [cell[-1].id]
        named = body | {"decision_id": counted[0]}
    yield Write(_PATH, named, cell, standalone=alone)
    for decision in cell:
        if decision.id not in counted:
            closing = {"namespace": body["namespace"], "decision_id": decision.id}
            yield Write(_PATH, closing | {"status": "cancelled"}, [decision])
