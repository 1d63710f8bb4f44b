#!/usr/bin/env python3
"""LiteLLM's adaptive router, with tasks grouped by the skills and contexts that Cadmas gets."""

import asyncio
import json

from by_type import play

if __name__ == "__main__":
    asyncio.run(play(lambda task: json.dumps([task["skill"], task["context"]], sort_keys=True)))
