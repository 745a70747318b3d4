"""A feed-forward step that is a mixture of experts."""

import re

import numpy as np

from tiny import maths
from tiny.decoder import Decoder


class Mixture(Decoder):
    """Each projection of a layer's experts is one weight, [experts, rows, columns], as in a GGUF.
    A folder has them one by one, or with `fused` as transformers 5 keeps them."""

    router = "mlp.gate"
    experts_key, inner_key = "num_experts", "intermediate_size"

    def __init__(self, kind="f32", fused=False, **config):
        super().__init__(kind, **config)
        self.fused = fused

    def ffn_shapes(self, layer):
        experts, inner, width = self[self.experts_key], self[self.inner_key], self["hidden_size"]
        return {
            f"{self.router}.weight": (experts, width),
            "mlp.experts.gate_proj.weight": (experts, inner, width),
            "mlp.experts.up_proj.weight": (experts, inner, width),
            "mlp.experts.down_proj.weight": (experts, width, inner),
        }

    def folder_tensors(self):
        tensors = {}
        for name, weight in self.weights.items():
            found = re.fullmatch(r"(.*\.experts)\.(\w+)_proj\.weight", name)
            if not found:
                tensors[name] = weight
            elif not self.fused:
                tensors |= {
                    f"{found[1]}.{i}.{found[2]}_proj.weight": w for i, w in enumerate(weight)
                }
            elif found[2] == "down":
                tensors[f"{found[1]}.down_proj"] = weight
            elif found[2] == "gate":
                up = self.weights[f"{found[1]}.up_proj.weight"]
                tensors[f"{found[1]}.gate_up_proj"] = np.concatenate([weight, up], axis=1)
        return tensors

    def gguf_settings(self):
        return super().gguf_settings() | {
            "expert_count": self[self.experts_key],
            "expert_used_count": self["num_experts_per_tok"],
        }

    def renormalizes(self):
        return self["norm_topk_prob"]

    def route(self, logits):
        """A column for each expert, zero where it is not chosen."""
        weights = maths.softmax(self.note("router_logits", logits))
        weights *= logits >= np.sort(logits)[:, [-self["num_experts_per_tok"]]]
        return weights / weights.sum(-1, keepdims=True) if self.renormalizes() else weights

    def mix(self, x, weights):
        """Runs every expert on every token."""
        gate, up, down = (
            self.weight(f"mlp.experts.{which}_proj.weight").swapaxes(1, 2)
            for which in ("gate", "up", "down")
        )
        return (weights.T[..., None] * (self.activation(x @ gate) * (x @ up) @ down)).sum(0)

    def ffn(self, x):
        return self.mix(x, self.note("router_weights", self.route(self.linear(self.router, x))))
