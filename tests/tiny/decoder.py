"""A decoder in Llama's style. An architecture overrides the steps in which it differs."""

from functools import cached_property

import gguf
import numpy as np

from tiny import blocks, maths, vocabulary


class Decoder:
    """Weights have transformers' names, and a row for each output. `kind` is the matrices' type."""

    architecture = None  # GGUF's name for it
    defaults = {
        "vocab_size": vocabulary.SIZE,
        "bos_token_id": vocabulary.BOS,
        "eos_token_id": vocabulary.EOS,
        "max_position_embeddings": 2048,
        "num_hidden_layers": 2,
        "hidden_size": 64,
        "intermediate_size": 96,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "hidden_act": "silu",
        "rms_norm_eps": 0.01,  # large enough that the wrong one shows
        "rope_parameters": {"rope_type": "default", "rope_theta": 500.0},
        "tie_word_embeddings": False,
    }

    def __init__(self, kind="f32", has_gguf=True, **config):
        self.kind, self.has_gguf, self.config = kind, has_gguf, self.defaults | config

    def __getitem__(self, setting):
        return self.config[setting]

    @property
    def layers(self):
        return self["num_hidden_layers"]

    @property
    def head_size(self):
        return self.config.get("head_dim", self["hidden_size"] // self["num_attention_heads"])

    # The weights

    def attention_shapes(self, layer):
        queries = self["num_attention_heads"] * self.head_size
        keys = self["num_key_value_heads"] * self.head_size
        return {
            "self_attn.q_proj.weight": (queries, self["hidden_size"]),
            "self_attn.k_proj.weight": (keys, self["hidden_size"]),
            "self_attn.v_proj.weight": (keys, self["hidden_size"]),
            "self_attn.o_proj.weight": (self["hidden_size"], queries),
        }

    def ffn_shapes(self, layer):
        return {
            "mlp.gate_proj.weight": (self["intermediate_size"], self["hidden_size"]),
            "mlp.up_proj.weight": (self["intermediate_size"], self["hidden_size"]),
            "mlp.down_proj.weight": (self["hidden_size"], self["intermediate_size"]),
        }

    def layer_shapes(self, layer):
        return {
            "input_layernorm.weight": (self["hidden_size"],),
            **self.attention_shapes(layer),
            "post_attention_layernorm.weight": (self["hidden_size"],),
            **self.ffn_shapes(layer),
        }

    def shapes(self):
        table = (self["vocab_size"], self["hidden_size"])
        shapes = {"model.embed_tokens.weight": table}
        for i in range(self.layers):
            shapes |= {f"model.layers.{i}.{k}": v for k, v in self.layer_shapes(i).items()}
        shapes["model.norm.weight"] = (self["hidden_size"],)
        return shapes if self["tie_word_embeddings"] else shapes | {"lm_head.weight": table}

    def random_vector(self, rng, name, size):
        """Far from the usual ones and zeros, with which a forgotten weight or bias would pass."""
        if name.endswith("bias"):
            return rng.normal(0, 0.4, size)
        return rng.uniform(0.5, 1.5, size) * self.gain(name)

    def gain(self, name):
        """Large queries make attention peaked, so that a wrong position or mask shows."""
        if name.endswith(("q_proj.weight", "q_norm.weight")):
            return 2.5
        return 3 if "embed" in name or "lm_head" in name else 1

    def kind_of(self, name, shape):
        """As in the converter: vectors, routers and learned positions stay in f32."""
        small = len(shape) == 1 or any(s in name for s in ("wpe", "router", "mlp.gate.weight"))
        return "f32" if small else self.kind

    @cached_property
    def stored(self):
        """For each weight, its type and its bytes."""
        rng, stored = np.random.default_rng(0), {}
        for name, shape in self.shapes().items():
            kind = self.kind_of(name, shape)
            if kind != "f32" or len(shape) > 1:
                data = blocks.random(rng, shape, kind, self.gain(name) / shape[-1] ** 0.5)
            else:
                data = blocks.encode(self.random_vector(rng, name, shape), kind)
            if kind != self.kind and self.kind in blocks.FLOATS:  # a folder has only one type
                rounded = blocks.decode(blocks.encode(data.view(np.float32), self.kind), self.kind)
                data = blocks.encode(rounded, kind)
            stored[name] = kind, data
        return stored

    @cached_property
    def weights(self):
        return {name: blocks.decode(data, kind) for name, (kind, data) in self.stored.items()}

    # The files

    def folder_tensors(self):
        return self.weights

    def folder_config(self, old):
        return self.old_config() if old else self.config

    def old_config(self):
        """As transformers wrote it before version 5."""
        config = {k: v for k, v in self.config.items() if k != "layer_types"}
        if "rope_parameters" in config:
            rope = dict(config.pop("rope_parameters"))
            config["rope_theta"] = rope.pop("rope_theta")
            if rope["rope_type"] in ("linear", "yarn"):
                rope["type"] = rope.pop("rope_type")
            config["rope_scaling"] = rope if "factor" in rope else None
        return config

    def gguf_settings(self):
        """The keys that follow the architecture's name. Python's types choose u32, f32 or bool."""
        rope = self["rope_parameters"]
        settings = {
            "block_count": self.layers,
            "context_length": self["max_position_embeddings"],
            "embedding_length": self["hidden_size"],
            "feed_forward_length": self["intermediate_size"],
            "attention.head_count": self["num_attention_heads"],
            "attention.head_count_kv": self["num_key_value_heads"],
            "attention.key_length": self.config.get("head_dim"),
            "attention.value_length": self.config.get("head_dim"),
            "attention.layer_norm_rms_epsilon": self["rms_norm_eps"],
            "rope.freq_base": rope["rope_theta"],
        }
        if rope["rope_type"] in ("linear", "yarn"):
            settings |= {
                "rope.scaling.type": rope["rope_type"],
                "rope.scaling.factor": rope["factor"],
                "rope.scaling.original_context_length": rope.get(
                    "original_max_position_embeddings"
                ),
                "rope.scaling.yarn_beta_fast": rope.get("beta_fast"),
                "rope.scaling.yarn_beta_slow": rope.get("beta_slow"),
            }
        return {key: value for key, value in settings.items() if value is not None}

    def gguf_tensors(self, stored):
        """Renames and rearranges `stored`. The rows of a matrix may move, but are opaque."""
        family = next(k for k, v in gguf.MODEL_ARCH_NAMES.items() if v == self.architecture)
        names = gguf.get_tensor_name_map(family, self.layers)
        return {names.get_name(n, (".weight", ".bias")) or n: t for n, t in stored.items()}

    # The forward pass

    def run(self, ids):
        """Every labelled tensor of a dump, by (layer, label); (999, "logits") is the result."""
        self.trace = {}
        x = self.embed(np.asarray(ids))
        for layer in range(self.layers):
            self.layer = layer
            x = self.note("output", self.block(self.note("input", x)))
        self.layer = 999
        self.note("logits", self.head(x))
        return self.trace

    def logits(self, ids):
        return self.run(ids)[999, "logits"]

    def note(self, label, x):
        self.trace[self.layer, label] = x.reshape(len(x), -1)
        return x

    def weight(self, name):
        """By its name within the present layer, or its whole name; None where there is none."""
        weight = self.weights.get(f"model.layers.{self.layer}.{name}", self.weights.get(name))
        return None if weight is None else weight.astype(np.float64)

    def linear(self, name, x):
        bias = self.weight(f"{name}.bias")
        return x @ self.weight(f"{name}.weight").T + (0 if bias is None else bias)

    def norm(self, name, x):
        return maths.rms_norm(x, self["rms_norm_eps"]) * self.weight(f"{name}.weight")

    def embed(self, ids):
        return self.weights["model.embed_tokens.weight"][ids].astype(np.float64)

    def block(self, x):
        mixed = self.attention(self.note("attn_norm", self.norm("input_layernorm", x)))
        x = self.note("attn_residual", x + self.note("attn_out", mixed))
        normed = self.note("ffn_norm", self.norm("post_attention_layernorm", x))
        return x + self.note("ffn_out", self.ffn(normed))

    def heads(self, which, x):
        """The queries, keys or values, as [tokens, heads, head size]."""
        y = self.note(which, self.linear(f"self_attn.{which}_proj", x))
        return y.reshape(len(y), -1, self.head_size)

    def rotate(self, x):
        rope = self["rope_parameters"]
        return maths.rotate(x, maths.rope_frequencies(rope, x.shape[-1])) * maths.rope_gain(rope)

    def scale(self):
        return self.head_size**-0.5

    def window(self):
        return None

    def attention(self, x):
        q, k, v = (self.heads(which, x) for which in "qkv")
        q, k = self.note("q_rope", self.rotate(q)), self.note("k_rope", self.rotate(k))
        mix = self.note("attn_mix", maths.attend(q, k, v, self.scale(), self.window()))
        return self.linear("self_attn.o_proj", mix)

    def activation(self, x):
        return maths.silu(x)

    def ffn(self, x):
        gate = self.note("ffn_gate", self.linear("mlp.gate_proj", x))
        up = self.note("ffn_up", self.linear("mlp.up_proj", x))
        return self.linear("mlp.down_proj", self.note("ffn_act", self.activation(gate) * up))

    def head(self, x):
        table = "model.embed_tokens" if self["tie_word_embeddings"] else "lm_head"
        return self.linear(table, self.note("final_norm", self.norm("model.norm", x)))


def with_biases(shapes, which=("",)):
    """Adds a bias to each weight whose name holds one of `which`."""
    chosen = {name: shape for name, shape in shapes.items() if any(w in name for w in which)}
    return shapes | {n.removesuffix("weight") + "bias": shape[:1] for n, shape in chosen.items()}
