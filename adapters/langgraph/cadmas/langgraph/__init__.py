"""Watching and learned routing for LangGraph and LangChain."""

from cadmas import Run
from cadmas.langgraph._graphs import watch
from cadmas.langgraph._models import ModelPool
from cadmas.langgraph._pool import Pool

__all__ = ["ModelPool", "Pool", "Run", "watch"]
