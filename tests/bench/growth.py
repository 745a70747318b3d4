"""Each tool at an input and at ten times that: its processor time and its peak memory.

A row writes its files in the current folder, for a size, and gives a shell command.
"""

import contextlib
import json
import os
import re
import resource
import subprocess
import tempfile
from pathlib import Path

import h5py
import numpy as np
import zarr
from safetensors.numpy import save_file

from bench.harness import BUILD, ROUNDS, weighed
from pipelines.streams import WIDTH, frame, write
from tiny import vocabulary
from tiny.architectures.llama import Llama
from tiny.architectures.moe import Olmoe
from tiny.files import write_folder, write_gguf

RNG = np.random.default_rng(0)
TEXT = (Path(__file__).parents[2] / "LICENSE").read_text()


def shell(command):
    subprocess.run(command, shell=True, check=True, stdout=subprocess.DEVNULL)


def model(command, layers=4, tokens=64, line=None, first=None, family=Llama, **settings):
    """The folder `m`, and `ids` in lines of that length. `first` is run beforehand."""
    made = family(num_hidden_layers=layers, max_position_embeddings=1 << 20, **settings)
    write_folder(made, Path("m"))
    if "m.gguf" in command:
        write_gguf(made, Path("m.gguf"), vocabulary.settings())
    np.savetxt("ids", RNG.integers(3, WIDTH, tokens).reshape(-1, line or tokens), "%d")
    if first:
        shell(first)
    return command


def text(command, content):
    Path("text").write_text(content)
    return model(command)


def chat(messages):
    turns = [{"role": ("user", "assistant")[i % 2], "content": TEXT[:99]} for i in range(messages)]
    return text("token-encode m --chat --template chatml <text", json.dumps(turns[:-1]))


def logits(command, steps):
    row = RNG.normal(0, 2, WIDTH)
    write(Path("stream"), [frame(i, [i % WIDTH], row) for i in range(steps)])
    return model(command)


def names(count):
    write(Path("stream"), [frame(0, [5], [1.0], tensor=f"n{i % count}") for i in range(99 * count)])
    return "tensor-dump stream"


def tensors(command, count):
    save_file({f"t{i}": np.ones((8, 32), "f4") for i in range(count)}, "x.safetensors")
    return command


def chunks(form, count):
    values = RNG.normal(size=(count, 1024)).astype("f4")
    if form == "zarr":
        zarr.create_array("x", data=values, chunks=(1, 1024))
    else:
        with h5py.File("x", "w") as file:
            file.create_dataset("data", data=values, chunks=(1, 1024), compression="gzip")
    return "tensor-dump x --stats"


def routes(tokens=1000, layers=16):
    liking = np.log(RNG.dirichlet(np.ones(64), layers))
    choices = np.argsort(-liking - RNG.gumbel(size=(tokens, layers, 64)))[..., :8]
    Path("routes").write_text("\n".join(json.dumps({"layers": c}) for c in choices.tolist()))
    return f"route-sim routes --slots {24 * layers}"


def cases(count):
    case = {"element_count": 1, "mean": 0, "mean_tolerance": 1}
    contract = {"schema_version": 1, "generator": {"chunk_elems": 1}}
    Path("spec").write_text(json.dumps(contract | {"cases": {f"c{i}": case for i in range(count)}}))
    return "bench-verify --summary spec"


RUN, DUMP = "layer-run m -t 1 <ids", "layer-run m --dump a <ids"
DUMPS = f"{DUMP} && layer-run m --exact --dump b <ids"
SPOILT = f"{DUMP} && for f in a/*_k_rope.bin; do cp ${{f%_*_*_*}}_*_k.bin $f; done"
WINDOWS = "sed -i 's/^/@0 /' ids"
FRESH = "--cache $(mktemp -dp .)"
ROWS = {
    "token-encode, bytes": (10**6, lambda n: text("token-encode m <text", TEXT * (n // 1000))),
    "token-encode, one word": (10**5, lambda n: text("token-encode m <text", "ther" * (n // 4))),
    "token-encode, messages": (10**4, chat),
    "token-decode, lines": (10**5, lambda n: model("token-decode m <ids", tokens=n, line=1)),
    "token-sample, steps": (
        10**4,
        lambda n: logits("token-sample m --repeat-penalty 2 --repeat-last-n -1 <stream", n),
    ),
    "logit-score, steps": (10**4, lambda n: logits("logit-score stream", n)),
    "layer-run, windows": (100, lambda n: model(RUN, tokens=64 * n, line=64, first=WINDOWS)),
    "layer-run, layers": (30, lambda n: model(RUN, n, line=1)),
    "layer-run, experts": (64, lambda n: model(RUN, line=1, family=Olmoe, num_experts=n)),
    "--cache-states, layers": (30, lambda n: model(f"{RUN} {FRESH} --cache-states", n, line=1)),
    "--cache, prompts": (200, lambda n: model(f"{RUN} {FRESH}", 4, 32 * n, 32, WINDOWS)),
    "--backward, layers": (30, lambda n: model(f"{RUN} --backward", n)),
    "lamina perplexity, bytes": (
        10**4,
        lambda n: text("lamina perplexity m text -t 1", TEXT * (n // 1000)),
    ),
    "gguf-inspect, layers": (30, lambda n: model("gguf-inspect m.gguf --check --against m", n)),
    "tet-pack, layers": (30, lambda n: model("tet-pack m --quant q8_0 -o - -t 1", n)),
    "tet-pack, tensors": (10**4, lambda n: tensors("tet-pack x.safetensors --zstd -o -", n)),
    "tensor-dump, tensors": (10**4, lambda n: tensors("tensor-dump x.safetensors --stats", n)),
    "tensor-dump, Zarr's chunks": (1000, lambda n: chunks("zarr", n)),
    "tensor-dump, HDF5's chunks": (1000, lambda n: chunks("hdf5", n)),
    "tensor-dump, a stream's names": (400, names),
    "bisect-diff, layers": (30, lambda n: model("bisect-diff a b --threshold 9", n, first=DUMPS)),
    "bisect-diff, steps": (
        30,
        lambda n: model("bisect-diff a b --threshold 9", 4, n, 1, first=DUMPS),
    ),
    "--model, layers": (30, lambda n: model("! bisect-diff --model m a", n, first=SPOILT)),
    "--model, tokens": (100, lambda n: model("! bisect-diff --model m a", 4, n, first=SPOILT)),
    "gradcheck --model, layers": (30, lambda n: model("gradcheck --model m -t 1", n)),
    "route-sim, tokens": (1000, routes),
    "route-sim, layers and slots": (16, lambda n: routes(layers=n)),
    "bench-verify, cases": (10**4, cases),
}


def spent():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost(row, size):
    """The least seconds of any round, and MiB."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        command, seconds = weighed(["bash", "-c", row(size)]), []
        for _ in range(min(ROUNDS, 3)):
            before = spent()
            done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            assert done.returncode == 0, done
            seconds.append(spent() - before)
        return min(seconds), int(done.stderr.split()[-1]) / 1024


def main():
    os.environ["PATH"] = f"{BUILD / 'bin'}:{os.environ['PATH']}"
    print("from a size to ten times that")
    for name, (size, row) in ROWS.items():
        if re.search(os.environ.get("ONLY", ""), name):
            (short, small), (long, large) = cost(row, size), cost(row, 10 * size)
            figures = f"{short:6.2f} to {long:6.2f} s {long / short:5.1f}x"
            print(f"  {name:<30}{size:>8}{figures}{small:6.0f} to {large:4.0f} MiB", flush=True)
