"""Gemma 3 and Gemma 4."""

import re

import numpy as np

from tiny import blocks, maths
from tiny.decoder import Decoder

SLIDING, FULL = "sliding_attention", "full_attention"


class Gemma(Decoder):
    """`wrapper` is the config of a multimodal checkpoint, in which this is the text model."""

    defaults = {k: v for k, v in Decoder.defaults.items() if k != "hidden_act"} | {
        "hidden_activation": "gelu_pytorch_tanh",
        "head_dim": 32,
        "sliding_window": 21,
        "tie_word_embeddings": True,
        "final_logit_softcapping": None,
    }
    prefix = "model."  # of the names in a multimodal checkpoint

    def __init__(self, kind="f32", wrapper=None, **config):
        super().__init__(kind, **config)
        self.wrapper = wrapper
        self.config["num_hidden_layers"] = len(self["layer_types"])

    def slides(self, layer):
        return self["layer_types"][layer] == SLIDING

    def layer_shapes(self, layer):
        norms = ["pre_feedforward_layernorm.weight", "post_feedforward_layernorm.weight"]
        return super().layer_shapes(layer) | dict.fromkeys(norms, (self["hidden_size"],))

    def folder_config(self, old):
        config = super().folder_config(old)
        if not self.wrapper:
            return config
        text = {key: value for key, value in config.items() if key != "architectures"}
        return self.wrapper | {"text_config": text}

    def folder_tensors(self):
        if not self.wrapper:
            return self.weights
        tensors = {self.prefix + n.removeprefix("model."): w for n, w in self.weights.items()}
        return tensors | {"vision_tower.embeddings.weight": np.ones((4, 3, 2, 2), np.float32)}

    def gguf_settings(self):
        rope = self["rope_parameters"]
        flat = Decoder(**self.config | {"rope_parameters": rope[FULL]}).gguf_settings()
        if cap := self["final_logit_softcapping"]:
            flat["final_logit_softcapping"] = cap
        return flat | {
            "attention.sliding_window": self["sliding_window"],
            "rope.freq_base_swa": rope[SLIDING]["rope_theta"],
        }

    def embed(self, ids):
        return super().embed(ids) * self["hidden_size"] ** 0.5

    def window(self):
        return self["sliding_window"] if self.slides(self.layer) else None

    def rotate(self, x):
        rope = self["rope_parameters"][self["layer_types"][self.layer]]
        return maths.rotate(x, maths.rope_frequencies(rope, x.shape[-1]))

    def activation(self, x):
        return maths.gelu_tanh(x)

    def feed_forward(self, x):
        normed = self.note("ffn_norm", self.norm("pre_feedforward_layernorm", x))
        return self.note("ffn_out", Decoder.ffn(self, normed))

    def block(self, x):
        y = self.attention(self.note("attn_norm", self.norm("input_layernorm", x)))
        y = self.norm("post_attention_layernorm", self.note("attn_out", y))
        x = self.note("attn_residual", x + self.note("attn_post_norm", y))
        y = self.norm("post_feedforward_layernorm", self.feed_forward(x))
        return x + self.note("ffn_post_norm", y)

    def head(self, x):
        cap = self["final_logit_softcapping"]
        return cap * np.tanh(super().head(x) / cap) if cap else super().head(x)


