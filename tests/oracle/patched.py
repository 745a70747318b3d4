"""python -m oracle.patched SUITE [PART OF A NAME]: plants mistakes in transformers itself, dumps it
with lamina-capture-transformers, and checks what bisect-diff makes of each."""

# ruff: noqa: E501  (the table reads best with a line for each)
import io
import os
import re
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from subprocess import check_output
from unittest.mock import patch

import torch
import transformers

from oracle import real
from ports import dumps

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tools/capture"))
import lamina_capture_transformers as capture  # noqa: E402

TOKENS, DECODED = 48, 2
load = transformers.AutoModelForCausalLM.from_pretrained


class Engine:
    """A loaded model, whose mistakes apply in `layers`, or with None in all."""

    def __init__(self, model, stack):
        self.model, self.stack, self.layers, self.layer = model, stack, None, 0
        self.source = sys.modules[type(model).__module__]
        self.blocks = next(
            m for m in model.get_decoder().modules() if isinstance(m, torch.nn.ModuleList)
        )
        for layer, block in enumerate(self.blocks):
            block.register_forward_pre_hook(lambda *_, layer=layer: setattr(self, "layer", layer))
        # The capture wraps this function; the stack then takes its wrapper off again.
        self.replace("eager_attention_forward", lambda right, *a, **k: right(*a, **k))

    def modules(self, pattern):
        blocks = [b for i, b in enumerate(self.blocks) if self.layers is None or i in self.layers]
        return [m for b in blocks for name, m in b.named_modules() if re.search(pattern, name)]

    def replace(self, name, wrong):
        right, layers = getattr(self.source, name), self.layers

        def either(*args, **named):
            applies = layers is None or self.layer in layers
            return wrong(right, *args, **named) if applies else right(*args, **named)

        self.stack.enter_context(patch.object(self.source, name, either))

    def set(self, pattern, **values):
        for module in self.modules(pattern):
            for name, value in values.items():
                setattr(module, name, value)

    def change_weights(self, pattern, wrong):
        for module in self.modules(pattern):
            module.weight.data = wrong(module.weight.data.clone())

    def change_output(self, pattern, wrong):
        for module in self.modules(pattern):
            module.register_forward_hook(lambda _, __, y: wrong(y))


