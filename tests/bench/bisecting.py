"""bisect-diff: two dumps of 1 GB beside a NumPy loop, and a diagnosis beside one plain run."""

import json
import os
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from bench.harness import clocked, compare, timed, tool
from oracle import real

TOKENS = 128
LICENSE = Path(__file__).parents[2] / "LICENSE"


def read(path):
    with open(path, "rb") as file:
        rank = file.read(5)[4]
        shape = struct.unpack(f"<{rank}Qx", file.read(8 * rank + 1))
        return np.fromfile(file, np.float32).reshape(-1, shape[-1])


def numpy_loop(a, b):
    """The same figures: rows' relative errors, the largest difference, and what is not finite."""
    for path in sorted(a.iterdir()):
        x, y = read(path), read(b / path.name)
        difference = x - y
        norms = [np.linalg.norm(rows, axis=1) for rows in (difference, x, y)]
        assert (norms[0] / np.maximum(norms[1], norms[2])).max() < 1e-3
        assert np.abs(difference).max() < 1 and np.isfinite(x).all() and np.isfinite(y).all()


def dump(model, count, folder, *options):
    text = subprocess.check_output([tool("token-encode"), model], input=LICENSE.read_bytes() * 5)
    ids = folder.with_suffix(".ids")
    ids.write_bytes(b" ".join(text.split()[:count]))
    timed(tool("layer-run"), model, "--dump", folder, *options, stdin=ids)()
    return ids


def comparing(model, scratch):
    a, b = scratch / "a", scratch / "b"
    dump(model, 720, a)
    shutil.copytree(a, b)
    os.sync()  # or writing them back takes one of the cores
    size = sum(path.stat().st_size for path in a.iterdir()) / 1e9
    contenders = {
        "lamina": timed(tool("bisect-diff"), a, b),
        "numpy": clocked(lambda: numpy_loop(a, b)),
    }
    compare(f"compare two dumps of {size:.2f} GB", contenders)


def diagnosis(model, folder, status):
    def run():
        done = subprocess.run([tool("bisect-diff"), "--model", model, folder], capture_output=True)
        assert done.returncode == status, done

    return clocked(run)


def diagnosing(model, scratch):
    port = shutil.copytree(
        model, scratch / "port", copy_function=lambda a, b: Path(b).symlink_to(a)
    )
    config = json.loads((model / "config.json").read_text())
    (port / "config.json").unlink()
    (port / "config.json").write_text(
        json.dumps(config | {"rope_theta": 1e4, "rms_norm_eps": 1e-6})
    )
    quantized = real.gguf("smollm2", "q8_0")
    ids = dump(model, TOKENS, scratch / "right", "--exact")
    dump(port, TOKENS, scratch / "wrong")
    dump(quantized, TOKENS, scratch / "rounded")
    contenders = {
        "layer-run --exact": timed(tool("layer-run"), model, "--exact", stdin=ids),
        "lamina, right in f32": diagnosis(model, scratch / "right", 0),
        "lamina, two mistakes": diagnosis(model, scratch / "wrong", 1),
        "lamina, right in 8 bits": diagnosis(quantized, scratch / "rounded", 0),
    }
    compare(f"diagnose {TOKENS} tokens of SmolLM2-135M", contenders)


def main():
    for benchmark in (comparing, diagnosing):
        with tempfile.TemporaryDirectory() as scratch:
            benchmark(real.folder("smollm2").resolve(), Path(scratch))