class Gemma3(Gemma):
    """A folder has each norm's weight less one."""

    architecture, prefix = "gemma3", "language_model.model."
    defaults = Gemma.defaults | {
        "model_type": "gemma3_text",
        "architectures": ["Gemma3ForCausalLM"],
        "query_pre_attn_scalar": 32,
        "rope_parameters": {
            SLIDING: {"rope_type": "default", "rope_theta": 300.0},
            FULL: {"rope_type": "linear", "rope_theta": 5000.0, "factor": 8.0},
        },
    }

    def attention_shapes(self, layer):
        norms = {f"self_attn.{which}_norm.weight": (self.head_size,) for which in "qk"}
        return super().attention_shapes(layer) | norms

    def random_vector(self, rng, name, size):
        return super().random_vector(rng, name, size) - 1

    def old_config(self):
        config = dict(self.config)
        rope, types = config.pop("rope_parameters"), config.pop("layer_types")
        return config | {
            "sliding_window_pattern": types.index(FULL) + 1,
            "rope_local_base_freq": rope[SLIDING]["rope_theta"],
            "rope_theta": rope[FULL]["rope_theta"],
            "rope_scaling": {key: rope[FULL][key] for key in ("rope_type", "factor")},
        }

    def gguf_tensors(self, stored):
        norms = {n: w for n, w in self.weights.items() if n.endswith("norm.weight")}
        plus_one = {n: ("f32", blocks.encode(w + 1, "f32")) for n, w in norms.items()}
        return super().gguf_tensors(stored | plus_one)

    def norm(self, name, x):
        return maths.rms_norm(x, self["rms_norm_eps"]) * (1 + self.weight(f"{name}.weight"))

    def heads(self, which, x):
        y = super().heads(which, x)
        if which == "v":
            return y
        return self.note(f"{which}_norm", self.norm(f"self_attn.{which}_norm", y))

    def scale(self):
        return self["query_pre_attn_scalar"] ** -0.5


