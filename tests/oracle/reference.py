"""Holds the logits that NumPy gave each tiny model to those of transformers or llama.cpp."""

import os
import sys
from pathlib import Path

import numpy as np

from oracle import engines
from tiny import blocks, models
from tiny.maths import relative_error

TINY = Path(os.environ["TINY"])


def errors(engine, wanted):
    ids = np.loadtxt(TINY / "ids", int)
    for path, name in (line.split() for line in (TINY / "index").read_text().splitlines()):
        if wanted(path, models()[name]):
            want = np.load(TINY / f"{name}.npy")
            yield path, relative_error(engine(TINY / path, ids[: len(want)]), want)


def main(peer):
    if peer == "transformers":
        found = errors(engines.transformers_logits, lambda path, _: not path.endswith(".gguf"))
    else:  # With other types, it rounds the activations.
        found = errors(
            engines.llama_exact_logits,
            lambda path, model: path.endswith(".gguf") and model.kind == blocks.FLOATS[0],
        )
    found = dict(found)
    for path, error in found.items():
        print(f"{path:36} {error:.1e}")
    assert max(found.values()) < {"transformers": 1e-4, "llama.cpp": 1e-3}[peer]


if __name__ == "__main__":
    main(sys.argv[1])
