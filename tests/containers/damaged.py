"""python -m containers.damaged FOLDER: files that must be refused.

Prints a line for each: its name, a tab, and the cause that the message must give.
"""

import gzip
import json
import struct
import sys
from pathlib import Path

import cbor2


def string(text):
    return struct.pack("<Q", len(text)) + text


def gguf(values=(), tensors=(), counts=None, version=3, data=bytes(128)):
    counts = counts or (len(tensors), len(values))
    header = b"GGUF" + struct.pack("<IQQ", version, *counts) + b"".join([*values, *tensors])
    return header + bytes(-len(header) % 32) + data


def u32(key, value):
    return string(key) + struct.pack("<II", 4, value)


def array(kind, count):
    return string(b"k") + struct.pack("<IIQ", 9, kind, count)


def tensor(name=b"t", shape=(4,), kind=0, offset=0):
    return string(name) + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, kind, offset)


def entry(**changes):
    return {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]} | changes


def safetensors(**header):
    return string(json.dumps(header).encode()) + bytes(16)


def sharded(shard):
    index = json.dumps({"weight_map": {"t": shard}}).encode()
    return {"config.json": b"{}", "model.safetensors.index.json": index}


def frame(shape=(1, 2), values=bytes(8), **changes):
    data = cbor2.CBORTag(40, [shape, cbor2.CBORTag(85, values)])
    fields = {"lamina": 1, "tensor": "logits", "tokens": [7], "data": data} | changes
    return cbor2.dumps(cbor2.CBORTag(55799, fields))


END = cbor2.dumps(cbor2.CBORTag(55799, {"end": True, "lamina": 1}))
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 269060552\n"

MISTAKES = [
    (b"", "is empty"),
    (POINTER, "Git LFS pointer"),
    ({"config.json": b"{}", "model.safetensors": POINTER}, "Git LFS pointer"),
    (b"\r\n<!DOCTYPE html>\n<title>404</title>", "HTML page"),
    (b"Entry not found", "server's error message"),
    (b"PK\3\4" + bytes(40), "PyTorch checkpoint"),
    (bytes(4096), "starts with zeros"),
    (gzip.compress(gguf()), "gunzip it"),
    (b'{"model_type": "llama"}', "name its folder"),
    ({"model.safetensors.index.json": "{}".encode("utf-16")}, "UTF-16"),
    ({"pytorch_model.bin": b"PK\3\4"}, "pytorch_model.bin"),
    ({"model.gguf": gguf()}, "name one of the GGUF files"),
    (sharded("model-00002-of-00002.safetensors"), "model-00002-of-00002.safetensors is missing"),
    ({"model-00001-of-00002.safetensors": safetensors()}, "index.json is missing"),
]
GGUF = [
    (gguf(version=3 << 24), "big-endian"),
    (gguf(version=1), "version 1"),
    (gguf()[:20], "half downloaded"),
    (gguf([u32(b"key", 1)])[:36], "half downloaded"),
    (gguf(tensors=[tensor()])[:50], "half downloaded"),
    (gguf(tensors=[tensor(shape=[33])]), "half downloaded"),
    (gguf(tensors=[tensor(offset=2**64 - 32)]), "cut short"),
    (gguf(counts=(2**60, 0)), "the limit is 1048576"),
    (gguf(counts=(0, 2**60)), "the limit is 65536"),
    (gguf([array(8, 2**60)]), "more than 16777216 strings"),
    (gguf([array(10, 2**61)]), "cut short"),
    (gguf([array(9, 1)]), "arrays of arrays"),
    (gguf([array(13, 1)]), "unknown value type 13"),
    (gguf([u32(b"k", 1), u32(b"k", 2)]), "the key k appears twice"),
    (gguf([u32(b"general.alignment", 0)]), "no power of two"),
    (gguf([u32(b"split.count", 2)]), "must end in -00001-of-00002.gguf"),
    (gguf([u32(b"split.count", 2**31)]), "the limit is 1000"),
    (gguf(tensors=[tensor(shape=[1] * 9)]), "9 axes"),
    (gguf(tensors=[tensor(shape=[2**32, 2**32])]), "more than 2^52 values"),
    (gguf(tensors=[tensor(shape=[0, 2**63])]), "more than 2^52 values"),
    (gguf(tensors=[tensor(kind=8)]), "no whole number of Q8_0 blocks"),
    (gguf(tensors=[tensor(b"\x1b[2J", kind=64)]), r"\x1b[2J has the unknown ggml type 64"),
    (gguf(tensors=[tensor(b"x" * 1025)]), "over 1024 bytes"),
    (gguf(tensors=[tensor(offset=4)]), "not aligned"),
    (gguf(tensors=[tensor(b"a", [16]), tensor(b"b", offset=32)]), "a and b overlap"),
    (gguf(tensors=[tensor(), tensor(offset=32)]), "two tensors are named t"),
]
SAFETENSORS = [
    (safetensors(t=entry())[:30], "half downloaded"),
    (safetensors(t=entry())[:-9], "half downloaded"),
    (safetensors(t=entry(dtype="Q8_0")), "unsupported dtype Q8_0"),
    (safetensors(t=entry(shape=[-2])), "its shape"),
    (safetensors(t=entry(shape=[1] * 9)), "up to 8 sizes"),
    (safetensors(t=entry(shape=[3])), "its shape takes 12 bytes"),
    (safetensors(t=entry(data_offsets=[8, 0])), "data_offsets"),
    (safetensors(a=entry(), b=entry(data_offsets=[4, 12])), "a and b overlap"),
    (string(b'{"t":' + b"[" * 100000), "nests more than 1000"),
    (string(b'{"t":[' + b"{}," * 2**20), "more than 2097152 values"),
    (sharded("../outside.safetensors"), "no file of this folder"),
    (sharded(".."), "not a regular file"),
]
STREAMS = [
    (frame(), "cut after 1 frame"),
    (frame(more=True) + END, "in the middle of a step"),
    (frame(lamina=2) + END, "needs a newer Lamina"),
    (frame(tokens=[2**31]) + END, "wrong type or range at tokens"),
    (frame(tokens=[]) + END, "lacks its tensor, tokens or data"),
    (frame(values=bytes(7)) + END, "has 7 bytes for 1 rows of 2 floats"),
    (frame(shape=(2, 1)) + END, "more rows or drafts than tokens"),
    (frame(tensor="x" * 64) + END, "over 63 bytes"),
    (b"\xd9\xd9\xf7\xbf", "definite length"),
    (b"\xd9\xd9\xf7\x5b\x7f" + b"\xff" * 7, "more than 4 GiB"),
    (b"\xd9\xd9\xf7\x9b" + b"\xff" * 8, "2^24 items"),
]


def write(path, content):
    if isinstance(content, bytes):
        path.write_bytes(content)
        return
    path.mkdir()
    for name, data in content.items():
        write(path / name, data)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    write(folder / "outside.safetensors", safetensors(t=entry()))
    groups = {"mistake": MISTAKES, "gguf": GGUF, "safetensors": SAFETENSORS, "stream": STREAMS}
    for group, cases in groups.items():
        for i, (content, cause) in enumerate(cases):
            write(folder / f"{group}-{i}", content)
            print(f"{group}-{i}\t{cause}")
