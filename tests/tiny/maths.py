"""The textbook operations, in float64. Rows are tokens."""

import numpy as np


def rms_norm(x, epsilon):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + epsilon)


def silu(x):
    return x / (1 + np.exp(-x))


def gelu_tanh(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def attend(q, k, v, scale, window=None):
    """Causal attention over [tokens, heads, head size]; k and v may have fewer heads than q."""
    k, v = (np.repeat(x, q.shape[1] // x.shape[1], axis=1) for x in (k, v))
    age = np.subtract.outer(np.arange(len(q)), np.arange(len(q)))
    seen = (age >= 0) & (age < (window or len(q)))
    scores = np.where(seen, q.transpose(1, 0, 2) @ k.transpose(1, 2, 0) * scale, -np.inf)
    return (softmax(scores) @ v.swapaxes(0, 1)).swapaxes(0, 1).reshape(len(q), -1)


def rope_frequencies(rope, size):
    """The angle per position of each pair of channels, from a config's rope_parameters."""
    plain = rope["rope_theta"] ** -(np.arange(0, size, 2) / size)
    if rope["rope_type"] == "default":
        return plain
    if rope["rope_type"] == "proportional":
        return plain * (np.arange(size // 2) < rope["partial_rotary_factor"] * size // 2)
    kept = 0  # the share of each frequency that is not slowed down
    if rope["rope_type"] == "llama3":
        turns = plain * rope["original_max_position_embeddings"] / (2 * np.pi)
        kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
    elif rope["rope_type"] == "yarn":
        turns = np.array([rope.get("beta_fast", 32), rope.get("beta_slow", 1)])
        periods = rope["original_max_position_embeddings"] / (2 * np.pi * turns)
        fast, slow = np.log(periods) / np.log(rope["rope_theta"]) * size / 2
        if rope.get("truncate", True):
            fast, slow = np.floor(fast), np.ceil(slow)
        kept = np.interp(np.arange(size // 2), [max(fast, 0), min(slow, size - 1)], [1, 0])
    return plain * (kept + (1 - kept) / rope["factor"])


def rope_gain(rope):
    if rope["rope_type"] != "yarn":
        return 1
    return rope.get("attention_factor", 1 + np.log(rope["factor"]) / 10)


def rotate(x, frequencies):
    """Turns channels i and i + half of each head of [tokens, heads, head size] by their angle."""
    real, imaginary = np.split(x, 2, axis=-1)
    angles = np.arange(len(x))[:, None, None] * frequencies
    turned = (real + 1j * imaginary) * np.exp(1j * angles)
    return np.concatenate([turned.real, turned.imag], axis=-1)


def relative_error(got, want):
    """The largest relative L2 error of any row."""
    assert got.shape == want.shape, f"{got.shape} is not {want.shape}"
    return (np.linalg.norm(got - want, axis=-1) / np.linalg.norm(want, axis=-1)).max()
