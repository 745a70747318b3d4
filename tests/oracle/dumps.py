"""Holds the layer outputs in a dump of each real model to transformers' hidden states."""

import numpy as np
import torch

from arrays.check import run
from arrays.dumps import read_folder
from oracle import engines, real
from tiny.maths import relative_error

IDS = list(range(1000, 1012))

for name in ("gpt2", "smollm2"):
    model = engines.transformers_model(real.folder(name))
    states = model(torch.tensor([IDS]), output_hidden_states=True).hidden_states
    # transformers gives the last state only after the final norm.
    keys = [(0, "input"), *((n, "output") for n in range(len(states) - 2)), (999, "final_norm")]
    for path in (real.folder(name), real.gguf(name, "f32")):
        run("layer-run", path, "--exact", "--dump", "dump", input=" ".join(map(str, IDS)).encode())
        got = dict(read_folder("dump"))
        pairs = zip(keys, states, strict=True)
        worst = np.max([relative_error(got[key], state[0].numpy()) for key, state in pairs])
        print(f"# {path.name}: {len(keys)} states, worst error {worst:.1e}")
        assert worst < 1e-4
