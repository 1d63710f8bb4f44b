"""Client for the Cadmas sidecar.

Each adapter, such as cadmas.agents, imports its own framework and no other.
"""

from pkgutil import extend_path

from cadmas._async import AsyncClient
from cadmas._client import Client, shared_client
from cadmas._errors import CadmasError, RefusedError, UnavailableError
from cadmas._options import Options, RetryOptions, WatchOptions, Work
from cadmas._patches import Watch
from cadmas._run import Run
from cadmas.answers import Decision, Delegation, Role, Team

__version__ = "0.2.0"

# In a checkout the adapters lie in folders beside this one.
__path__ = extend_path(__path__, __name__)

__all__ = [
    "AsyncClient",
    "CadmasError",
    "Client",
    "Decision",
    "Delegation",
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
