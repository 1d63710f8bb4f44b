#!/usr/bin/env python3
"""A nearest-neighbour router over all-MiniLM-L6-v2, for `sidecar replay --rival` on a triage log.

The most similar resolved requests vote. Where they are close and agree, the triage is skipped;
otherwise its proposal votes too. The model is downloaded on first use. See docs/results.md.
"""
# mypy: disable-error-code="import-not-found, import-untyped"

import functools
import json
import sys
from collections import defaultdict
from typing import Any

import numpy
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
NEIGHBOURS = 5
# A neighbour's vote is its cosine to this power. A proposal votes like one at a cosine of CLOSE.
SHARPNESS = 6
CLOSE = 0.55
AGREED = 0.8

TOKENIZER = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
TOKENIZER.no_padding()
OPTIONS = onnxruntime.SessionOptions()
OPTIONS.intra_op_num_threads = 1
SESSION = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), OPTIONS)


@functools.cache
def embed(text: str) -> Any:
    """Return the mean of the tokens' vectors, with a length of 1."""
    ids = numpy.array([TOKENIZER.encode(text).ids])
    inputs = {
        "input_ids": ids,
        "attention_mask": numpy.ones_like(ids),
        "token_type_ids": numpy.zeros_like(ids),
    }
    mean = SESSION.run(None, inputs)[0][0].mean(axis=0)
    return mean / numpy.linalg.norm(mean)


class Nearest:
    """One episode's resolved requests."""

    def __init__(self) -> None:
        self.vectors = numpy.zeros((0, 384), numpy.float32)
        self.resolvers: list[str] = []
        self.text = ""

    def choose(self, handoff: dict[str, Any]) -> str | None:
        """Return the agent with the most votes, or None to ask the triage."""
        self.text = handoff["task"]["text"]
        cosines = self.vectors @ embed(self.text)
        votes: defaultdict[str, float] = defaultdict(float)
        for at in numpy.argsort(-cosines)[:NEIGHBOURS]:
            votes[self.resolvers[at]] += max(float(cosines[at]), 0.0) ** SHARPNESS
        votes[handoff.get("proposed", "")] += CLOSE**SHARPNESS
        best = max(votes, key=lambda agent: votes[agent])
        sure = best and votes[best] >= AGREED * sum(votes.values())
        return best if sure or "proposed" in handoff else None

    def learn(self, resolver: str) -> None:
        """Remember who resolved the latest request."""
        self.vectors = numpy.vstack([self.vectors, embed(self.text)])
        self.resolvers.append(resolver)


def main() -> None:
    """Answer the messages on standard input until it ends."""
    router = Nearest()
    for line in sys.stdin:
        match json.loads(line):
            case {"episode": _}:
                router = Nearest()
            case {"handoff": handoff}:
                print(json.dumps({"agent": router.choose(handoff)}), flush=True)
            case {"outcome": outcome}:
                router.learn(outcome["agent"])


if __name__ == "__main__":
    main()
