"""Passes if the agent's solution.py finds medians."""

from importlib import import_module

median = import_module("solution").median

assert median([3, 1, 2]) == 2
assert median([4, 1, 3, 2]) == 2.5
