"""Finds the member of a pool that a resumed graph was in the middle of.

A member's checkpoints carry its name. So it is the one that goes on, in any process and
with the sidecar down, and no peer is ever given its saved state.
"""

from collections.abc import Collection
from itertools import count

from langchain_core.runnables import RunnableConfig

from cadmas._coroutines import is_blocking
from cadmas.langgraph._graphs import PATCHES

AGENT_KEY = "cadmas_agent"


async def interrupted_member(config: RunnableConfig, members: Collection[str]) -> str | None:
    """Return the member that ran last in a node, and have its subgraph find its own checkpoint."""
    given, agents = config.get("configurable", {}), []
    saver = given.get(PATCHES["CONFIG_KEY_CHECKPOINTER"])
    if not (saver and given.get(PATCHES["CONFIG_KEY_RESUMING"])):
        return None
    thread, first = given.get("thread_id"), given.get("checkpoint_ns")
    for number in count():  # LangGraph numbers a node's subgraphs as they start
        namespace = f"{first}|{number}" if number else first
        place = {"configurable": {"thread_id": thread, "checkpoint_ns": namespace}}
        if not (
            saved := saver.get_tuple(place) if is_blocking() else await saver.aget_tuple(place)
        ):
            break
        if (agent := str(saved.metadata.get(AGENT_KEY))) in members:
            agents.append(agent)
    for agent in agents:
        if agent != agents[-1]:  # an attempt that failed, and is not made again
            given[PATCHES["CONFIG_KEY_SCRATCHPAD"]].subgraph_counter()
    return agents[-1] if agents else None
