"""Llama and Mistral."""

from tiny import blocks, maths
from tiny.decoder import Decoder, with_biases


class Llama(Decoder):
    architecture = "llama"
    defaults = Decoder.defaults | {"model_type": "llama", "architectures": ["LlamaForCausalLM"]}

    def attention_shapes(self, layer):
        shapes = super().attention_shapes(layer)
        return with_biases(shapes) if self.config.get("attention_bias") else shapes

    def ffn_shapes(self, layer):
        shapes = super().ffn_shapes(layer)
        return with_biases(shapes) if self.config.get("mlp_bias") else shapes

    def gguf_settings(self):
        more = {"vocab_size": self["vocab_size"], "rope.dimension_count": self.head_size}
        return super().gguf_settings() | more

    def gguf_tensors(self, stored):
        stored = dict(stored)
        for name, (kind, data) in stored.items():
            if ".q_proj." in name or ".k_proj." in name:
                stored[name] = kind, self.interleave(data)
        rope = self["rope_parameters"]
        if rope["rope_type"] == "llama3":
            plain = maths.rope_frequencies(rope | {"rope_type": "default"}, self.head_size)
            divisors = plain / maths.rope_frequencies(rope, self.head_size)
            stored["rope_freqs.weight"] = "f32", blocks.encode(divisors, "f32")
        return super().gguf_tensors(stored)

    def interleave(self, data):
        """In a GGUF, RoPE pairs neighbouring channels."""
        row = data.shape[1] if data.ndim > 1 else 4  # a bias has one f32 for each channel
        return data.reshape(-1, 2, self.head_size // 2, row).swapaxes(1, 2).reshape(data.shape)


class Mistral(Llama):
    defaults = Llama.defaults | {"model_type": "mistral", "architectures": ["MistralForCausalLM"]}

    def window(self):
        return self["sliding_window"]


def scaled(rope_type, original=None, **more):
    rope = {"rope_type": rope_type, "rope_theta": 500.0, "factor": 8.0, **more}
    if original:
        rope["original_max_position_embeddings"] = original
    return {"rope_parameters": rope, "head_dim": 32, "max_position_embeddings": 512}


# The least widths that every block type allows.
WIDE = {"hidden_size": 256, "intermediate_size": 512}

MODELS = {
    "llama": Llama(num_hidden_layers=4),
    "llama-short": Llama(max_position_embeddings=32),
    "llama-tied": Llama(tie_word_embeddings=True, num_key_value_heads=4),
    "llama-biases": Llama(attention_bias=True, mlp_bias=True, num_key_value_heads=1),
    "llama-odd": Llama(
        hidden_size=66, intermediate_size=77, num_attention_heads=3, num_key_value_heads=1
    ),
    "llama-odd-f16": Llama("f16", hidden_size=60, intermediate_size=101, num_attention_heads=6),
    "llama-odd-q8_0": Llama("q8_0", hidden_size=96, intermediate_size=160, num_attention_heads=6),
    "llama-odd-q4_0": Llama(
        "q4_0", hidden_size=96, intermediate_size=160, head_dim=40, tie_word_embeddings=True
    ),
    "llama-head-dim": Llama(head_dim=80),
    "llama-linear": Llama(**scaled("linear")),
    "llama-llama3": Llama(**scaled("llama3", 64, low_freq_factor=1.0, high_freq_factor=4.0)),
    "llama-yarn": Llama(**scaled("yarn", 64)),
    # GGUF has no faithful form of these two: llama.cpp runs them as other models.
    "llama-yarn-tuned": Llama(
        has_gguf=False,
        **scaled("yarn", 64, beta_fast=6.0, beta_slow=2.0, attention_factor=1.1, truncate=False),
    ),
    "mistral": Mistral(has_gguf=False, sliding_window=37),
    **{f"llama-{kind}": Llama(kind, **WIDE) for kind in blocks.KINDS},
}
