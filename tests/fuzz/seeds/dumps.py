"""A folder with a map of labels, a tiny model's dump `theirs`, and perhaps another, `ours`."""

import shutil
import subprocess
from pathlib import Path

from oracle.real import BUILD


def dump(folder, model, ids, *labels):
    command = [BUILD / "bin/layer-run", BUILD / "tiny" / model, "--dump", folder]
    command += [f"--dump-only={label}" for label in ("tokens", *labels)]
    shutil.rmtree(folder, ignore_errors=True)
    subprocess.check_output(command, input=ids)


def seeds():
    Path("map").write_text("# theirs, ours\nQcur q\r\nl_out output")
    for ids, *labels in (
        (b"1 2", "input", "q", "k_rope"),
        (b"1 2", "attn_mix", "ffn_act"),
        (b"1 2", "output", "final_norm"),
        (b"1 2\n3", "final_norm"),
    ):
        for model in "llama-short.gguf", "llama-biases.gguf":
            dump("ours", "llama-short.gguf", ids, *labels)
            dump("theirs", model, ids, *labels)
            yield "."
            shutil.rmtree("ours")
            yield "."
