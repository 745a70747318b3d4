"""gguf-inspect beside gguf-dump, and tet-pack --quant beside llama-quantize."""

import os
import sys
import tempfile
from pathlib import Path

from bench.harness import compare, timed, tool
from bench.models import random_model
from oracle import real

QUANTS = ("q8_0", "q4_0", "q6_k", "q4_k_m")


def inspect():
    model = random_model("Qwen3-0.6B", "q8_0")
    peer = Path(sys.executable).with_name("gguf-dump")
    contenders = {
        "lamina": timed(tool("gguf-inspect"), model),
        "lamina --metadata --tensors": timed(
            tool("gguf-inspect"), model, "--metadata", "--tensors"
        ),
        "lamina --json": timed(tool("gguf-inspect"), model, "--json"),
        "gguf-dump": timed(peer, model),
    }
    compare("inspect a GGUF with 151,936 tokens", contenders, rounds=3)


def writing(output, *command):
    """Neither side pays for replacing, or flushing, the last round's file."""
    run = timed(*command)

    def contender():
        seconds = run()
        output.unlink()
        return seconds

    return contender


def quantize(model, quants=QUANTS):
    peer, threads = real.llama_tool("llama-quantize"), str(len(os.sched_getaffinity(0)))
    with tempfile.TemporaryDirectory(dir=real.BUILD) as scratch:
        out = Path(scratch) / "out"
        for quant in quants:
            contenders = {
                "lamina": writing(out, tool("tet-pack"), model, "--quant", quant, "-o", out),
                "llama-quantize": writing(out, peer, model, out, quant, threads),
            }
            compare(f"quantize {model.name} to {quant}", contenders, rounds=3)


def main():
    inspect()
    quantize(real.gguf("smollm2", "f16"))
    quantize(random_model("Qwen3-0.6B", "f16"))
