"""Learned routing for LiteLLM's Router and its proxy."""

import litellm

from cadmas import Run
from cadmas.litellm._replies import decision_id
from cadmas.litellm._strategy import Strategy, route

__all__ = ["Run", "Strategy", "decision_id", "route", "strategy"]

strategy = Strategy(**litellm.callback_settings.get("cadmas") or {})
"""What a proxy's config file names as a callback, with the options under its `callback_settings`."""
