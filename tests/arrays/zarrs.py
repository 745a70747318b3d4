"""Zarr stores that zarr-python wrote."""

import json
import os
import resource
import shutil
import warnings
import zlib
from pathlib import Path

import numcodecs
import numpy as np
import zarr
from zarr import codecs

from arrays.check import TYPES, holds, load, main, random, same, unreadable

warnings.simplefilter("ignore")

V2 = {
    "raw": {"compressors": None},
    "zlib": {"compressors": numcodecs.Zlib(), "filters": numcodecs.Shuffle(4)},
    "gzip": {"compressors": numcodecs.GZip(), "order": "F"},
    "zstd": {"compressors": numcodecs.Zstd(), "dtype": ">i2", "fill_value": -7},
    "blosc": {"compressors": numcodecs.Blosc("lz4"), "fill_value": None},
    "nested": {"chunk_key_encoding": {"name": "v2", "separator": "/"}, "fill_value": -np.inf},
}
V3 = {dtype.replace("?", "bool"): {"dtype": dtype, "fill_value": 1} for dtype in TYPES} | {
    "raw": {"compressors": None, "fill_value": np.nan},
    "gzip": {"compressors": [codecs.GzipCodec(), codecs.Crc32cCodec()]},
    "twice": {"compressors": [codecs.Crc32cCodec(), codecs.GzipCodec(), codecs.ZstdCodec()]},
    "blosc": {"compressors": codecs.BloscCodec(cname="zstd", shuffle="bitshuffle")},
    "big": {"serializer": codecs.BytesCodec(endian="big"), "fill_value": 2.5},
    "transposed": {"filters": codecs.TransposeCodec(order=(1, 2, 0))},
    "dotted": {"chunk_key_encoding": {"name": "default", "separator": "."}},
    "largest": {"dtype": "u8", "fill_value": 2**64 - 1},
    "sharded": {"shards": (6, 4, 10), "fill_value": 3},
    "index first": {"shards": {"shape": (6, 4, 10), "index_location": "start"}},
}


def read():
    for version, cases in {2: V2, 3: V3}.items():
        root = zarr.open_group(f"v{version}", mode="w", zarr_format=version)
        root.attrs["not json"] = np.nan
        group, arrays = root.create_group("a group"), {}
        for name, options in cases.items():
            options = {"dtype": "f4"} | options
            array = group.create_array(name, shape=(7, 6, 9), chunks=(3, 4, 5), **options)
            array[3:, :, 1:] = random(options["dtype"], 4, 6, 8)  # the first chunks are missing
            arrays[f"a group/{name}"] = array[...]
        root.create_array("scalar", shape=(), dtype="f8")[...] = 1.5
        root.create_array("empty", shape=(0, 2), dtype="u1")
        root.create_array("words", shape=2, dtype=str)
        holds(f"v{version}", arrays | {"scalar": 1.5, "empty": np.zeros((0, 2), "u1")})
        want = arrays["a group/raw"]
        holds(f"v{version}/a group/raw/", {"raw": want})
        same(load(f"v{version}", "a group/raw", "-s", "::-2,3:,4"), want[::-2, 3:, 4], version)


def tall():
    """A walk comes back to these files for every row. It may not take them up afresh each time."""
    values = random("u1", 2**20 + 1, 2)
    zarr.create_array("tall", data=values, chunks=(len(values), 1), compressors=None)
    zarr.create_array("tall shards", shape=(20000, 2), dtype="u1", chunks=(1, 1), shards=(20000, 1))
    index = np.full((20000, 2), -1, "<i8").tobytes()
    for column in "01":
        Path("tall shards/c/0").mkdir(parents=True, exist_ok=True)
        Path("tall shards/c/0", column).write_bytes(numcodecs.CRC32C(location="end").encode(index))
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_CPU, (20, 20))}
    same(load("tall", "-s", "::-1", **limit), values[::-1], "tall")
    same(load("tall shards", **limit), np.zeros((20000, 2), "u1"), "tall shards")


def even():
    """A large chunk that has shrunk as much as a bomb is counted first, and then read."""
    values = np.zeros(129 << 18, "f4")
    values[-1] = 5
    for codec in (numcodecs.Zstd(), numcodecs.Zlib(), numcodecs.Blosc("lz4")):
        shape = [values.size]
        path = store(codec.encode(values), shape=shape, chunks=shape, compressor=codec.get_config())
        same(load(path, "-s", "-2:"), values[-2:], codec)


def store(chunk=None, **changes):
    shutil.rmtree("bad", ignore_errors=True)
    os.mkdir("bad")
    sound = {"zarr_format": 2, "shape": [4], "chunks": [4], "dtype": "<f4"}
    Path("bad/.zarray").write_text(json.dumps(sound | changes))
    if chunk is not None:
        Path("bad/0").write_bytes(chunk)
    return "bad"


def bare_fill():
    """Python's json writes these without the quotes that Zarr asks for."""
    for fill in (np.nan, -np.inf):
        same(load(store(fill_value=fill)), np.full(4, fill, "f4"), fill)


def damage():
    bomb = bytes(1 << 24)
    for name, codec in {
        "zlib": zlib.compress,
        "zstd": numcodecs.Zstd().encode,
        "blosc": numcodecs.Blosc().encode,
    }.items():
        unreadable("longer than its shape allows", store(codec(bomb), compressor={"id": name}))
        unreadable("is damaged", store(codec(bomb[:16])[:-1], compressor={"id": name}))
    unreadable("limit of 2 GiB", store(b"x", chunks=[2**60], compressor={"id": "zlib"}))
    unreadable("has 15 bytes", store(bytes(15)))
    unreadable('lacks the codec "pickle"', store(bytes(16), compressor={"id": "pickle"}))
    unreadable("separator", store(dimension_separator="/../"))
    unreadable('order is neither "C" nor "F"', store(order="f"))
    unreadable("rank 9", store(shape=[1] * 9))
    unreadable("2^52", store(shape=[2**62]))
    unreadable("chunks is not", store(chunks=[0]))
    unreadable("zarr_format", store(zarr_format=4))
    os.mkfifo(store() + "/0")
    unreadable("not a regular file", "bad")
    os.symlink("nowhere", store() + "/0")
    unreadable("No such file", "bad")

    zarr.create_array("shards", data=random("f4", 8), chunks=(2,), shards=(8,))
    shard = Path("shards/c/0")
    shard.write_bytes(shard.read_bytes()[:-1])
    unreadable("checksum", "shards")

    for depth in range(66):
        folder = Path("deep", *"x" * depth)
        folder.mkdir()
        (folder / ".zgroup").write_text("{}")
    unreadable("nest more than 64", "deep")


main(globals())
