"""Gemma's published variants, made narrow. transformers draws and saves each, and llama.cpp's own
converter and quantizer make its GGUFs, so nothing here rests on our idea of the files."""

import json
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import sentencepiece
import tokenizers
import torch
import transformers

from model.run import logits
from oracle import engines, real
from oracle.models import divergence
from tiny.maths import relative_error

TOKENS, ROWS = 400, 416  # Gemma 3's embedding has more rows than its tokenizer has tokens.
IDS = [*map(int, np.random.default_rng(0).integers(0, TOKENS, 70))]
SIZES = {"hidden_size": 64, "intermediate_size": 64, "sliding_window": 19}
TOWER = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
GEMMA3 = SIZES | {"model_type": "gemma3_text", "vocab_size": ROWS}
LINEAR = {"rope_scaling": {"rope_type": "linear", "factor": 8.0}}
GEMMA4 = SIZES | {
    "model_type": "gemma4_text",
    "vocab_size": TOKENS,
    "final_logit_softcapping": 30.0,
}
EDGE = GEMMA4 | {"vocab_size_per_layer_input": TOKENS, "num_attention_heads": 2}
LARGE = GEMMA4 | {
    "num_hidden_layers": 6,
    "head_dim": 32,
    "global_head_dim": 64,
    "attention_k_eq_v": True,
    "num_global_key_value_heads": 2,
    "use_bidirectional_attention": "vision",
}
NO_PLE = {"hidden_size_per_layer_input": 0}
WIDE = {"hidden_size": 256, "intermediate_size": 256}  # as K-quants need


def multimodal(model_type, text, **more):
    return {"model_type": model_type, "text_config": text, **more}


# As in the published configs, what these leave out is transformers' default.
VARIANTS = {
    "3-1b": GEMMA3 | WIDE | {"num_hidden_layers": 7, "num_attention_heads": 4},
    "3-4b": multimodal("gemma3", GEMMA3 | LINEAR | {"num_hidden_layers": 7}, vision_config=TOWER),
    "3-27b": GEMMA3
    | LINEAR
    | {"num_hidden_layers": 62, "head_dim": 16, "query_pre_attn_scalar": 8},
    "4-e2b": multimodal(
        "gemma4",
        EDGE
        | WIDE
        | {
            "num_hidden_layers": 10,
            "layer_types": [*["sliding_attention"] * 4, "full_attention"] * 2,
            "num_key_value_heads": 1,
            "num_kv_shared_layers": 5,
            "use_double_wide_mlp": True,
        },
    ),
    "4-e4b": EDGE | {"num_hidden_layers": 8, "num_key_value_heads": 2, "num_kv_shared_layers": 2},
    "4-12b": multimodal("gemma4_unified", LARGE | {"model_type": "gemma4_unified_text"}),
    "4-26b": LARGE
    | NO_PLE
    | WIDE
    | {"enable_moe_block": True, "num_experts": 8, "top_k_experts": 3, "moe_intermediate_size": 96},
    "4-31b": multimodal("gemma4", LARGE | NO_PLE),
}


def write_tokenizer(folder, name):
    """Of the kind that the converter wants of each generation."""
    if name.startswith("3"):
        sentencepiece.SentencePieceTrainer.train(
            input=Path(__file__).parents[2] / "LICENSE",
            model_prefix=folder / "tokenizer",
            vocab_size=TOKENS,
            model_type="bpe",
            byte_fallback=True,
            minloglevel=2,
        )
        return
    pieces = ["<pad>", "<eos>", "<bos>", "a", "b", "ab", *(f"<0x{i:02X}>" for i in range(256))]
    pieces += [f"t{i}" for i in range(len(pieces), TOKENS)]
    ids = {piece: i for i, piece in enumerate(pieces)}
    made = tokenizers.Tokenizer(tokenizers.models.BPE(ids, [("a", "b")], byte_fallback=True))
    made.decoder = tokenizers.decoders.Sequence([tokenizers.decoders.ByteFallback()])
    transformers.PreTrainedTokenizerFast(tokenizer_object=made).save_pretrained(folder)


def draw(folder):
    """Vectors move away from their ones and zeros, with which a forgotten one would pass."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_config(config)
    for name, tensor in model.state_dict().items():
        if tensor.ndim > 1:
            tensor.normal_(0, tensor.shape[-1] ** -0.5)
        elif tensor.is_floating_point():
            tensor.add_(torch.empty_like(tensor).uniform_(-0.3, 0.3))
        if "gemma4" in config.model_type and "q_norm" in name:
            tensor.mul_(2 * len(tensor) ** -0.5)  # nothing else scales the scores
    model.save_pretrained(folder)


def convert(folder, path):
    """In this process, where torch is loaded already."""
    script = str(real.llama_source() / "convert_hf_to_gguf.py")
    arguments = [script, str(folder), "--outtype", "f32", "--outfile", str(path)]
    with patch("sys.argv", arguments), patch("sys.path", [str(real.llama_source()), *sys.path]):
        runpy.run_path(script, run_name="__main__")


def usual_divergence(want, got):
    """The median over the rows, since rounding flips a near tie between experts in a few."""
    return np.median([divergence([a], [b]) for a, b in zip(want, got, strict=True)])


def check_quantized(source):
    path = source.with_stem("q4_k_m")
    real.run(real.llama_tool("llama-quantize"), source, path, "q4_k_m")
    want = logits(path, IDS, "--exact")
    theirs = usual_divergence(want, engines.llama_logits(path, IDS))
    yield "Q4_K_M, llama.cpp from --exact", theirs, 0.01
    yield "Q4_K_M, default from --exact", usual_divergence(want, logits(path, IDS)), 2 * theirs


def check(name, scratch):
    folder, path = scratch / name, scratch / "f32.gguf"
    folder.mkdir()
    config = folder / "config.json"
    config.write_text(json.dumps(VARIANTS[name]))
    draw(folder)
    write_tokenizer(folder, name)
    want = engines.transformers_logits(folder, IDS)
    yield "as saved", relative_error(logits(folder, IDS, "--exact"), want), 1e-4

    convert(folder, path)
    got = logits(path, IDS, "--exact")
    yield "converted", relative_error(got, want[:, : got.shape[1]]), 1e-4
    yield "llama.cpp", relative_error(got, engines.llama_exact_logits(path, IDS)), 1e-2
    inspect = ["gguf-inspect", path, "--check", "--against", folder]
    yield "gguf-inspect's status", subprocess.call(inspect, stdout=sys.stderr), 0

    config.write_text(json.dumps(VARIANTS[name]))
    yield "with defaults", relative_error(logits(folder, IDS, "--exact"), want), 1e-4
    if WIDE.items() <= VARIANTS[name].get("text_config", VARIANTS[name]).items():
        yield from check_quantized(path)


def main(*names):
    for module in [m for m in sys.modules if m.split(".")[0] == "gguf"]:
        del sys.modules[module]  # the converter brings its own, which may be newer
    verdicts = []
    for name in names or VARIANTS:
        with tempfile.TemporaryDirectory() as scratch:
            for what, figure, limit in check(name, Path(scratch)):
                print(f"# {name:6} {what:32} {figure:.2e}, limit {limit:.2e}", flush=True)
                verdicts.append(figure <= limit)
    assert all(verdicts)


if __name__ == "__main__":
    main(*sys.argv[1:])
