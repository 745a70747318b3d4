"""A tiny model's NumPy reference, as an engine that rounds and can be tampered with."""

from contextlib import ExitStack
from unittest.mock import patch

import ml_dtypes
import numpy as np

from tiny import maths

DTYPES = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}
IDS = np.random.default_rng(1).integers(3, 250, 48)
STEPS = [0, 45, 46, 47]  # a prefill, and three tokens decoded


class Port(ExitStack):
    """Mistakes apply in `layers`, or with None in all. They are undone when the block ends."""

    def __init__(self, model, precision="f32", layers=None):
        super().__init__()
        self.model, self.layers, self.ids = model, layers, IDS
        noted = model.note
        self.set(model, "note", lambda label, x: noted(label, x.astype(DTYPES[precision]) * ONE))
        self.set(model, "layer", 0)

    def set(self, owner, name, value):
        self.enter_context(patch.object(owner, name, value, create=True))

    def replace(self, name, wrong):
        """`wrong` gets the right method or function of that name, and then its arguments."""
        owner = self.model if hasattr(self.model, name) else maths
        right, layers = getattr(owner, name), self.layers

        def either(*arguments):
            applies = layers is None or self.model.layer in layers
            return wrong(right, *arguments) if applies else right(*arguments)

        self.set(owner, name, either)

    def change(self, label, wrong):
        """Changes a tensor as it is made."""
        self.replace("note", lambda note, which, x: note(which, wrong(x) if which == label else x))

    def change_weight(self, part, wrong):
        def weight(right, name):
            w = right(name)
            return wrong(w) if w is not None and part in name else w

        self.replace("weight", weight)

    def run(self):
        with np.errstate(all="ignore"):
            return {(0, "tokens"): self.ids} | self.model.run(self.ids)


ONE = np.ones(1)  # widens to float64
