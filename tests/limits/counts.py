"""Input just past a limit, with the excess at its very end; and pipes that never end. The cases are
as in bombs.py, and $MODEL is a tiny model's folder."""

import json
import os
import shutil
import struct
from pathlib import Path

import cbor2
import h5py


def written(name, data, command):
    Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return command


def in_model(name, text, command):
    shutil.copytree(os.environ["MODEL"], "m")
    return written(f"m/{name}", text, command)


def config(**changes):
    sound = json.loads(Path(os.environ["MODEL"], "config.json").read_text())
    return in_model("config.json", json.dumps(sound | changes), "echo 1 | layer-run m")


def tokenizer(key, items):
    sound = json.loads(Path(os.environ["MODEL"], "tokenizer.json").read_text())
    sound["model"][key] = "@@"
    return in_model("tokenizer.json", json.dumps(sound).replace('"@@"', items), "token-encode m a")


def safetensors(header):
    return written("x", struct.pack("<Q", len(header)) + header.encode(), "tensor-dump x")


def gguf(tensors=0, keys=0, body=b""):
    return written("x", struct.pack("<4sI2Q", b"GGUF", 3, tensors, keys) + body, "gguf-inspect x")


def strings(key, count):
    return struct.pack("<Q", len(key)) + key + struct.pack("<2IQ", 9, 8, count) + bytes(8 * count)


def stream(names):
    data = cbor2.CBORTag(40, [[1, 1], cbor2.CBORTag(85, bytes(4))])
    frames = [{"lamina": 1, "tensor": f"{i}", "tokens": [0], "data": data} for i in range(names)]
    return b"".join(cbor2.dumps(cbor2.CBORTag(55799, frame)) for frame in frames)


def all_fill(shape, chunks, command):
    Path("z").mkdir()
    array = {"zarr_format": 2, "shape": shape, "chunks": chunks, "dtype": "<f4"}
    return "nearly all fill", written("z/.zarray", json.dumps(array), command)


def dumped_tokens(command):
    all_fill([2**30], [2**20], command)
    Path("d").mkdir()
    Path("z").rename("d/step0000_layer000_tokens")
    return written("d/.zgroup", "{}", command)


def unwritten_hdf5():
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("data", (2**20, 2**20), "f4")
    return "nearly all fill", "tensor-dump x.h5 --to npy"


ENDLESS_IDS = "yes 1 | tr '\\n' ' '"
CASES = {
    "JSON's size": lambda: ("64 MiB", safetensors("{" + " " * 2**26 + "}")),
    "JSON's values": lambda: ("values of JSON", safetensors('{"a":[' + "{}," * 2**20 + "0]}")),
    "JSON's depth": lambda: ("nests", safetensors('{"a":[' + "{}," * 10**6 + "[" * 1000)),
    "GGUF's tensors": lambda: ("the limit is 1048576", gguf(tensors=2**63)),
    "GGUF's keys": lambda: ("limit", gguf(keys=2**63)),
    "GGUF's strings": lambda: (
        "strings",
        gguf(keys=2, body=strings(b"a", 2**24) + strings(b"b", 1)),
    ),
    "BST1's records": lambda: (
        "more than 1048576",
        written("x", b"BST1\0\0abcd" * (2**20 + 1), "tensor-dump x"),
    ),
    "a frame's items": lambda: (
        "2^24 items",
        written("x", b"\xd9\xd9\xf7" + b"\x81" * 2**24, "logit-score x"),
    ),
    "a stream's names": lambda: ("4096 names", written("x", stream(4097), "tensor-dump x")),
    "values of fill": lambda: all_fill([10**6] * 2, [1000] * 2, "tensor-dump z --stats"),
    "chunks of fill": lambda: all_fill([10**8], [1], "bench-verify --fingerprint z"),
    "fill to pack": lambda: all_fill([2**37], [2**20], "tet-pack z -o x.tet"),
    "fill to compare": lambda: all_fill([2**40], [2**20], "cp -r z y && bisect-diff y z"),
    "tokens to replay": lambda: ("replayed", dumped_tokens('bisect-diff --model "$MODEL" d')),
    "tokens to run": lambda: ("16777216 ids", dumped_tokens('layer-run "$MODEL" --from d')),
    "an unwritten dataset": unwritten_hdf5,
    "layers": lambda: ("num_hidden_layers", config(num_hidden_layers=10**9)),
    "a width": lambda: ("hidden_size", config(hidden_size=2**40)),
    "tokens": lambda: (
        "more than 2097152 tokens",
        tokenizer("vocab", "{" + ",".join(f'"{i:x}":{i}' for i in range(2**21 + 1)) + "}"),
    ),
    "merges": lambda: ("merges", tokenizer("merges", "[" + '"e r",' * 2**22 + '"e r"]')),
    "a pipe of no format": lambda: ("holds no model", "yes | tensor-dump -"),
    "a pipe to verify": lambda: ("starts with zeros", "tet-pack --verify /dev/zero >&2; exit 2"),
    "a piped contract": lambda: ("64 MiB", "yes | bench-verify --summary -"),
    "a piped trace": lambda: ("line 1", "yes | route-sim -"),
    "a piped map": lambda: ("65536 bytes", 'yes a b | bisect-diff --map - "$MODEL" "$MODEL"'),
    "piped text": lambda: ("128 MiB", 'yes | token-encode "$MODEL"'),
    "piped text and a prompt": lambda: ("128 MiB", 'yes | lamina generate "$MODEL" a'),
    "piped text to score": lambda: ("128 MiB", 'yes | lamina perplexity "$MODEL" -'),
    "a line of ids": lambda: ("16777216 ids", f'{ENDLESS_IDS} | layer-run "$MODEL"'),
    "lines of ids": lambda: ("16777216 ids", 'yes 1 2 3 | gradcheck --model "$MODEL" --tokens -'),
}
