"""flawed FOLDER: writes models that are wrong in one way each, for layer-run to refuse."""

import sys
from pathlib import Path

import numpy as np

from tiny import blocks, models
from tiny.files import write_gguf


def with_value(model, name, value):
    """The GGUF's tensor of that name, with `value` in the first column."""
    _, data = model.gguf_tensors(model.stored)[name]
    values = data.view(np.float32).copy()
    values[..., 0] = value
    return {name: ("f32", blocks.encode(values, "f32"))}


def main(out):
    llama = models()["llama"]
    vector = "f32", blocks.encode(np.ones(63), "f32")
    keys = {
        "softcap": {"llama.attn_logit_softcapping": 30.0},
        "alibi": {"llama.attention.max_alibi_bias": 8.0},
        "longrope": {"llama.rope.scaling.type": "longrope"},
        "partial-rope": {"llama.rope.dimension_count": 8},
        "no-epsilon": {"llama.attention.layer_norm_rms_epsilon": None},
        "deep": {"llama.block_count": 2**31},
    }
    tensors = {
        "missing": {"blk.2.ffn_up.weight": None},
        "misshapen": {"blk.1.attn_norm.weight": vector},
        "extra": {"blk.0.attn_sinks.weight": vector},
        "mxfp4": {"blk.0.attn_q.weight": ("mxfp4", blocks.encode(np.ones((64, 64)), "mxfp4"))},
        "nan-embedding": with_value(llama, "token_embd.weight", np.nan),
        "nan-layer-2": with_value(llama, "blk.2.attn_v.weight", np.nan),
        "inf-layer-1": with_value(llama, "blk.1.ffn_norm.weight", np.inf),
        "nan-head": with_value(llama, "output.weight", np.nan),
    }
    for name in keys | tensors:
        write_gguf(llama, out / f"{name}.gguf", keys.get(name), tensors.get(name))
    gemma = models()["gemma4-dense"]
    nan = with_value(gemma, "output_norm.weight", np.nan)
    write_gguf(gemma, out / "nan-softcap.gguf", tensors=nan)
    for kind in ("q8_0", "q4_k"):  # Rounding the activations must not swallow a NaN.
        model = models()[f"llama-{kind}"]
        nan = with_value(model, "blk.1.ffn_norm.weight", np.nan)
        write_gguf(model, out / f"nan-{kind}.gguf", tensors=nan)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
