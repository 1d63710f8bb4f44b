"""Client for the Cadmas sidecar.

The adapters are cadmas.autogen, cadmas.ag2, cadmas.swarm and cadmas.agents.
Each imports its own framework and no other.
"""

from pkgutil import extend_path

from cadmas._async import AsyncClient
from cadmas._client import Client, shared_client
from cadmas._errors import CadmasError, RefusedError, UnavailableError
from cadmas._models import Decision, Delegation, Document, Role, Team
from cadmas._options import Options, RetryOptions, WatchOptions, Work
from cadmas._run import Run
from cadmas._watch import Watch

# In a checkout the adapters lie in folders beside this one.
__path__ = extend_path(__path__, __name__)

__all__ = [
    "AsyncClient",
    "CadmasError",
    "Client",
    "Decision",
    "Delegation",
    "Document",
    "Options",
    "RefusedError",
    "RetryOptions",
    "Role",
    "Run",
    "Team",
    "UnavailableError",
    "Watch",
    "WatchOptions",
    "Work",
    "shared_client",
]
