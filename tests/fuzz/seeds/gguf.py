from pathlib import Path

import numpy as np

from tiny import blocks
from tiny.architectures.llama import Llama
from tiny.files import finish_gguf, start_gguf


def write(path, kinds, **options):
    keys = {"names": ["a", "bc"], "numbers": [1.5, 2.5], "general.alignment": 32}
    rng = np.random.default_rng(0)
    tensors = {kind: (kind, blocks.random(rng, (1, 256), kind, 1)) for kind in kinds}
    finish_gguf(start_gguf(Llama(), path, keys, **options), tensors)


def seeds():
    Path("split").mkdir()
    write(Path("split/a.gguf"), ["q4_0", "q8_0"], split_max_tensors=1)
    yield "split"
    for kind in blocks.KINDS:
        write(Path("a.gguf"), [kind])
        yield "a.gguf"
