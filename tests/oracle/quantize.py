"""python -m oracle.quantize MODEL QUANT...: tet-pack --quant beside llama-quantize.

Each tensor must get the same type, and at most 1.02 times the error.
"""

import sys

import gguf
import numpy as np

from containers.packed import read_manifest
from containers.values import dumped, output
from oracle import real

model, *quants = sys.argv[1:]
origin = real.gguf(model, "f16")
weights = {t.name: t.data for t in gguf.GGUFReader(origin).tensors}
for quant in quants:
    output("tet-pack", origin, "--quant", quant, "-o", "model.tet")
    real.run(real.llama_tool("llama-quantize"), origin, "peer.gguf", quant)
    types = {e["name"]: e.get("type") for e in read_manifest("model.tet")["contents"]}
    ratios = {}
    for peer in gguf.GGUFReader("peer.gguf").tensors:
        assert types[peer.name] == peer.tensor_type.name, (quant, peer.name, types[peer.name])
        if peer.tensor_type.name.startswith("Q"):
            want = weights[peer.name]
            theirs = np.linalg.norm(gguf.dequantize(peer.data, peer.tensor_type) - want)
            ratios[peer.name] = np.linalg.norm(dumped("model.tet", peer.name) - want) / theirs
    print(f"{model} {quant}: error ratios {min(ratios.values()):.3f} to {max(ratios.values()):.3f}")
    assert max(ratios.values()) <= 1.02, max(ratios, key=ratios.get)
