"""npy and BST1, and what tensor-dump makes of values, beside NumPy."""

import gzip
import io
import os
import struct
import zlib
from pathlib import Path

import ml_dtypes
import numpy as np

from arrays.check import (
    RNG,
    TYPES,
    bst1,
    holds,
    load,
    main,
    random,
    refused,
    report,
    run,
    same,
    unreadable,
)


def read_npy():
    for dtype in TYPES:
        for order, endian in ("C<", "F<", "C>", "F>"):
            array = np.array(random(endian + dtype, 3, 4, 5), order=order)
            np.save("x.npy", array)
            same(load("x.npy"), array, (dtype, order, endian))
    np.save("x.npy", np.array(["text"]))
    unreadable("not plain real numbers", "x.npy")
    np.save("x.npy", np.zeros(9))
    os.truncate("x.npy", 150)
    unreadable("cut short", "x.npy")


def read_bst1():
    arrays = [random(dtype, 2, 3) for dtype in ("f4", "f2", "u4", "i8")] + [
        random("f4", 70_000),
        random("f4"),
    ]
    records = b"".join(map(bst1, arrays))
    for data in (records, gzip.compress(records)):
        Path("all").write_bytes(data)
        holds("all", {str(i): array for i, array in enumerate(arrays)})
        assert run("tensor-dump", "-", "--to", "bst1", input=data) == records
    os.mkdir("folder")
    half = random("f4", 4).astype(ml_dtypes.bfloat16)
    Path("folder/a.bin").write_bytes(bst1(half))
    Path("folder/b.bin.gz").write_bytes(gzip.compress(bst1(arrays[0])))
    Path("folder/notes.txt").write_text("no tensor")
    holds("folder", {"a": half.astype("f4"), "b": arrays[0]})
    for cause, data in [
        ("cut short", records[:-1]),
        (
            "is cut short, or must be gunzipped",
            gzip.compress(b"BST1\1" + struct.pack("<QB", 2**40, 0)),
        ),
        ("more than 1048576", gzip.compress(bst1(arrays[-1]) * (2**20 + 1), 1)),
        ("rank 200", b"BST1\xc8"),
        ("too large", b"BST1\2" + struct.pack("<QQB", 2**40, 2**40, 0)),
        ("not a BST1 record", gzip.compress(records + bytes(1 << 24))),
    ]:
        Path("bad").write_bytes(data)
        unreadable(cause, "bad")


def write_bst1():
    for dtype, wide in {"i1": "i8", "u2": "i8", "i4": "i8", "f8": "f4"}.items():
        array = random(dtype, 9)
        np.save("x.npy", array)
        assert run("tensor-dump", "x.npy", "--to", "bst1") == bst1(array.astype(wide))
    np.save("x.npy", np.array([2**63], "u8"))
    refused("2^63", "tensor-dump", "x.npy", "--to", "bst1")


def slices():
    array = random("i2", 5, 6, 70)
    np.save("x.npy", array)
    run("tet-pack", "x.npy", "-o", "x.tet", "--chunk", "2,4,9", "--zstd")

    def subscript():
        start, stop, step = (RNG.choice(["", "1", "-2", "4", "-40", "90"]) for _ in range(3))
        return RNG.choice([f"{start}:{stop}:{step}", f"{start}:{stop}", "3", "-1"])

    texts = [", ".join(subscript() for _ in range(RNG.integers(1, 4))) for _ in range(40)]
    for text in [*texts, "...,3", "1,...,::-33", "...", "1,2,3"]:
        for path in ("x.npy", "x.tet"):
            same(load(path, "--slice", text), eval(f"a[{text}]", {"a": array}), text)
    for cause, text in {
        "outside": "5",
        "zero": "::0",
        "too many": "0,0,0,0",
        "expected": "a",
    }.items():
        refused(cause, "tensor-dump", "x.npy", "--slice", text)


