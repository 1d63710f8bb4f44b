"""Finds the member of a pool that a resumed graph was in the middle of.

A member's checkpoints carry its name. So it is the one that goes on, in any process and
with the sidecar down, and no peer is ever given its saved state.
"""

from collections.abc import Collection, Iterator
from itertools import count

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple

from cadmas.langgraph._graphs import PATCHES

AGENT_KEY = "cadmas_agent"


class Checkpoints:
    """The checkpoints of the subgraphs that one node has run."""

    def __init__(self, config: RunnableConfig, members: Collection[str]) -> None:
        self._given = config.get("configurable", {})
        resumed = self._given.get(PATCHES["CONFIG_KEY_RESUMING"])
        self._saver = self._given.get(PATCHES["CONFIG_KEY_CHECKPOINTER"]) if resumed else None
        self._members = members

    def interrupted(self) -> str | None:
        """Return the member that ran last, and have its subgraph find its own checkpoint."""
        saved = []
        for place in self._places():
            if not (self._saver and (checkpoint := self._saver.get_tuple(place))):
                break
            saved.append(checkpoint)
        return self._go_on_from(saved)

    async def interrupted_async(self) -> str | None:
        saved = []
        for place in self._places():
            if not (self._saver and (checkpoint := await self._saver.aget_tuple(place))):
                break
            saved.append(checkpoint)
        return self._go_on_from(saved)

    def _places(self) -> Iterator[RunnableConfig]:
        """Yield the namespaces of the node's subgraphs, which LangGraph numbers as they start."""
        thread, first = self._given.get("thread_id"), self._given.get("checkpoint_ns")
        for number in count():
            namespace = f"{first}|{number}" if number else first
            yield {"configurable": {"thread_id": thread, "checkpoint_ns": namespace}}

    def _go_on_from(self, saved: list[CheckpointTuple]) -> str | None:
        named = (str(checkpoint.metadata.get(AGENT_KEY)) for checkpoint in saved)
        agents = [agent for agent in named if agent in self._members]
        for agent in agents:
            if agent != agents[-1]:  # an attempt that failed, and is not made again
                self._given[PATCHES["CONFIG_KEY_SCRATCHPAD"]].subgraph_counter()
        return agents[-1] if agents else None
