"""Whom an agent can hand a request to, and the handoffs that Cadmas writes in its place."""

import functools
import hashlib
import re
import secrets
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cadmas._router import Router

# Nine letters and digits suit the strictest providers as the id of a tool call.
_ID_LENGTH = 9
_ID_PREFIX = "Cdm"
_TRANSFER = re.compile(
    r"transfer|hand_?(off|over|back)|(route|switch|back|escalate|delegate|go|return)_?to", re.I
)


@dataclass(frozen=True)
class Specialist:
    """An agent that another can hand a request to, or call."""

    name: str
    description: str | None = None
    # The pool that takes the requests which are handed to this name.
    pool: Router | None = None
    # Whether only the agent's model can make this handoff or call, because it takes arguments.
    needs_model: bool = False

    @property
    def human(self) -> bool:
        """Whether it stands for a person in a framework that has no type for one."""
        return "human" in self.name.lower() or self.name.lower() == "user"

    @property
    def label(self) -> str:
        """Its name in steps and in triage. A pool has one, whichever member works."""
        return self.pool.label if self.pool else self.name


Handoffs = Mapping[str, Specialist]
"""An agent's handoffs, by the names of their tools."""


def tool_for(agent: str, handoffs: Handoffs) -> str:
    """Return the tool that hands off to a specialist which the sidecar has chosen."""
    return next(t for t, each in handoffs.items() if each.name == agent and not each.needs_model)


def is_transfer(tool: str) -> bool:
    """Say whether a tool that led to a handoff is, by its name, for nothing else."""
    return bool(_TRANSFER.search(tool))


def call_id() -> str:
    """Return an id for a tool call that no model made."""
    characters = string.ascii_letters + string.digits
    rest = (secrets.choice(characters) for _ in range(_ID_LENGTH - len(_ID_PREFIX)))
    return _ID_PREFIX + "".join(rest)


def is_written(call: object) -> bool:
    """Say whether the id of a tool call came from `call_id`, in whichever process."""
    return isinstance(call, str) and len(call) == _ID_LENGTH and call.startswith(_ID_PREFIX)


def version(instructions: object, model: str, specialists: Sequence[Specialist]) -> str:
    """Return a hash of what an agent chooses by. It is the same in every process."""
    descriptions = sorted({f"{each.label}: {each.description or ''}" for each in specialists})
    return _digest(_source(instructions), model, *descriptions)


def _source(instructions: object) -> str:
    """Return instructions as text. What a function returns can differ for each user, so of a
    function only its own strings count."""
    if isinstance(instructions, str):
        return instructions
    code = getattr(instructions, "__code__", None)
    if not code:
        return ""
    named = (getattr(instructions, "__globals__", {}).get(name) for name in code.co_names)
    return "\n".join(text for text in (*code.co_consts, *named) if isinstance(text, str))


@functools.lru_cache(maxsize=256)
def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:12]
