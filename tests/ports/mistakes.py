"""Mistakes that ports have really made, and some that they could, planted in a Port."""
# ruff: noqa: E501  (the table reads best with a line for each)

import math
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from ports.port import IDS, STEPS
from tiny import maths


def interleave(x, size):
    """Into GGUF's order, for heads of that size."""
    return x.reshape(len(x), -1, 2, size // 2).swapaxes(2, 3).reshape(x.shape)


def deinterleave(x, size):
    return x.reshape(len(x), -1, size // 2, 2).swapaxes(2, 3).reshape(x.shape)


def adjacent_pairs(p):
    size = p.model.head_size
    p.replace("rotate", lambda rotate, x: interleave(rotate(deinterleave(x, size)), size))


def permute(p, labels, size=None):
    for label in labels:
        p.change(label, lambda x: interleave(x, size or p.model.head_size))


def rope(p, **changes):
    p.replace("rope_frequencies", lambda right, given, size: right(given | changes, size))


def angles(p, wrong):
    """`wrong` gives the angles from a column of positions and a row of frequencies."""

    def rotate(_, x):
        frequencies = maths.rope_frequencies(p.model["rope_parameters"], x.shape[-1])
        real, imaginary = np.split(x, 2, axis=-1)
        turned = (real + 1j * imaginary) * np.exp(1j * wrong(POSITIONS, frequencies))[:, None]
        return np.concatenate([turned.real, turned.imag], axis=-1)

    p.replace("rotate", rotate)


POSITIONS = np.arange(len(IDS))[:, None]
DECODED = STEPS[1] <= POSITIONS


def bf16(x):
    return x.astype(ml_dtypes.bfloat16).astype(np.float64)


def attention(p, rows=True, **changes):
    def attend(right, q, k, v, scale, window=None):
        given = {"scale": scale, "window": window}
        return np.where(rows, right(q, k, v, **given | changes), right(q, k, v, **given))

    p.replace("attend", attend)


def key_heads(p, order):
    p.replace("attend", lambda right, q, k, v, *rest: right(q, k[:, order], v[:, order], *rest))


def cut_per_head(p):
    def linear(right, name, x):
        y = right(name, x)
        return (
            y.reshape(len(y), 4, 3, -1).swapaxes(1, 2).reshape(y.shape) if "c_attn" in name else y
        )

    p.replace("linear", linear)


def cap_scores(p, cap):
    def softmax(right, x):
        return right(np.where(np.isinf(x), x, cap * np.tanh(x / cap)))

    p.replace("softmax", softmax)


def epsilon(p, value):
    p.replace("rms_norm", lambda right, x, _: right(x, value))


def epsilon_outside(p):
    p.replace("rms_norm", lambda _, x, e: x / (np.sqrt((x * x).mean(-1, keepdims=True)) + e))


def gelu_erf(_, x):
    return x / 2 * (1 + np.vectorize(math.erf)(x / 2**0.5))


def swap_gate_and_up(p):
    def swapped(name):
        return name.replace("gate_", "?").replace("up_", "gate_").replace("?", "up_")

    p.replace("weight", lambda right, name: right(swapped(name)))


def edited(x, where, value):
    x = x.copy()
    x[where] = value
    return x


def swap_nibbles(w):
    return w.reshape(len(w), -1, 2, 16)[:, :, ::-1].reshape(w.shape)


def misdecode(p):
    p.replace(
        "weight", lambda right, name: swap_nibbles(w) if np.ndim(w := right(name)) == 2 else w
    )


def embed_others(p, ids):
    p.replace("embed", lambda right, _: right(ids))


def noise(x):
    return x + edited(
        np.zeros_like(x), np.s_[20:23, 32:48], np.random.default_rng(0).random((3, 16))
    )


@dataclass
class Mistake:
    model: str
    label: str
    cause: str
    detail: str
    plant: callable
    subtle: bool = False  # it hides in the noise of bf16
    local: bool = False  # it takes its own op's inputs and result to name it
    layer: int | None = None  # the only one that it can be in


M = Mistake
# fmt: off
MISTAKES = {
    "adjacent pairs": M("llama", "q_rope", "rope", "pairs adjacent", adjacent_pairs),
    "halves in GGUF's order": M("llama", "q_rope", "rope", "pairs halves", lambda p: permute(p, "qk")),
    "base": M("llama", "q_rope", "rope", "base 12000,", lambda p: rope(p, rope_theta=12000)),
    "near base": M("qwen3", "q_rope", "rope", "base 520,", lambda p: rope(p, rope_theta=520), subtle=True),
    "no linear scaling": M("llama-linear", "q_rope", "rope", "does not scale", lambda p: rope(p, rope_type="default")),
    "no llama3 scaling": M("llama-llama3", "q_rope", "rope", "does not scale", lambda p: rope(p, rope_type="default")),
    "added scaling": M("llama", "q_rope", "rope", "angle by 3,", lambda p: rope(p, rope_type="linear", factor=3)),
    "other bands": M("llama-llama3", "q_rope", "rope", "wrong speed", lambda p: rope(p, original_max_position_embeddings=256), local=True),
    "no yarn gain": M("llama-yarn", "q_rope", "rope", "result by 1,", lambda p: p.replace("rope_gain", lambda *_: 1)),
    "angles in bf16": M("llama", "q_rope", "rope", "angles to bf16", lambda p: angles(p, lambda t, f: bf16(t * f)), subtle=True),
    "decode is late": M("llama", "q_rope", "position", "off by 1 ", lambda p: angles(p, lambda t, f: (t + DECODED) * f)),
    "decode is far off": M("qwen3", "q_rope", "position", "45 for 1045", lambda p: angles(p, lambda t, f: (t + 1000 * DECODED) * f), local=True),
    "decode at 0": M("llama", "q_rope", "position", "from 0 again", lambda p: angles(p, lambda t, f: t * ~DECODED * f)),
    "q permuted": M("llama", "q", "layout", "GGUF's order", lambda p: permute(p, "q")),
    "k permuted": M("qwen2", "k", "layout", "GGUF's order", lambda p: permute(p, "k")),
    "k not permuted": M("llama", "k", "layout", "transformers' order", lambda p: (permute(p, "q"), adjacent_pairs(p)), local=True),
    "wrong head count": M("llama", "k", "layout", "for 4 heads", lambda p: (permute(p, "q"), permute(p, "k", 8), adjacent_pairs(p)), local=True),
    "heads reversed": M("llama", "v", "layout", "wrong channels", lambda p: p.change("v", lambda x: np.roll(x, 16, -1)), local=True),
    "qkv cut per head": M("gpt2", "q", "layout", "head by head", cut_per_head, local=True),
    "key heads modulo": M("llama", "attn_mix", "layout", "h % 2", lambda p: key_heads(p, [0, 1, 0, 1])),
    "key heads reversed": M("llama", "attn_mix", "layout", "head 0 reads 1", lambda p: key_heads(p, [1, 1, 0, 0]), local=True),
    "transposed": M("gpt2", "attn_out", "layout", "transposed", lambda p: p.change_weight("attn.c_proj.w", np.transpose)),
    "weight + 1": M("llama", "attn_norm", "norm", "adds 1 ", lambda p: p.change_weight("layernorm", lambda w: w + 1)),
    "weight - 1": M("qwen3", "k_norm", "norm", "off by -1", lambda p: p.change_weight("k_norm", lambda w: w - 1)),
    "epsilon": M("llama", "attn_norm", "norm", "epsilon 0.3,", lambda p: epsilon(p, 0.3)),
    "small epsilon": M("gpt2", "attn_norm", "norm", "epsilon 0.009,", lambda p: epsilon(p, 0.009), subtle=True),
    "epsilon outside": M("llama", "attn_norm", "norm", "outside", epsilon_outside, subtle=True),
    "GELU for SiLU": M("llama", "ffn_act", "activation", "has tanh GELU", lambda p: p.replace("silu", lambda _, x: maths.gelu_tanh(x))),
    "SiLU for GELU": M("gpt2", "ffn_act", "activation", "has SiLU", lambda p: p.replace("gelu_tanh", lambda _, x: maths.silu(x))),
    "exact GELU": M("gpt2", "ffn_act", "activation", "has exact GELU", lambda p: p.replace("gelu_tanh", gelu_erf), subtle=True),
    "GELU in experts": M("olmoe", "ffn_out", "activation", "has exact GELU", lambda p: p.replace("silu", gelu_erf), local=True),
    "gate and up": M("llama", "ffn_gate", "activation", "swapped", swap_gate_and_up, local=True),
    "gate and up of experts": M("qwen3moe", "ffn_out", "activation", "swapped", swap_gate_and_up),
    "window + 1": M("mistral", "attn_mix", "mask", "window of 38,", lambda p: attention(p, window=38)),
    "no window": M("mistral", "attn_mix", "mask", "no window", lambda p: attention(p, window=None)),
    "added window": M("qwen2", "attn_mix", "mask", "window of 21,", lambda p: attention(p, window=21)),
    "window in prefill": M("mistral", "attn_mix", "mask", "40, where this layer's is 37, in the first", lambda p: attention(p, ~DECODED, window=40)),
    "scale in decode": M("llama", "attn_mix", "attention-scale", "after the first", lambda p: attention(p, DECODED, scale=1)),
    "scale": M("llama-head-dim", "attn_mix", "attention-scale", "by 0.25,", lambda p: attention(p, scale=0.25)),
    "near scale": M("llama", "attn_mix", "attention-scale", "by 0.2501,", lambda p: attention(p, scale=0.2501), subtle=True),
    "added cap": M("llama", "attn_mix", "softcap", "at 7,", lambda p: cap_scores(p, 7)),
    "capped logits": M("llama", "logits", "softcap", "at 20,", lambda p: p.change("logits", lambda x: 20 * np.tanh(x / 20)), layer=999),
    "no cap": M("gemma4-dense", "logits", "softcap", "does not cap", lambda p: p.set(p.model, "config", p.model.config | {"final_logit_softcapping": None}), layer=999),
    "other cap": M("gemma4-edge", "logits", "softcap", "at 9,", lambda p: p.set(p.model, "config", p.model.config | {"final_logit_softcapping": 9}), layer=999),
    "other class of layer": M("gemma3", "q_rope", "rope", "other class", lambda p: rope(p, **p.model["rope_parameters"]["full_attention"])),
    "whole head turned": M("gemma4-dense", "q_rope", "rope", "does not scale", lambda p: rope(p, rope_type="default"), layer=1),
    "Gemma's 1 missing": M("gemma3", "attn_norm", "norm", "off by -1", lambda p: p.change_weight("norm", lambda w: w - 1) , local=True),
    "window in a full layer": M("gemma4-edge", "attn_mix", "mask", "window of 21,", lambda p: attention(p, window=21), layer=5),
    "Gemma's scale": M("gemma4-moe", "attn_mix", "attention-scale", "by 0.25,", lambda p: attention(p, scale=0.25)),
    "renormalized": M("olmoe", "router_weights", "router", "renormalizes", lambda p: p.replace("renormalizes", lambda _: True)),
    "not renormalized": M("granitemoe", "router_weights", "router", "does not", lambda p: p.replace("renormalizes", lambda _: False)),
    "BOS missing": M("llama", "input", "tokens", "lacks the token", lambda p: embed_others(p, np.roll(IDS, -1)), layer=0),
    "split differently": M("gpt2", "input", "tokens", "token 260 at position 9", lambda p: embed_others(p, edited(IDS, 9, 260)), layer=0),
    "zeroed": M("llama", "ffn_up", "weights", "all zeros", lambda p: p.change_weight("up_proj", np.zeros_like), local=True),
    "zeroed rows": M("qwen2", "v", "weights", "3 rows", lambda p: p.change_weight("v_proj.w", lambda w: edited(w, np.s_[5:8], 0)), local=True),
    "no bias": M("qwen2", "k", "weights", "bias", lambda p: p.change_weight("k_proj.bias", np.zeros_like)),
    "NaN scale": M("llama", "ffn_out", "weights", "NaN", lambda p: p.change_weight("down_proj", lambda w: edited(w, np.s_[7, 32:64], np.nan)), local=True),
    "one matrix misdecoded": M("llama", "attn_out", "weights", "another matrix", lambda p: p.change_weight("o_proj", swap_nibbles), local=True),
    "a type misdecoded": M("llama-q4_0", "q", "weights", "", misdecode, local=True),
    "embedding misdecoded": M("llama-q4_0", "input", "weights", "another table", lambda p: p.replace("embed", lambda right, ids: swap_nibbles(right(ids))), layer=0),
    "noise": M("llama", "attn_mix", "unknown", "", lambda p: p.change("attn_mix", noise), local=True),
    "noisy product": M("llama", "ffn_up", "unknown", "", lambda p: p.change("ffn_up", lambda x: x + np.random.default_rng(0).normal(0, 0.1, x.shape)), local=True),
    "added constant": M("llama", "attn_out", "unknown", "", lambda p: p.change("attn_out", lambda x: x + 0.1), local=True),
}
# fmt: on


def round_keys(p, dtype):
    p.replace(
        "attend", lambda right, q, k, v, *rest: right(q, *np.array([k, v], dtype) * 1.0, *rest)
    )


def round_activations(p, block):
    def linear(right, name, x):
        blocks = x.reshape(len(x), -1, block or x.shape[-1])
        step = abs(blocks).max(-1, keepdims=True) / 127
        return right(name, (np.rint(blocks / step) * step).reshape(x.shape))

    p.replace("linear", linear)


def gelu_table(right, x):
    return right(x.astype(np.float16).astype(np.float64)).astype(np.float16)


# What looks like a mistake, and is none.
HABITS = {
    "GGUF's order": ("llama", lambda p: (permute(p, "qk"), adjacent_pairs(p))),
    "every position shifted": ("qwen3", lambda p: angles(p, lambda t, f: (t + 7) * f)),
    "angles in f32": ("llama", lambda p: angles(p, lambda t, f: np.float32(t) * np.float32(f))),
    "keys in f16": ("llama", lambda p: round_keys(p, np.float16)),
    "keys in bf16": ("llama", lambda p: round_keys(p, ml_dtypes.bfloat16)),
    "8-bit blocks": ("llama-q4_0", lambda p: round_activations(p, 32)),
    "8-bit rows": ("llama-q6_k", lambda p: round_activations(p, None)),
    "GELU from a table": ("gpt2", lambda p: p.replace("gelu_tanh", gelu_table)),
}
