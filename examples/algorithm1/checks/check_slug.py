"""Passes if the agent's solution.py makes slugs."""

from importlib import import_module

slug = import_module("solution").slug

assert slug("Hello World") == "hello-world"
assert slug("  Ready, set... go!  ") == "ready-set-go"
