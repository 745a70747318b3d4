"""A piece of work for an engine, and what it asks of the machine."""

import json
import math
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bench.harness import THREADS, tool
from oracle import real


@cache
def describe(model):
    return json.loads(subprocess.check_output([tool("gguf-inspect"), "--json", model]))


@dataclass(frozen=True)
class Work:
    """Prefill of `prompt` tokens; or, with `steps`, that many steps of decode after it."""

    model: Path
    prompt: int
    steps: int = 0

    def __str__(self):
        what = f"decode {self.steps} at {self.prompt}" if self.steps else f"prefill {self.prompt}"
        return f"{self.model.stem}, {what}"

    @property
    def tokens(self):
        return self.steps or self.prompt

    @property
    def ids(self):
        """Scattered over the vocabulary, as llama-bench's are."""
        size = describe(self.model)["tokenizer"]["tokens"]
        return " ".join(str((i * i * 7919 + i * 104729 + 1000) % size) for i in range(self.prompt))

    def used(self, measure, head):
        """Adds `measure` up over the matrices that one token passes."""
        facts = describe(self.model)
        keys, family = facts["metadata"], facts["architecture"]
        chosen = keys.get(f"{family}.expert_used_count", 1) / keys.get(f"{family}.expert_count", 1)
        tensors = {t["name"]: t for t in facts["tensors"] if len(t["shape"]) > 1}
        layers = (t for name, t in tensors.items() if name.startswith("blk."))
        total = sum(measure(t) * (chosen if len(t["shape"]) == 3 else 1) for t in layers)
        return total + head * measure(tensors.get("output.weight", tensors["token_embd.weight"]))

    def demand(self):
        """The limit that binds, and what each token takes of it."""
        facts = describe(self.model)
        if self.steps:
            remembered = facts["bytes_per_token"] * (self.prompt + self.steps / 2)
            return "GB/s", (self.used(lambda t: t["bytes"], head=True) + remembered) / 1e9
        # The last layer's products, but for keys and values, are needed for one token only.
        share = 1 - 1 / facts["layers"]
        operations = 2 * share * self.used(lambda t: math.prod(t["shape"]), head=False)
        return "GOP/s" if facts["bits_per_weight"] < 16 else "GFLOP/s", operations / 1e9


def limits():
    """What this machine does at best just now, by unit."""
    return json.loads(subprocess.check_output([real.BUILD / "tests/limits", str(THREADS)]))
