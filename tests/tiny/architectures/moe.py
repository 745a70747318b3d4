"""OLMoE, Qwen3-MoE and Granite MoE."""

from tiny.architectures.llama import Llama
from tiny.architectures.qwen import Qwen3
from tiny.decoder import Decoder
from tiny.mixture import Mixture


class Olmoe(Mixture):
    """Normalizes the queries and the keys, each across all heads."""

    architecture = "olmoe"
    defaults = Decoder.defaults | {
        "model_type": "olmoe",
        "architectures": ["OlmoeForCausalLM"],
        "num_key_value_heads": 4,
        "intermediate_size": 32,
        "num_experts": 12,
        "num_experts_per_tok": 3,
        "norm_topk_prob": False,
    }

    def attention_shapes(self, layer):
        shapes = super().attention_shapes(layer)
        return shapes | {
            f"self_attn.{which}_norm.weight": shapes[f"self_attn.{which}_proj.weight"][:1]
            for which in "qk"
        }

    def heads(self, which, x):
        y = super().heads(which, x)
        if which == "v":
            return y
        normed = self.norm(f"self_attn.{which}_norm", y.reshape(len(y), -1))
        return self.note(f"{which}_norm", normed).reshape(y.shape)


class Qwen3Moe(Mixture, Qwen3):
    architecture = "qwen3moe"
    inner_key = "moe_intermediate_size"
    defaults = Qwen3.defaults | {
        "model_type": "qwen3_moe",
        "architectures": ["Qwen3MoeForCausalLM"],
        "moe_intermediate_size": 32,
        "num_experts": 16,
        "num_experts_per_tok": 4,
        "norm_topk_prob": True,
        "decoder_sparse_step": 1,
        "mlp_only_layers": [],
    }

    def is_dense(self, layer):
        return layer in self["mlp_only_layers"] or (layer + 1) % self["decoder_sparse_step"]

    def ffn_shapes(self, layer):
        return (Qwen3 if self.is_dense(layer) else Mixture).ffn_shapes(self, layer)

    def ffn(self, x):
        return (Qwen3 if self.is_dense(self.layer) else Mixture).ffn(self, x)

    def gguf_settings(self):
        return super().gguf_settings() | {"expert_feed_forward_length": self[self.inner_key]}


class GraniteMoe(Mixture, Llama):
    """Scales the embedding, the attention scores, what joins the residual, and the logits."""

    architecture = "granitemoe"
    router, experts_key = "block_sparse_moe.router.layer", "num_local_experts"
    defaults = Decoder.defaults | {
        "model_type": "granitemoe",
        "architectures": ["GraniteMoeForCausalLM"],
        "intermediate_size": 32,
        "num_local_experts": 8,
        "num_experts_per_tok": 2,
        "tie_word_embeddings": True,
        "embedding_multiplier": 1.5,
        "attention_multiplier": 0.2,
        "residual_multiplier": 0.6,
        "logits_scaling": 2.5,
    }

    def __init__(self, kind="f32", old_names=True, **config):
        super().__init__(kind, fused=True, **config)
        self.old_names = old_names

    def folder_tensors(self):
        names = {"mlp.experts": "block_sparse_moe.experts", "router.layer": "router"}
        if self.old_names:
            names = {
                "mlp.experts.gate_up_proj": "block_sparse_moe.input_linear.weight",
                "mlp.experts.down_proj": "block_sparse_moe.output_linear.weight",
            }
        tensors = super().folder_tensors()
        for old, new in names.items():
            tensors = {name.replace(old, new): weight for name, weight in tensors.items()}
        return tensors

    def gguf_settings(self):
        return super().gguf_settings() | {
            "embedding_scale": self["embedding_multiplier"],
            "attention.scale": self["attention_multiplier"],
            "residual_scale": self["residual_multiplier"],
            "logit_scale": self["logits_scaling"],
        }

    def renormalizes(self):
        return True

    def embed(self, ids):
        return super().embed(ids) * self["embedding_multiplier"]

    def scale(self):
        return self["attention_multiplier"]

    def block(self, x):
        share = self["residual_multiplier"]
        mixed = self.attention(self.note("attn_norm", self.norm("input_layernorm", x)))
        x = self.note("attn_residual", x + share * self.note("attn_out", mixed))
        normed = self.note("ffn_norm", self.norm("post_attention_layernorm", x))
        return x + share * self.note("ffn_out", self.ffn(normed))

    def head(self, x):
        return super().head(x) / self["logits_scaling"]


MODELS = {
    "olmoe": Olmoe(num_hidden_layers=3),
    "olmoe-fused-bf16": Olmoe("bf16", fused=True, intermediate_size=21, num_key_value_heads=2),
    "olmoe-q4_k": Olmoe("q4_k", hidden_size=256, intermediate_size=256, num_experts=6),
    "qwen3moe": Qwen3Moe(),
    "qwen3moe-some-dense": Qwen3Moe(
        fused=True,
        has_gguf=False,
        num_hidden_layers=6,
        decoder_sparse_step=2,
        mlp_only_layers=[3],
        norm_topk_prob=False,
    ),
    "granitemoe": GraniteMoe(num_hidden_layers=3),
    "granitemoe-renamed-f16": GraniteMoe("f16", old_names=False, tie_word_embeddings=False),
    "granitemoe-q8_0": GraniteMoe("q8_0"),
}
