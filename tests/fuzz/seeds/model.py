"""The tiny models, made smaller still, so that most mutations fall on settings, not on weights."""

import copy
from pathlib import Path

from tiny import blocks, models, vocabulary
from tiny.files import write_folder, write_gguf

WIDTHS = ("hidden_size", "n_embd", "intermediate_size", "n_inner", "moe_intermediate_size")
SMALL = {"vocab_size": 7, "n_positions": 8, "head_dim": 8}
HEADS = {"num_attention_heads": 2, "n_head": 2, "num_key_value_heads": 1}


def shrunk(model, block):
    sizes = SMALL | HEADS | dict.fromkeys(WIDTHS, max(block, 8))
    if block > 1:
        sizes["head_dim"] = block // 2
    small = copy.copy(model)
    small.config = {key: sizes.get(key, value) for key, value in model.config.items()}
    return small


def seeds():
    for name, model in models().items():
        block, _ = blocks.sizes(model.kind)
        if block > 32:
            continue
        small = shrunk(model, block)
        if model.has_gguf:
            write_gguf(small, Path("a.gguf"), dict.fromkeys(vocabulary.settings()))
            yield "a.gguf"
        if model.kind in blocks.FLOATS:
            write_folder(small, Path(name))
            for path in Path(name).glob("tokenizer*"):
                path.unlink()
            yield name
