"""python -m containers.faulty FOLDER: tiny models as GGUFs, each with one thing wrong.

Prints a line for each: its name, the tiny model, and what the report must say, with tabs between.
"""

import sys
from pathlib import Path

import gguf
import numpy as np

from tiny import blocks, models, vocabulary
from tiny.files import write_gguf

MODELS = models()
NAN, INF = np.float16("nan"), np.float16("inf")
Q, K, UP = (f"blk.1.{name}.weight" for name in ("attn_q", "attn_k", "ffn_up"))
NORM = "blk.0.ffn_norm.weight"


def stored(model, name):
    return MODELS[model].gguf_tensors(MODELS[model].stored)[name]


def changed(model, name, change):
    """`change` takes and gives values."""
    kind, data = stored(model, name)
    return {"tensors": {name: (kind, blocks.encode(change(blocks.decode(data, kind)), kind))}}


def poked(model, name, row, byte, value):
    kind, data = stored(model, name)
    data = data.copy()
    data[row, byte : byte + value.nbytes] = np.frombuffer(value.tobytes(), np.uint8)
    return {"tensors": {name: (kind, data)}}


def key(name, value):
    return {"keys": {name: value}}


def pairs(heads):
    return lambda w: w.reshape(heads, 2, -1, *w.shape[1:]).swapaxes(1, 2).reshape(w.shape)


def unpairs(heads):
    return lambda w: w.reshape(heads, -1, 2, *w.shape[1:]).swapaxes(1, 2).reshape(w.shape)


def heads(model, kind="attention"):
    return MODELS[model][f"num_{kind}_heads"]


def one_row(w):
    return np.where(np.arange(len(w))[:, None] == 300, w * 1.1, w)


def checks():
    for kind, offsets in blocks.SCALES.items():
        size = blocks.sizes(kind)[1]
        for offset in offsets:
            model, down = f"llama-{kind}", "blk.0.ffn_down.weight"
            yield model, poked(model, down, 7, size + offset, NAN), f"{down}, row 7, block 1:"
    yield "llama-q8_0", poked("llama-q8_0", UP, 5, 3 * 34, INF), f"{UP}, row 5, block 3:"
    yield "llama-q4_1", poked("llama-q4_1", UP, 5, 2 * 20 + 2, -INF), "row 5, block 2:"
    yield "llama-f16", poked("llama-f16", UP, 511, 2 * 255, INF), "row 511, column 255:"
    yield "llama-bf16", poked("llama-bf16", UP, 1, 2, np.uint16(0xFFC1)), "row 1, column 1:"
    yield "llama", poked("llama", UP, 2, 4 * 9, np.float32("nan")), "row 2, column 9:"
    yield "llama-q4_0", changed("llama-q4_0", UP, np.zeros_like), f"{UP} is all zeros"
    yield "llama", {"tensors": {UP: None}}, f"{UP} is missing"
    yield "llama", changed("llama", UP, lambda w: w[1:]), "where the settings call for"
    yield "llama", key("tokenizer.ggml.eos_token_id", vocabulary.SIZE), "eos_token_id is"
    yield "llama", key("tokenizer.ggml.token_type", [1, 1]), "has 2 items"


def comparisons():
    q_heads, k_heads = heads("llama"), heads("llama", "key_value")
    yield "llama", changed("llama", Q, unpairs(q_heads)), "lack the permutation"
    yield "llama", changed("llama", Q, pairs(q_heads)), "permuted wrongly"
    wrong_count = changed("llama", K, lambda w: pairs(q_heads)(unpairs(k_heads)(w)))
    yield "llama", wrong_count, "permuted wrongly"
    yield "qwen2", changed("qwen2", Q, pairs(heads("qwen2"))), "must not be here"
    yield "qwen2", changed("qwen2", "blk.0.attn_q.bias", pairs(heads("qwen2"))), "permuted"
    yield "llama", changed("llama", NORM, lambda w: w + 1), "off by one: 1 was added"
    yield "llama-bf16", changed("llama-bf16", NORM, lambda w: w - 1), "off by one: 1 was taken"
    yield "llama", changed("llama", "token_embd.weight", lambda w: w * 8), "is 8 times"
    yield "gpt2", changed("gpt2", "blk.0.attn_output.weight", np.transpose), "transposed"
    yield "llama", {"tensors": {K: stored("llama", "blk.1.attn_v.weight")}}, "relative error is"
    yield "llama", {"tensors": {"output.weight": None}}, "token_embd.weight against lm_head.weight"
    yield "qwen2", {"tensors": {"blk.0.attn_v.bias": None}}, "v_proj.bias is missing"
    yield "olmoe", changed("olmoe", "blk.0.ffn_up_exps.weight", np.flipud), "ffn_up_exps"
    yield "gemma3", changed("gemma3", NORM, lambda w: w - 1), "off by one: 1 was taken"
    yield "gemma4-dense", changed("gemma4-dense", NORM, lambda w: w + 1), "off by one: 1 was added"
    yield "gemma3", changed("gemma3", "token_embd.weight", lambda w: w[:-1]), "size is 388"
    yield "gemma4-dense", {"tensors": {"rope_freqs.weight": None}}, "RoPE scaling"
    yield "llama", key("llama.attention.layer_norm_rms_epsilon", 0.125), "epsilon) is 0.125"
    yield "llama", key("llama.rope.freq_base", 77.0), "RoPE base (rope.freq_base) is 77"
    yield "llama-llama3", {"tensors": {"rope_freqs.weight": None}}, "RoPE scaling"
    tokens = list(vocabulary.settings()["tokenizer.ggml.tokens"])
    tokens[70], tokens[71] = tokens[71], tokens[70]
    yield "llama", key("tokenizer.ggml.tokens", tokens), "token 70 is not spelled"

    weights = blocks.decode(*reversed(stored("llama-f32", UP)))
    rounded = {"tensors": {UP: ("q8_0", blocks.encode(one_row(weights), "q8_0"))}}
    yield "llama-f32", rounded, "row 300 differs"


def others(out):
    """Sound files: a coarser tensor, a longer one, and an architecture that Lamina lacks."""
    coarse = {
        name: (kind, blocks.encode(blocks.decode(*reversed(stored("llama-f32", name))), kind))
        for name, kind in ((UP, "q4_0"), (Q, "q8_0"))
    }
    write_gguf(MODELS["llama-f32"], out / "coarse.gguf", tensors=coarse)
    padded = changed("gemma3", "token_embd.weight", lambda w: np.concatenate([w, w[:9]]))
    write_gguf(MODELS["gemma3"], out / "padded.gguf", **padded)
    for name, value in ("mamba", 4), ("mamba2", 5):
        writer = gguf.GGUFWriter(out / f"{name}.gguf", "mamba")
        writer.add_context_length(777)
        writer.add_ssm_conv_kernel(value)
        writer.add_tensor("state", np.full((3, 4), value, np.float32))
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    others(folder)
    for group, cases in ("check", checks()), ("against", comparisons()):
        for i, (model, changes, words) in enumerate(cases):
            write_gguf(MODELS[model], folder / f"{group}-{i}", **changes)
            print(f"{group}-{i}", model, words, sep="\t")
