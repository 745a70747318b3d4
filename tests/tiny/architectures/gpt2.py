"""GPT-2: learned positions, LayerNorm, fused queries, keys and values, and a plain GELU."""

import numpy as np

from tiny import maths, vocabulary
from tiny.decoder import Decoder, with_biases


class Gpt2(Decoder):
    architecture = "gpt2"
    defaults = {
        "model_type": "gpt2",
        "architectures": ["GPT2LMHeadModel"],
        "vocab_size": vocabulary.SIZE,
        "bos_token_id": vocabulary.BOS,
        "eos_token_id": vocabulary.EOS,
        "n_positions": 256,
        "n_layer": 3,
        "n_embd": 64,
        "n_head": 4,
        "activation_function": "gelu_new",
        "layer_norm_epsilon": 0.01,
    }

    def __init__(self, kind="f32", prefix="transformer.", **config):
        super().__init__(kind, **config)
        self.prefix = prefix  # OpenAI's own checkpoint has none

    @property
    def layers(self):
        return self["n_layer"]

    @property
    def inner(self):
        return self.config.get("n_inner", 4 * self["n_embd"])

    def shapes(self):
        width = self["n_embd"]
        layer = {
            "ln_1.weight": (width,),
            "attn.c_attn.weight": (3 * width, width),
            "attn.c_proj.weight": (width, width),
            "ln_2.weight": (width,),
            "mlp.c_fc.weight": (self.inner, width),
            "mlp.c_proj.weight": (width, self.inner),
        }
        layers = {f"h.{i}.{k}": v for i in range(self.layers) for k, v in layer.items()}
        tables = {
            "wte.weight": (self["vocab_size"], width),
            "wpe.weight": (self["n_positions"], width),
        }
        return tables | with_biases(layers | {"ln_f.weight": (width,)})

    def gain(self, name):
        return 3 if name in ("wte.weight", "wpe.weight") else 1.6 if "c_attn" in name else 1

    def folder_tensors(self):
        """Its Conv1D layers keep a row for each input."""
        return {self.prefix + n: w.T if ".c_" in n else w for n, w in self.weights.items()}

    def gguf_settings(self):
        return {
            "block_count": self.layers,
            "context_length": self["n_positions"],
            "embedding_length": self["n_embd"],
            "feed_forward_length": self.inner,
            "attention.head_count": self["n_head"],
            "attention.layer_norm_epsilon": self["layer_norm_epsilon"],
        }

    def gguf_tensors(self, stored):
        return super().gguf_tensors({f"transformer.{n}": t for n, t in stored.items()})

    def weight(self, name):
        return super().weight(name if name in self.weights else f"h.{self.layer}.{name}")

    def norm(self, name, x):
        normed = maths.rms_norm(x - x.mean(-1, keepdims=True), self["layer_norm_epsilon"])
        return normed * self.weight(f"{name}.weight") + self.weight(f"{name}.bias")

    def embed(self, ids):
        tokens = self.weights["wte.weight"][ids].astype(np.float64)
        return tokens + self.weights["wpe.weight"][: len(ids)]

    def block(self, x):
        fused = self.linear("attn.c_attn", self.note("attn_norm", self.norm("ln_1", x)))
        heads = fused.reshape(len(x), 3, self["n_head"], -1)
        q, k, v = (self.note(label, heads[:, i]) for i, label in enumerate("qkv"))
        mix = self.note("attn_mix", maths.attend(q, k, v, q.shape[-1] ** -0.5))
        x = self.note("attn_residual", x + self.note("attn_out", self.linear("attn.c_proj", mix)))
        normed = self.note("ffn_norm", self.norm("ln_2", x))
        up = self.note("ffn_up", self.linear("mlp.c_fc", normed))
        active = self.note("ffn_act", maths.gelu_tanh(up))
        return x + self.note("ffn_out", self.linear("mlp.c_proj", active))

    def head(self, x):
        return self.linear("wte", self.note("final_norm", self.norm("ln_f", x)))


MODELS = {
    "gpt2": Gpt2(),
    "gpt2-odd-f16": Gpt2("f16", prefix="", n_embd=45, n_head=3, n_inner=70),
    "gpt2-q8_0": Gpt2("q8_0"),
}