class Gemma4(Gemma):
    """`config` is as the published ones are, and so the old form. As they do, the files hold key
    and value weights for the layers that share those of another."""

    architecture, prefix = "gemma4", "model.language_model."
    defaults = Gemma.defaults | {
        "model_type": "gemma4_text",
        "architectures": ["Gemma4ForCausalLM"],
        "head_dim": 16,
        "global_head_dim": 32,
        "num_global_key_value_heads": None,
        "attention_k_eq_v": False,
        "num_kv_shared_layers": 0,
        "use_double_wide_mlp": False,
        "hidden_size_per_layer_input": 0,
        "vocab_size_per_layer_input": Decoder.defaults["vocab_size"],
        "enable_moe_block": False,
        "final_logit_softcapping": 6.0,
        "rope_parameters": {
            SLIDING: {"rope_type": "default", "rope_theta": 300.0},
            FULL: {"rope_type": "proportional", "rope_theta": 50.0, "partial_rotary_factor": 0.25},
        },
    }

    def shares(self, layer):
        return layer >= self.layers - self["num_kv_shared_layers"]

    def size(self, layer):
        return self["head_dim" if self.slides(layer) else "global_head_dim"]

    def keys_are_values(self, layer):
        return self["attention_k_eq_v"] and not self.slides(layer)

    def key_heads(self, layer):
        own = self.keys_are_values(layer) and self["num_global_key_value_heads"]
        return own or self["num_key_value_heads"]

    def inner(self, layer):
        return self["intermediate_size"] << (self["use_double_wide_mlp"] and self.shares(layer))

    def attention_shapes(self, layer):
        size = self.size(layer)
        own = {"head_dim": size, "num_key_value_heads": self.key_heads(layer)}
        shapes = Decoder(**self.config | own).attention_shapes(layer)
        if self.keys_are_values(layer):
            del shapes["self_attn.v_proj.weight"]
        return shapes | {f"self_attn.{which}_norm.weight": (size,) for which in "qk"}

    def ffn_shapes(self, layer):
        return Decoder(**self.config | {"intermediate_size": self.inner(layer)}).ffn_shapes(layer)

    def layer_shapes(self, layer):
        shapes = super().layer_shapes(layer) | {"layer_scalar": (1,)}
        width, own = self["hidden_size"], self["hidden_size_per_layer_input"]
        if own:
            shapes["per_layer_input_gate.weight"] = (own, width)
            shapes["per_layer_projection.weight"] = (width, own)
            shapes["post_per_layer_input_norm.weight"] = (width,)
        return shapes

    def shapes(self):
        shapes, own = super().shapes(), self["hidden_size_per_layer_input"]
        if own:
            total = own * self.layers
            shapes["model.embed_tokens_per_layer.weight"] = (self["vocab_size"], total)
            shapes["model.per_layer_model_projection.weight"] = (total, self["hidden_size"])
            shapes["model.per_layer_projection_norm.weight"] = (own,)
        return shapes

    def gain(self, name):
        """Nothing else scales attention's scores."""
        return 0.4 if name.endswith("q_norm.weight") else super().gain(name)

    def old_config(self):
        return self.config

    def folder_config(self, old):
        config = super().folder_config(old)
        if old:
            return config
        text = {k: v for k, v in config.get("text_config", config).items() if "global_" not in k}
        text["per_layer_config"] = {
            f"{i:02}": {"head_dim": self.size(i), "num_key_value_heads": self.key_heads(i)}
            for i in range(self.layers)
            if not self.slides(i)
        }
        return config | {"text_config": text} if self.wrapper else text

    def gguf_settings(self):
        layers = range(self.layers)
        settings = super().gguf_settings() | {
            "feed_forward_length": [self.inner(i) for i in layers],
            "attention.head_count_kv": [self.key_heads(i) for i in layers],
            "attention.sliding_window_pattern": [self.slides(i) for i in layers],
            "attention.shared_kv_layers": self["num_kv_shared_layers"],
            "embedding_length_per_layer_input": self["hidden_size_per_layer_input"],
        }
        for key in "attention.key_length", "attention.value_length", "rope.dimension_count":
            settings |= {key: self["global_head_dim"], f"{key}_swa": self["head_dim"]}
        return settings

    def gguf_tensors(self, stored):
        turns = maths.rope_frequencies(self["rope_parameters"][FULL], self["global_head_dim"]) > 0
        stored = {n.replace("layer_scalar", "layer_scalar.weight"): t for n, t in stored.items()}
        divisors = "f32", blocks.encode(np.where(turns, 1, 1e30), "f32")
        return super().gguf_tensors(stored) | {"rope_freqs.weight": divisors}

    def embed(self, ids):
        self.ids, self.latest = ids, {}
        return super().embed(ids)

    def layer_embeddings(self, x):
        """As [tokens, layers, width]."""
        shape = len(x), self.layers, self["hidden_size_per_layer_input"]
        words = self.weight("model.embed_tokens_per_layer.weight")[self.ids] * shape[2] ** 0.5
        projected = self.linear("model.per_layer_model_projection", x) / x.shape[1] ** 0.5
        normed = self.norm("model.per_layer_projection_norm", projected.reshape(shape))
        return (normed + words.reshape(shape)) / 2**0.5

    def heads(self, which, x):
        y = self.note(which, self.linear(f"self_attn.{which}_proj", x))
        return y.reshape(len(y), -1, self.size(self.layer))

    def placed(self, which, y):
        normed = self.note(f"{which}_norm", self.norm(f"self_attn.{which}_norm", y))
        return self.note(f"{which}_rope", self.rotate(normed))

    def attention(self, x):
        q, kind = self.placed("q", self.heads("q", x)), self.slides(self.layer)
        if not self.shares(self.layer):
            k = self.heads("k", x)
            v = k if self.keys_are_values(self.layer) else self.heads("v", x)
            v = self.note("v_norm", maths.rms_norm(v, self["rms_norm_eps"]))
            self.latest[kind] = self.placed("k", k), v
        mix = self.note("attn_mix", maths.attend(q, *self.latest[kind], 1, self.window()))
        return self.linear("self_attn.o_proj", mix)

    def block(self, x):
        has_own = self["hidden_size_per_layer_input"]
        if has_own and self.layer == 0:
            self.own = self.note("ple_input", self.layer_embeddings(x))
        x = self.note("ffn_residual", super().block(x))
        if has_own:
            y = self.activation(self.linear("per_layer_input_gate", x)) * self.own[:, self.layer]
            y = self.norm("post_per_layer_input_norm", self.linear("per_layer_projection", y))
            x = x + self.note("ple_out", y)
        return x * self.weight("layer_scalar")


