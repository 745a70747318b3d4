"""Prefill and decode beside the peers, and beside the machine's limits.

ONLY=REGEX picks rows by their titles, such as "1B.*q4_k_m, prefill 512".
"""

import os
import re
import statistics

from bench.harness import ROUNDS, measure, report
from bench.models import random_model
from bench.ours import PINNING, Pipeline, packed
from bench.peers import peers
from bench.work import Work, limits
from oracle import real
from tiny import blocks

STEPS = 32
MAIN = [
    ("gpt2", "q8_0"),
    ("smollm2", "q8_0"),
    ("Qwen3-0.6B", "q8_0"),
    *(("Llama-3.2-1B", kind) for kind in ("q8_0", "q4_0", "q4_k_m")),
    ("Qwen2.5-7B", "q4_k_m"),
    ("granite", "q8_0"),
    ("OLMoE-1B-7B", "q4_k_m"),
]
KINDS = [kind for kind in blocks.KINDS if kind not in ("q8_0", "q4_0", "q4_k")]
SMALL_AND_LARGE = [("smollm2", "q8_0"), ("Llama-3.2-1B", "q4_k_m")]


def rows():
    """A model, a prompt, steps of decode, and how Lamina runs it besides plainly."""
    for model in MAIN:
        yield from [(*model, 512, 0, "packed"), (*model, 1, STEPS, "packed")]
    for kind in KINDS:
        yield from [("Qwen3-0.6B", kind, 512, 0, ""), ("Qwen3-0.6B", kind, 1, STEPS, "")]
    yield "gpt2", "f32", 512, 0, "torch"
    for model in SMALL_AND_LARGE:
        yield from [(*model, prompt, 0, "packed") for prompt in (16, 64)]
        yield from [(*model, 4096, steps, "") for steps in (0, STEPS)]
        yield from [(*model, 512, 0, "avx2"), (*model, 1, STEPS, "avx2")]
    for prompt, steps in (512, 0), (1, STEPS):
        yield "Llama-3.2-1B", "q4_k_m", prompt, steps, "stages"


def torch_prefill(name, work):
    import torch

    from bench.harness import THREADS, clocked
    from oracle.engines import transformers_model

    torch.set_num_threads(THREADS)
    model = transformers_model(real.folder(name))
    model.set_attn_implementation("sdpa")
    ids = torch.tensor([[int(word) for word in work.ids.split()]])
    contender = clocked(lambda: model(ids, logits_to_keep=1))
    contender()
    return contender


def contenders(name, work, how):
    if how == "stages":
        return {"lamina, 4 stages": Pipeline(work, stages=4), "1 stage": Pipeline(work)}
    isa = how if how == "avx2" else ""
    field = {"lamina": Pipeline(work, isa=isa)}
    if how == "packed":
        field["lamina, packed"] = Pipeline(work, packed(work.model))
    if how == "torch":
        field["PyTorch"] = torch_prefill(name, work)
    return field | peers(work, isa)


def run_row(title, work, field):
    """The limits take their turn in each round, since on a shared machine they move too."""
    unit, demand = work.demand()
    results = measure(field | {unit: lambda: limits()[unit]}, min(ROUNDS, 3), warm_up=False)
    limit = statistics.median(results.pop(unit).seconds)
    notes = {}
    for name, result in results.items():
        peak = getattr(field[name], "peak", None)
        notes[name] = f"{demand * work.tokens / result.median / limit:4.0%} of {limit:.0f} {unit}"
        notes[name] += f", {peak >> 20} MiB" if peak else ""
    report(title, results, work.tokens, "tokens/s", notes)


def main():
    print("limits:", ", ".join(f"{figure} {unit}" for unit, figure in limits().items()))
    for name, kind, prompt, steps, how in rows():
        title = f"{name} {kind}, " + (f"decode at {prompt}" if steps else f"prefill {prompt}")
        title += f", {how}" if how in ("avx2", "stages") else ""
        if re.search(os.environ.get("ONLY", ""), title):
            model = (real.gguf if name in real.REPOSITORIES else random_model)(name, kind)
            work = Work(model, prompt, steps)
            if PINNING:
                Pipeline(work)
            else:
                run_row(title, work, contenders(name, work, how))
