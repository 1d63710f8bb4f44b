"""Watching and learned routing for OpenAI Swarm."""

from collections.abc import Callable, Sequence

from typing_extensions import Self, Unpack

from cadmas._coroutines import block_on
from cadmas._options import RetryOptions, WatchOptions
from cadmas._patches import Watch
from cadmas._recorder import route_alone
from cadmas._run import Run
from cadmas._text import text_of

try:
    import swarm
    from swarm.types import Agent, Result

    from cadmas._swarm_models import ModelPool
    from cadmas._swarm_run import Pool, asked, routed, transferred, transfers, watching
except ImportError as missing:
    raise ImportError(
        "cadmas.swarm needs OpenAI Swarm: pip install git+https://github.com/openai/swarm.git "
        "(the PyPI package named swarm is another project)"
    ) from missing

__all__ = ["ModelPool", "Run", "Swarm", "transfer", "watch"]


def watch(**options: Unpack[WatchOptions]) -> Watch:
    """Record the runs of every Swarm client in this process. By default it changes none."""
    return watching._start(options)


class Swarm(swarm.Swarm):  # type: ignore[misc]  # Swarm has no types
    """Swarm's client, with handoffs routed inside the pools given to `route`."""

    _cadmas_pools: Sequence[Pool] = ()

    def route(self, agents: Sequence[Agent], **options: Unpack[RetryOptions]) -> Self:
        """Send a handoff to any of `agents` to the best of them, and return this client.

        The pool also applies in `run_demo_loop`, which makes a client of its own.
        """
        pool = Pool(agents, options)
        self._cadmas_pools = [*self._cadmas_pools, pool]
        routed.appendleft(pool)
        return self


def transfer(
    agents: Sequence[Agent],
    *,
    name: str,
    description: str | None = None,
    **options: Unpack[RetryOptions],
) -> Callable[..., Result]:
    """Return a transfer function, called `name`, that hands off to the best of `agents`.

    The first agent is the one used in shadow mode and while the sidecar is down.
    """
    pool, first = Pool(agents, options, description), agents[0]
    transfers.appendleft(pool)

    def function(task: str = "") -> Result:
        chosen = first
        if (calls := asked.get()) is not None:
            calls.append((pool, text_of(task)))
        else:
            member = block_on(route_alone(pool.router, text_of(task), first.name))
            chosen = pool.agents[member or first.name]
        return Result(value=transferred(chosen), agent=chosen)

    function.__name__ = name
    function.__doc__ = (
        f"{description or f'Transfer to {first.name}.'} Give the user's request as task."
    )
    vars(function)["_cadmas_pool"] = pool
    return function