def interleave(x, size):
    return x.unflatten(0, (-1, 2, size // 2)).transpose(1, 2).flatten(0, 2)


def adjacent_pairs(e):
    def turn(right, q, k, *rest):
        halves = [torch.cat([x[..., 0::2], x[..., 1::2]], -1) for x in (q, k)]
        return [torch.stack(x.chunk(2, -1), -1).flatten(-2) for x in right(*halves, *rest)]

    e.replace("apply_rotary_pos_emb", turn)


def permute(e, which, shrink=1):
    size = e.modules("self_attn$")[0].head_dim // shrink
    e.change_weights(f"[{which}]_proj", lambda w: interleave(w, size))


def angles(e, wrong):
    """`wrong` gives the angles from a column of positions and a row of frequencies."""
    rotary, positions = e.model.model.rotary_emb, []
    rotary.register_forward_pre_hook(
        lambda _, a, k: positions.append(k.get("position_ids", a[-1])), with_kwargs=True
    )

    def turn(right, q, k, *_):
        a = wrong(positions[-1][..., None].float(), rotary.inv_freq.float()).float().repeat(1, 1, 2)
        return right(q, k, a.cos().to(q.dtype), a.sin().to(q.dtype))

    e.replace("apply_rotary_pos_emb", turn)


def base(value):
    return lambda t, f: t * value ** -(torch.arange(len(f)) / len(f))


def other_class(e):
    def turn(right, q, k, *_):
        positions = torch.arange(seen[0] - q.shape[2], seen[0])[None]
        return right(q, k, *e.model.model.rotary_emb(q, positions, "full_attention"))

    seen = [0]
    embedding = e.model.get_input_embeddings()
    embedding.register_forward_pre_hook(lambda _, a: seen.__setitem__(0, seen[0] + a[0].shape[1]))
    e.replace("apply_rotary_pos_emb", turn)


def window(e, size):
    def attend(right, module, q, k, v, _, **named):
        age = torch.arange(k.shape[2])[-q.shape[2] :, None] - torch.arange(k.shape[2])
        mask = torch.where((age >= 0) & (age < size), 0, -torch.inf).to(q.dtype)
        return right(module, q, k, v, mask[None, None], **named)

    e.replace("eager_attention_forward", attend)


def cap_scores(e, cap):
    attend = transformers.models.gemma2.modeling_gemma2.eager_attention_forward
    e.replace("eager_attention_forward", lambda _, *a, **k: attend(*a, **k | {"softcap": cap}))


def epsilon_outside(e):
    for m in e.modules("layernorm"):
        m.forward = lambda x, m=m: (
            m.weight * (x / (x.square().mean(-1, True).sqrt() + m.variance_epsilon))
        )


def swap_gate_and_up(e):
    for m in e.modules("mlp$"):
        m.gate_proj.weight, m.up_proj.weight = m.up_proj.weight, m.gate_proj.weight


def edited(x, where, value):
    x[where] = value
    return x


def no_bos(e):
    e.model.get_input_embeddings().register_forward_pre_hook(
        lambda _, a: (a[0].roll(-1, 1),) if a[0].shape[1] > 1 else None
    )


def overflow(e):
    """SmolLM2's sums reach 30,000, so it takes an accumulator that carries four times the value."""
    e.change_output("down_proj", lambda y: (y * 4).half().to(y.dtype) / 4)


def unnormalized(e):
    e.change_output(
        "router$", lambda y: (y[0], y[0].softmax(-1).gather(1, y[2]).to(y[1].dtype), y[2])
    )


def attention_dim(w):
    return w.unflatten(-1, (-1, 3, 64)).transpose(-2, -3).flatten(-3)


# A name: the model, label and cause, how it is planted, and its flags: "subtle" hides in the noise of
# bf16, "shallow" shows only in the first layers, and a number is the one layer that it can be in.
# fmt: off
MISTAKES = {
    "adjacent pairs": ("smollm2", "q_rope", "rope", adjacent_pairs),
    "halves in GGUF's order": ("smollm2", "q_rope", "rope", lambda e: permute(e, "qk")),
    "base": ("smollm2", "q_rope", "rope", lambda e: angles(e, base(10000))),
    "no scaling": ("llama-llama3", "q_rope", "rope", lambda e: angles(e, base(500))),
    "angles in bf16": ("smollm2", "q_rope", "rope", lambda e: angles(e, lambda t, f: t.bfloat16() * f.bfloat16())),
    "decode off by one": ("smollm2", "q_rope", "position", lambda e: angles(e, lambda t, f: (t + (t.numel() == 1)) * f)),
    "k permuted": ("smollm2", "k", "layout", lambda e: permute(e, "k")),
    "wrong head count": ("smollm2", "k", "layout", lambda e: (permute(e, "q"), permute(e, "k", 2), adjacent_pairs(e))),
    "qkv cut per head": ("gpt2", "q", "layout", lambda e: e.change_output("c_attn", attention_dim)),
    "key heads": ("smollm2", "attn_mix", "layout", lambda e: e.replace("repeat_kv", lambda _, x, n: x.repeat(1, n, 1, 1))),
    "weight + 1": ("smollm2", "attn_norm", "norm", lambda e: e.change_weights("layernorm", lambda w: w + 1)),
    "epsilon": ("smollm2", "attn_norm", "norm", lambda e: e.set("layernorm", variance_epsilon=1e-6), "subtle", "shallow"),
    "epsilon outside": ("smollm2", "attn_norm", "norm", epsilon_outside, "subtle", "shallow"),
    "SiLU for GELU": ("gpt2", "ffn_act", "activation", lambda e: e.set("mlp$", act=torch.nn.SiLU())),
    "exact GELU": ("gpt2", "ffn_act", "activation", lambda e: e.set("mlp$", act=torch.nn.GELU()), "subtle"),
    "gate and up": ("smollm2", "ffn_gate", "activation", swap_gate_and_up),
    "overflow": ("smollm2", "ffn_out", "overflow", overflow, 11),
    "window + 1": ("mistral", "attn_mix", "mask", lambda e: window(e, 38)),
    "no window": ("mistral", "attn_mix", "mask", lambda e: window(e, 1000)),
    "added window": ("smollm2", "attn_mix", "mask", lambda e: window(e, 24)),
    "no cap": ("gemma4-dense", "logits", "softcap", lambda e: setattr(e.model.config, "final_logit_softcapping", None), 999),
    "other class of layer": ("gemma3", "q_rope", "rope", other_class),
    "Gemma's 1 missing": ("gemma3", "attn_norm", "norm", lambda e: e.change_weights("layernorm", lambda w: w - 1)),
    "added cap": ("smollm2", "attn_mix", "softcap", lambda e: cap_scores(e, 10)),
    "scale": ("smollm2", "attn_mix", "attention-scale", lambda e: e.set("self_attn$", scaling=96**-0.5)),
    "renormalized": ("olmoe", "router_weights", "router", lambda e: e.set("gate$", norm_topk_prob=True)),
    "not renormalized": ("granitemoe", "router_weights", "router", unnormalized),
    "BOS missing": ("smollm2", "input", "tokens", no_bos, 0),
    "NaN scale": ("smollm2", "ffn_up", "weights", lambda e: e.change_weights("up_proj", lambda w: edited(w, (9, slice(32)), torch.nan))),
    "zeroed": ("smollm2", "attn_out", "weights", lambda e: e.change_weights("o_proj", torch.zeros_like)),
    "misdecoded": ("smollm2", "ffn_out", "weights", lambda e: e.change_weights("down_proj", lambda w: interleave(w.T, 32).T)),
}
# fmt: on


def path_of(name):
    return real.folder(name) if name in real.REPOSITORIES else Path(os.environ["TINY"], name)


def ids_for(path):
    """Real text for a real model: it has outliers that random ids do not."""
    if path.parent == Path(os.environ["TINY"]) or not (path / "tokenizer.json").exists():
        return Path(os.environ["TINY"], "ids").read_text().split()[:TOKENS]
    text = (ROOT / "LICENSE").read_bytes()
    return check_output(["token-encode", path], input=text).decode().split()[:TOKENS]


def dump(path, folder, dtype="f32", plants=()):
    """Each of `plants` is a function, and the layers to apply it in."""
    ids = ids_for(path)
    lines = "\n".join([" ".join(ids[:-DECODED]), *ids[-DECODED:]])
    with ExitStack() as stack:

        def load_and_plant(*args, **named):
            model, loading = load(*args, **named)
            engine = Engine(model, stack)
            for plant, engine.layers in plants:
                plant(engine)
            return model, loading

        stack.enter_context(
            patch.object(transformers.AutoModelForCausalLM, "from_pretrained", load_and_plant)
        )
        stack.enter_context(
            patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(lines.encode())))
        )
        assert capture.main([str(path), "--dump", str(folder), "--dtype", dtype]) == 0


