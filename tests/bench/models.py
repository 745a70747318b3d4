"""Random weights in the shapes of real models, with their real vocabularies.

`random_model("Llama-3.2-1B", "q4_k_m")`, or `python -m bench.models Llama-3.2-1B q4_k_m ...`, gives
the path of a GGUF, which is written on first use and has the same bytes on every machine.
"""

import copy
import re
import sys
from functools import cache

import gguf
import numpy as np

from oracle import real
from tiny import blocks
from tiny.architectures.gemma import FULL, SLIDING, Gemma4
from tiny.architectures.llama import Llama
from tiny.architectures.moe import Olmoe
from tiny.architectures.qwen import Qwen2, Qwen3
from tiny.files import file_type, start_gguf


def shape(layers, width, inner, heads, kv_heads, vocabulary, context, theta, epsilon, **rope):
    return {
        "num_hidden_layers": layers,
        "hidden_size": width,
        "intermediate_size": inner,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "vocab_size": vocabulary,
        "max_position_embeddings": context,
        "rms_norm_eps": epsilon,
        "rope_parameters": {"rope_type": "default", "rope_theta": theta} | rope,
    }


LLAMA3_ROPE = {
    "rope_type": "llama3",
    "factor": 32.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 8192,
}
GEMMA4_E2B = shape(35, 1536, 6144, 8, 1, 262144, 131072, 1e4, 1e-6) | {
    "layer_types": [*[SLIDING] * 4, FULL] * 7,
    "rope_parameters": Gemma4.defaults["rope_parameters"],
    "sliding_window": 512,
    "head_dim": 256,
    "global_head_dim": 512,
    "num_kv_shared_layers": 20,
    "use_double_wide_mlp": True,
    "hidden_size_per_layer_input": 256,
    "final_logit_softcapping": 30.0,
}
# The model, and which of llama.cpp's vocabularies it has.
SHAPES = {
    "Llama-3.2-1B": (
        Llama(
            **shape(16, 2048, 8192, 32, 8, 128256, 131072, 5e5, 1e-5, **LLAMA3_ROPE),
            tie_word_embeddings=True,
        ),
        "llama-bpe",
    ),
    "Qwen3-0.6B": (
        Qwen3(
            **shape(28, 1024, 3072, 16, 8, 151936, 40960, 1e6, 1e-6),
            head_dim=128,
            tie_word_embeddings=True,
        ),
        "qwen2",
    ),
    "gemma-4-E2B": (Gemma4(**GEMMA4_E2B), "gemma-4"),
    "OLMoE-1B-7B": (
        Olmoe(
            **shape(16, 2048, 1024, 16, 16, 50304, 4096, 1e4, 1e-5),
            num_experts=64,
            num_experts_per_tok=8,
        ),
        "gpt-neox",
    ),
    "Qwen2.5-7B": (Qwen2(**shape(28, 3584, 18944, 28, 4, 152064, 32768, 1e6, 1e-6)), "qwen2"),
}


@cache
def real_vocabulary(name, size):
    reader = gguf.GGUFReader(real.llama_source() / f"models/ggml-vocab-{name}.gguf")
    keys = {k: field.contents() for k, field in reader.fields.items() if k.startswith("tokenizer.")}
    tokens, types = keys["tokenizer.ggml.tokens"], keys["tokenizer.ggml.token_type"]
    types[:] = (types + [int(gguf.TokenType.UNUSED)] * size)[:size]
    tokens[:] = tokens[:size] + [f"[PAD{i}]" for i in range(len(tokens), size)]
    return keys


def kind_in_mixture(mixture, name, model):
    """The type that llama-quantize gives this matrix: more bits for the head, and in Q4_K_M for the
    values and down projections of about half the layers. Other mixtures here have one type."""
    head = "token_embd" if model["tie_word_embeddings"] else "output"
    if name == f"{head}.weight" and mixture not in (*blocks.FLOATS, "q8_0"):
        return "q6_k"
    if mixture == "q4_k_m" and (found := re.match(r"blk\.(\d+)\.(attn_v|ffn_down)", name)):
        layer, eighth = int(found[1]), model.layers // 8
        if layer < eighth or layer >= 7 * model.layers // 8 or (layer - eighth) % 3 == 2:
            return "q6_k"
    return model.kind


@cache
def block_pool(kind, width, deviation=None):
    """Quantizing billions of weights is slow, so rows are put together from these runs of 256."""
    rng = np.random.default_rng(width)
    return blocks.random(rng, (4096, 256), kind, deviation or width**-0.5)


def write(model, mixture, keys, path):
    rng = np.random.default_rng(0)
    stored = {}
    for name, size in model.shapes().items():
        if len(size) == 1:
            stored[name] = (
                "f32",
                blocks.encode(rng.normal(name.endswith("weight"), 0.1, size), "f32"),
            )
        else:  # A matrix has only its shape as yet, and elements of no size.
            stored[name] = model.kind_of(name, size), np.empty(size, [])
    tensors = model.gguf_tensors(stored)

    writer = start_gguf(model, path, keys | {"general.file_type": file_type(mixture)})
    for name, (kind, data) in tensors.items():
        if data.itemsize == 0 and kind == model.kind:
            kind = kind_in_mixture(mixture, name, model)
            tensors[name] = kind, data
        values, size = blocks.sizes(kind)
        row = data.shape[-1] if data.itemsize else data.shape[-1] // values * size
        extents = (*data.shape[:-1], row)
        writer.add_tensor_info(name, extents, np.uint8, np.prod(extents), blocks.ggml_type(kind))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for name, (kind, data) in tensors.items():
        if data.itemsize == 0:
            # Beside a faint embedding, all tokens would choose the same experts.
            loud = name == "token_embd.weight" and "num_experts" in model.config
            pool = block_pool(kind, data.shape[-1], 2 if loud else None)
            data = pool.take(rng.integers(0, len(pool), data.size // 256), axis=0)
        writer.write_tensor_data(data)
    writer.close()


def random_model(name, mixture):
    """`mixture` is q4_k_m or any block type."""
    path = real.MODELS / f"{name}-random-{mixture}.gguf"
    if not path.exists():
        model, vocabulary = SHAPES[name]
        model = copy.copy(model)
        model.kind = mixture.removesuffix("_m")
        with real.making(path) as new:
            write(model, mixture, real_vocabulary(vocabulary, model["vocab_size"]), new)
    return path


if __name__ == "__main__":
    for wanted in sys.argv[2:]:
        print(random_model(sys.argv[1], wanted))