def printing():
    powers = np.ldexp(np.float32(1), np.arange(-149, 128))
    edges = [powers, np.nextafter(powers, 0), np.nextafter(powers, np.inf), [0, -0.0, -np.inf]]
    singles = [*edges, [np.finfo("f4").max], random("u4", 50_000).view("f4"), random("f4", 9999)]
    floats = [np.concatenate([np.asarray(part, "f4") for part in singles])]
    floats += [np.arange(65536, dtype="u2").view("f2"), random("u8", 2000).view("f8")]
    for array in floats + [random(dtype, 300) for dtype in TYPES[3:-1]]:
        np.save("x.npy", array)
        number = float if array.dtype.kind == "f" else int
        got = np.array(
            [number(word) for word in run("tensor-dump", "x.npy", "x").split()], array.dtype
        )
        assert got[got == got].tobytes() == array[array == array].tobytes(), array.dtype

    np.save(
        "x.npy", np.array([[[0.1, 1e-7], [2, np.nan]], [[-0.00025, 1e20], [np.inf, 1.5]]], "f4")
    )
    assert run("tensor-dump", "x.npy", "x") == b"0.1 1e-07\n2 nan\n\n-0.00025 1e+20\ninf 1.5\n"
    assert (
        run("tensor-dump", "x.npy", "--to", "csv") == b"0.1,1e-07\n2,nan\n-0.00025,1e+20\ninf,1.5\n"
    )
    want = [[[0.1, 1e-7], [2, "NaN"]], [[-0.00025, 1e20], ["Infinity", 1.5]]]
    assert report("x.npy", "x")[0]["values"] == want


def statistics():
    spoiled = random("f4", 300, 401).copy()
    spoiled[0, :3] = np.nan, np.inf, -np.inf
    for array in (
        spoiled,
        1e9 + random("f8", 9000),
        1e300 * random("f8", 99),
        random("i4", 99),
        random("f2", 99),
    ):
        np.save("x.npy", array)
        (got,) = report("x.npy", "--stats")
        x = array[np.isfinite(array)].astype(np.longdouble)
        want = {"min": x.min(), "max": x.max(), "mean": x.mean(), "std": x.std()}
        want |= {"l2": np.sqrt(x @ x), "nan": np.isnan(array).sum(), "inf": np.isinf(array).sum()}
        for key, value in (want | {"count": array.size}).items():
            np.testing.assert_allclose(got[key], float(value), rtol=1e-11, err_msg=key)
        assert got["histogram"] == list(np.histogram(x, 20)[0])
    np.save("x.npy", np.full(3, np.nan))
    assert report("x.npy", "--stats")[0]["mean"] is None


def pixels(png):
    """Undoes PNG's filters, for 8-bit RGB."""
    stream, data = io.BytesIO(png[8:]), b""
    while header := stream.read(8):
        body = stream.read(int.from_bytes(header[:4]) + 4)[:-4]
        data += body if header[4:] == b"IDAT" else b""
    width, height = struct.unpack(">II", png[16:24])
    rows = np.frombuffer(zlib.decompress(data), "u1").reshape(height, -1)
    out = np.zeros((height + 1, width + 1, 3), int)
    for diagonal in range(width + height - 1):  # a pixel depends on those above and to its left
        y = np.arange(max(0, diagonal - width + 1), min(height, diagonal + 1))
        x = diagonal - y
        near = np.stack([out[y + 1, x], out[y, x + 1], out[y, x]])
        paeth = np.choose(abs(near[0] + near[1] - near[2] - near).argmin(0), near)
        guess = np.choose(rows[y, :1], [0, near[0], near[1], (near[0] + near[1]) // 2, paeth])
        out[y + 1, x + 1] = (rows[:, 1:].reshape(height, width, 3)[y, x] + guess) % 256
    return out[1:, 1:]


def heat_map():
    array = np.zeros((3, 4096), "f4")
    array[0, 4], array[1, 2001], array[2, 4095] = 5, -5, np.nan
    np.save("x.npy", array)
    run("tensor-dump", "x.npy", "-o", "x.png")
    image = pixels(Path("x.png").read_bytes())
    red, blue, green = (
        np.argwhere((image == colour).all(2))
        for colour in ([107, 10, 30], [10, 47, 107], [0, 224, 0])
    )
    corner = red[0] - (0, 1)  # four columns share a pixel, and a row is 64 high
    assert tuple(blue[0] - corner) == (64, 500) and tuple(green[0] - corner) == (128, 1023)
    assert min(red[:, 1].max(), blue[:, 1].max()) > corner[1] + 1024, "the scale has both ends"


main(globals())
