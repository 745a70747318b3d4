"""Runs layer-run on the tiny models, and reads its stream with cbor2."""

import io
import itertools
import os
import subprocess
from pathlib import Path

import cbor2
import numpy as np

TINY = Path(os.environ.get("TINY", ""))


def index():
    """Every form of every tiny model: its path, and the name of its reference."""
    lines = (TINY / "index").read_text().splitlines()
    return {TINY / path: name for path, name in map(str.split, lines)}


def ids_for(name):
    ids = (TINY / "ids").read_text().split()
    return ids[: len(np.load(TINY / f"{name}.npy", mmap_mode="r"))]


def text(ids):
    return " ".join(map(str, ids))


def stream(model, lines, *options, cuts=(), program=("layer-run",), env=None):
    """The last stage's output, with a new stage at each layer in `cuts`."""
    data = "".join(f"{line}\n" for line in lines).encode()
    for first, end in itertools.pairwise(["", *cuts, ""]):
        command = [*program, model, "--layers", f"{first}:{end}", *options]
        data = subprocess.check_output(command, input=data, env=os.environ | (env or {}))
    return data


def rows(data):
    """Each row of logits in a stream, with its position."""
    source = io.BytesIO(data)
    while "end" not in (frame := cbor2.load(source)):
        shape, values = frame["data"].value
        assert frame["tensor"] == "logits"
        first = frame.get("position", 0) + len(frame["tokens"]) - shape[0]
        yield from enumerate(np.frombuffer(values.value, "<f4").reshape(shape), first)


def logits(model, ids, *options, **how):
    """Of every position of one line."""
    data = stream(model, [text(ids)], "--logits", "all", *options, **how)
    return np.array([row for _, row in rows(data)])
