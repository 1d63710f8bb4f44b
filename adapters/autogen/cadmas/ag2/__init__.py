"""Watching and learned routing for AG2 classic, the `autogen` package."""

from cadmas import Run
from cadmas.ag2._chats import watch
from cadmas.ag2._selector import selector

__all__ = ["Run", "selector", "watch"]