class Gemma4Moe(Gemma4):
    defaults = Gemma4.defaults | {
        "enable_moe_block": True,
        "num_experts": 8,
        "top_k_experts": 3,
        "moe_intermediate_size": 32,
    }

    def ffn_shapes(self, layer):
        experts, inner = self["num_experts"], self["moe_intermediate_size"]
        width = self["hidden_size"]
        return super().ffn_shapes(layer) | {
            "router.scale": (width,),
            "router.proj.weight": (experts, width),
            "router.per_expert_scale": (experts,),
            "experts.gate_up_proj": (experts, 2 * inner, width),
            "experts.down_proj": (experts, width, inner),
            "pre_feedforward_layernorm_2.weight": (width,),
            "post_feedforward_layernorm_1.weight": (width,),
            "post_feedforward_layernorm_2.weight": (width,),
        }

    def gain(self, name):
        return 8 if name.endswith("router.scale") else super().gain(name)

    def gguf_settings(self):
        return super().gguf_settings() | {
            "expert_count": self["num_experts"],
            "expert_used_count": self["top_k_experts"],
            "expert_feed_forward_length": self["moe_intermediate_size"],
        }

    def gguf_tensors(self, stored):
        for pattern, name in {
            r"model\.layers(.*)router\.scale": r"blk\1ffn_gate_inp.scale",
            r"model\.layers(.*)router\.per_expert_scale": r"blk\1ffn_down_exps.scale",
            r"\.experts\..*": r"\g<0>.weight",
        }.items():
            stored = {re.sub(pattern, name, old): tensor for old, tensor in stored.items()}
        return super().gguf_tensors(stored)

    def route(self, x):
        x = maths.rms_norm(x, self["rms_norm_eps"]) * self.weight("router.scale")
        logits = self.note("router_logits", self.linear("router.proj", x / x.shape[1] ** 0.5))
        chosen = logits >= np.sort(logits)[:, [-self["top_k_experts"]]]
        weights = maths.softmax(np.where(chosen, logits, -np.inf))
        return self.note("router_weights", weights * self.weight("router.per_expert_scale"))

    def feed_forward(self, x):
        normed = self.norm("pre_feedforward_layernorm_2", x)
        gate, up = np.split(normed @ self.weight("experts.gate_up_proj").swapaxes(1, 2), 2, -1)
        each = self.activation(gate) * up @ self.weight("experts.down_proj").swapaxes(1, 2)
        mixed = self.note("moe_out", (self.route(x).T[..., None] * each).sum(0))
        dense = self.norm("post_feedforward_layernorm_1", super().feed_forward(x))
        return dense + self.norm("post_feedforward_layernorm_2", mixed)


def wrapper(model_type, name, **more):
    return {"model_type": model_type, "architectures": [f"{name}ForConditionalGeneration"], **more}


TOWER = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
# As in the smallest published model, and as in the largest.
EDGE = {"num_kv_shared_layers": 3, "use_double_wide_mlp": True, "hidden_size_per_layer_input": 32}
LARGE = {"attention_k_eq_v": True, "num_global_key_value_heads": 1}
PAIRS = [SLIDING, FULL] * 2

MODELS = {
    "gemma3": Gemma3(layer_types=[*[SLIDING] * 5, FULL, SLIDING], intermediate_size=32),
    "gemma3-vision-bf16": Gemma3(
        "bf16",
        wrapper("gemma3", "Gemma3", vision_config=TOWER),
        has_gguf=False,
        layer_types=[SLIDING, FULL, SLIDING],
        query_pre_attn_scalar=20,
    ),
    "gemma4-edge": Gemma4(
        wrapper=wrapper("gemma4", "Gemma4"),
        layer_types=[SLIDING, SLIDING, FULL, SLIDING, SLIDING, FULL],
        intermediate_size=32,
        **EDGE,
    ),
    "gemma4-dense": Gemma4(layer_types=PAIRS, use_bidirectional_attention="vision", **LARGE),
    "gemma4-moe": Gemma4Moe(layer_types=PAIRS[:2], **LARGE),
    "gemma4-q4_k": Gemma4Moe(
        "q4_k",
        layer_types=PAIRS,
        **EDGE | LARGE | {"num_kv_shared_layers": 2, "hidden_size_per_layer_input": 256},
        **dict.fromkeys(["hidden_size", "intermediate_size", "moe_intermediate_size"], 256),
        head_dim=64,
        global_head_dim=128,
        num_experts=4,
    ),
}
