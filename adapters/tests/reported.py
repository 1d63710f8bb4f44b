"""Reads back what an adapter has reported, in a form that a test can spell out."""

from desks import decisions

_SIGNS = {"handoff": ">", "call": " calls ", "tool": " uses "}


def steps_of(client):
    """Return the steps of the only conversation."""
    [session] = {decision.session for decision in decisions(client)}
    return client.get_session(session).steps


def story(client):
    """Return the agents' steps, as "a>b" for a handoff, "a calls b", "a uses pay" and "a reply"."""
    return [
        f"{s.agent}{_SIGNS[s.type]}{s.to or s.name}" if s.type in _SIGNS else f"{s.agent} {s.type}"
        for s in steps_of(client)
        if s.type != "user"
    ]


def texts(client):
    """Return what the user is reported to have said."""
    return [step.text for step in steps_of(client) if step.type == "user"]


def findings(client):
    """Return each wrong turn's sender, agent and better agent, with "?" if it is only possible."""
    return [
        (d.from_, d.agent, o.better_agent, *["?"] * (o.verdict != "misdelegation"))
        for d in decisions(client)
        for o in d.outcomes
        if o.cause == "wrong_specialist"
    ]
