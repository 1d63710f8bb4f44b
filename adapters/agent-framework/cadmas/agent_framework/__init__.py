"""Watching and learned routing for Microsoft Agent Framework."""

from cadmas import Run
from cadmas.agent_framework._model_pool import ModelPool
from cadmas.agent_framework._pool import Pool
from cadmas.agent_framework._workflows import watch

__all__ = ["ModelPool", "Pool", "Run", "watch"]
