"""python -m containers.quantized FILE.tet ORIGIN ...: holds quantized weights to their origin.

The measure is the error that the gguf package's quantizer leaves with a type of as many bits.
"""

import sys

import numpy as np

from containers.packed import read_manifest
from containers.values import dumped, load
from tiny import blocks

PEERS = {"Q8_0": "q8_0", "Q4_0": "q4_0", "Q5_0": "q5_0", "Q4_K": "q4_0"}


def peer_error(weights, kind):
    if kind == "Q6_K":  # one more bit halves it
        return peer_error(weights, "Q5_0") / 2
    return np.linalg.norm(blocks.decode(blocks.encode(weights, PEERS[kind]), PEERS[kind]) - weights)


for path, origin in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
    weights = load(origin)
    entries = [e for e in read_manifest(path)["contents"] if e.get("type", "")[:1] == "Q"]
    assert entries, path
    for entry in entries:
        want = weights[entry["name"]].astype("f4")
        want = want.T if ".c_" in entry["name"] else want
        error = np.linalg.norm(dumped(path, entry["name"]) - want)
        assert error <= 1.005 * peer_error(want, entry["type"]), (path, entry)
