"""Small files that decode to very much. Each case writes its file in the current folder, and gives
the cause that the refusal must name, and a shell command."""

import gzip
import json
import struct
import zlib
from pathlib import Path

import h5py
import numcodecs
import numpy as np

MIB, GIB = 1 << 20, 1 << 30
LONGER = "longer than its shape allows"
INFLATES = "MiB plus 100 times their size"


def zstd(size, window_log=20):
    """A frame that does not say how long it is, of blocks that each repeat a byte 2^17 times."""
    block = (2**17 << 3) | (1 << 1)
    return (
        b"\x28\xb5\x2f\xfd\0"
        + bytes([window_log - 10 << 3])
        + (block.to_bytes(3, "little") + b"x") * (size // 2**17 - 1)
        + (block | 1).to_bytes(3, "little")
        + b"x"
    )


def deflate(size):
    return gzip.compress(bytes(MIB)) * (size // MIB)


def blosc(size, block):
    """The header and the table of blocks, with nothing behind them."""
    table = bytes(4 * -(-size // block))
    return struct.pack("<4B3I", 2, 1, 0, 1, size, block, 16 + len(table)) + table


def zarr(size, chunk, *codecs):
    Path("z").mkdir()
    array = {"zarr_format": 2, "shape": [size], "chunks": [size], "dtype": "u1"}
    Path("z/.zarray").write_text(json.dumps(array | {"filters": [{"id": c} for c in codecs]}))
    Path("z/0").write_bytes(chunk)
    return "tensor-dump z --stats"


def hdf5(size, chunk, **filters):
    with h5py.File("x.h5", "w") as file:
        dataset = file.create_dataset("data", (size,), "u1", chunks=(size,), **filters)
        dataset.id.write_direct_chunk((0,), chunk)
    return "tensor-dump x.h5 --stats"


def tet(size, chunk):
    record = struct.pack("<4I8s2Q", 4, 1, 1, 0, b"data", size // 4, size // 4)
    index, index_size = 32 + 8 + len(record), 32 + 104
    Path("x.tet").write_bytes(
        struct.pack("<4s3I3Q", b"TETR", 1, 1, 0, index, index_size, len(record))
        + record
        + struct.pack("<4sI3Q", b"TIDX", 1, 1, 0, 0)
        + struct.pack("<12Q2I", *[0] * 9, index + index_size, size, len(chunk), 1, 0)
        + chunk
    )
    return "tensor-dump x.tet --stats"


def gzipped_bst1(size, records=1, padding=0):
    header = gzip.compress(b"BST1\1" + struct.pack("<QB", size // 4, 0))
    Path("x.gz").write_bytes((header + deflate(size)) * records + bytes(padding))
    return "tensor-dump x.gz --stats"


def blosc_spoilt_at_its_end():
    chunk = numcodecs.Blosc("lz4").encode(np.zeros(GIB // 4, "f4"))
    return LONGER, zarr(GIB, chunk[:-99] + bytes(99), "blosc")


def scale_offset_for_more_values():
    command = hdf5(7777, bytes(32), scaleoffset=0)
    path, settings = Path("x.h5"), [struct.pack("<4I", 2, 0, n, 0) for n in (7777, 2**32 - 1)]
    path.write_bytes(path.read_bytes().replace(*settings))
    return "is for other chunks", command


CASES = {
    "zstd, longer than a chunk of 2 GiB": lambda: (LONGER, zarr(2 * GIB, zstd(8 * GIB), "zstd")),
    "zstd, padded": lambda: (LONGER, zarr(2 * GIB, zstd(8 * GIB) + bytes(65 * MIB), "zstd")),
    "zstd, shorter": lambda: ("where its shape takes", zarr(2 * GIB, zstd(2047 * MIB), "zstd")),
    "zstd, shuffled": lambda: (LONGER, zarr(2 * GIB, zstd(2049 * MIB), "shuffle", "zstd")),
    "zstd within zstd": lambda: (LONGER, zarr(2 * GIB, zstd(GIB), "zstd", "zstd")),
    "zstd, the widest window": lambda: (LONGER, zarr(2 * GIB, zstd(8 * GIB, 27), "zstd")),
    "zstd, a wider one": lambda: ("128 MiB to work in", zarr(2 * GIB, zstd(8 * GIB, 31), "zstd")),
    "zstd in a .tet": lambda: (LONGER, tet(2 * GIB, zstd(8 * GIB))),
    "a chunk of 8 GiB": lambda: ("limit of 2 GiB", tet(8 * GIB, zstd(8 * GIB))),
    "deflate, 2 GiB": lambda: (INFLATES, zarr(2 * GIB, deflate(3 * GIB), "gzip")),
    "deflate, just within": lambda: (LONGER, zarr(280 * MIB, deflate(281 * MIB), "gzip")),
    "deflate in HDF5": lambda: (INFLATES, hdf5(GIB, zlib.compress(bytes(MIB)), compression=1)),
    "Blosc, shorter": lambda: (
        "where its shape takes",
        zarr(GIB, numcodecs.Blosc("lz4").encode(bytes(300 * MIB)), "blosc"),
    ),
    "Blosc, spoilt at its end": blosc_spoilt_at_its_end,
    "Blosc around deflate": lambda: (
        INFLATES,
        zarr(GIB, numcodecs.Blosc("zlib").encode(bytes(MIB)), "blosc"),
    ),
    "Blosc, in huge blocks": lambda: ("to work in", zarr(GIB, blosc(GIB, GIB // 2), "blosc")),
    "LZF": lambda: (LONGER, hdf5(GIB, b"\0x" + b"\xe0\xff\0" * 2**22, compression="lzf")),
    "szip": lambda: (LONGER, hdf5(4096, b"\xff" * 64, compression="szip")),
    "scale-offset": lambda: ("may do only up to 128 MiB", hdf5(GIB, bytes(32), scaleoffset=0)),
    "scale-offset for more values": scale_offset_for_more_values,
    "gzipped BST1": lambda: (INFLATES, gzipped_bst1(4 * GIB)),
    "gzipped BST1, in many records": lambda: (INFLATES, gzipped_bst1(MIB, 4096)),
    "gzipped BST1, padded": lambda: (INFLATES, gzipped_bst1(GIB, padding=16 * MIB)),
}
