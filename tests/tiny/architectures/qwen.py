"""Qwen2 adds biases to the queries, keys and values. Qwen3 instead normalizes each head."""

from tiny.decoder import Decoder, with_biases

# Published configs name a window that they do not use.
UNUSED_WINDOW = {"use_sliding_window": False, "sliding_window": 16, "max_window_layers": 1}


class Qwen2(Decoder):
    architecture = "qwen2"
    defaults = Decoder.defaults | {"model_type": "qwen2", "architectures": ["Qwen2ForCausalLM"]}

    def attention_shapes(self, layer):
        return with_biases(super().attention_shapes(layer), ("q_proj", "k_proj", "v_proj"))


class Qwen3(Decoder):
    architecture = "qwen3"
    defaults = Decoder.defaults | {
        "model_type": "qwen3",
        "architectures": ["Qwen3ForCausalLM"],
        "head_dim": 32,
    }

    def attention_shapes(self, layer):
        norms = {f"self_attn.{which}_norm.weight": (self.head_size,) for which in "qk"}
        return super().attention_shapes(layer) | norms

    def heads(self, which, x):
        y = super().heads(which, x)
        if which == "v":
            return y
        return self.note(f"{which}_norm", self.norm(f"self_attn.{which}_norm", y))


YARN = {
    "rope_type": "yarn",
    "rope_theta": 1e4,
    "factor": 4.0,
    "original_max_position_embeddings": 512,
}

MODELS = {
    "qwen2": Qwen2(hidden_size=112, num_attention_heads=7, num_key_value_heads=1, **UNUSED_WINDOW),
    "qwen3": Qwen3(num_hidden_layers=3, tie_word_embeddings=True, **UNUSED_WINDOW),
    "qwen3-yarn-bf16": Qwen3("bf16", head_dim=128, rope_parameters=YARN),
}