def diagnose(name, dtype="f32", plants=()):
    with tempfile.TemporaryDirectory() as folder:
        dump(path_of(name), folder, dtype, plants)
        return dumps.report("--model", path_of(name), folder)


def each_mistake(part, dtype, in_one):
    for name, (model, label, cause, plant, *flags) in MISTAKES.items():
        if not re.search(part, name) or (dtype != "f32" and "subtle" in flags):
            continue
        layer = 0 if "shallow" in flags or not in_one else 7 if model in real.REPOSITORIES else 1
        layer = next((flag for flag in flags if isinstance(flag, int)), layer)
        result = diagnose(model, dtype, [(plant, [layer] if in_one else None)])
        yield name, dumps.fault(result, [(layer, label, cause, "")])
        if in_one and any(f["layers"] != [layer] for f in result["findings"]):
            yield name, "it is found in other layers too"


def two_at_once(_):
    for dtype in ("f32", "bf16"):
        for pair in ((("base", 3), ("gate and up", 20)), (("weight + 1", 5), ("key heads", 5))):
            result = diagnose("smollm2", dtype, [(MISTAKES[n][3], [layer]) for n, layer in pair])
            expected = [(layer, *MISTAKES[n][1:3], "") for n, layer in pair]
            yield f"{pair} in {dtype}", dumps.fault(result, expected)


def right_engines(part):
    tiny = [line.split()[0] for line in Path(os.environ["TINY"], "index").read_text().splitlines()]
    for name in [*(n for n in tiny if "." not in n and n != "llama-short"), *real.REPOSITORIES]:
        for dtype in ("f32", "bf16") if re.search(part, name) else ():
            result = diagnose(name, dtype)
            gaps = dtype == "f32" and "moe" not in name and result["counts"]["rows_not_compared"]
            yield f"{name} in {dtype}", dumps.fault(result, []) or gaps
    in_gguf_order = [(lambda e: (permute(e, "qk"), adjacent_pairs(e)), None)]
    yield "GGUF's order", dumps.fault(diagnose("smollm2", "bf16", in_gguf_order), [])


def unknown_architecture(_):
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 4}
    config = transformers.GPTNeoXConfig(
        vocab_size=512, num_hidden_layers=4, initializer_range=0.2, **sizes
    )
    with tempfile.TemporaryDirectory() as scratch:
        model, right, wrong = (Path(scratch, name) for name in ("model", "right", "wrong"))
        transformers.GPTNeoXForCausalLM(config).save_pretrained(model)
        dump(model, right)
        for label, plant in {
            "ffn_act": lambda e: e.set("mlp$", act=torch.nn.SiLU()),
            "q_rope": adjacent_pairs,
        }.items():
            dump(model, wrong, plants=[(plant, [2])])
            first = dumps.report(right, wrong)["first"]
            yield label, None if (first["layer"], first["label"]) == (2, label) else first


SUITES = {
    "f32": lambda part: each_mistake(part, "f32", False),
    "f32-one-layer": lambda part: each_mistake(part, "f32", True),
    "bf16": lambda part: each_mistake(part, "bf16", False),
    "bf16-one-layer": lambda part: each_mistake(part, "bf16", True),
    "two": two_at_once,
    "right": right_engines,
    "neox": unknown_architecture,
}

if __name__ == "__main__":
    dumps.run_suites(sys.argv[1].split(","), lambda suite: SUITES[suite]("".join(sys.argv[2:])))
