"""A folder with a map of labels, and two dumps of a tiny model: `ours` and `theirs`."""

import shutil
import subprocess
from pathlib import Path

from oracle.real import BUILD


def dump(folder, model, *labels):
    command = [BUILD / "bin/layer-run", BUILD / "tiny" / model, "--dump", folder]
    command += [f"--dump-only={label}" for label in ("tokens", *labels)]
    shutil.rmtree(folder, ignore_errors=True)
    subprocess.check_output(command, input=b"1 2\n3\n")


def seeds():
    Path("map").write_text("# theirs, ours\nQcur q\r\nl_out output")
    for labels in ("input", "q", "k_rope"), ("attn_mix", "ffn_act"), ("output", "final_norm"):
        dump("ours", "llama-short.gguf", *labels)
        for model in "llama-short.gguf", "llama-biases.gguf":
            dump("theirs", model, *labels)
            yield "."
