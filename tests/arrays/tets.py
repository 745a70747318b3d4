""".tet files, beside tetration's own implementation."""

import json
import os
import struct
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import tet
from safetensors.numpy import save_file

from arrays.check import TYPES, holds, load, main, random, refused, run, same, unreadable

THEIRS = [dtype for dtype in TYPES if dtype not in ("i1", "?")]


def verified(path):
    """Opens a file that passes both verifiers."""
    step = {"op": "verify", "path": path, "deep": True}
    Path("job.json").write_text(json.dumps({"schema_version": 1, "steps": [step]}))
    assert tet.run_job("job.json")["steps"][0]["data"]["ok"], path
    run("tet-pack", "--verify", path)
    return tet.open(path)


def read_theirs():
    arrays = {dtype: random(dtype, 5, 7, 3) for dtype in THEIRS}
    writer = tet.TetWriter.create("theirs.tet")
    for name, array in arrays.items():
        writer.write_dataset(name, array, chunk_shape=[2, 3, 2], attrs={"units": "K"})
    writer.commit()
    whole = Path("theirs.tet").read_bytes()
    assert whole[-8:] == b"\2\0\0\0THST"
    holds("theirs.tet", arrays)
    assert b"no digests" in run("tet-pack", "--verify", "theirs.tet")

    Path("one.tet").write_bytes(whole[:-8] + b"\1\0\0\0THST")
    verified("one.tet")
    holds("one.tet", arrays)

    Path("x.tet.d/generations/00000003").mkdir(parents=True)
    Path("x.tet.d/generations/00000003/packed.tet").write_bytes(whole)
    Path("x.tet.d/CURRENT").write_text("3\n")
    same(load("x.tet.d", "u8"), arrays["u8"], "package")


def write_ours():
    arrays = {dtype: random(dtype, 5, 7, 3) for dtype in TYPES}
    arrays |= {"bf16": random("f4", 9).astype(ml_dtypes.bfloat16), "scalar": random("f8")}
    arrays |= {"a name/with spaces": random("u1", 1, 2, 1, 2, 1, 2, 1, 3)}
    save_file(arrays, "in.safetensors")
    for name, wide in {"i1": "i2", "?": "u1", "bf16": "f4"}.items():
        arrays[name] = arrays[name].astype(wide)
    arrays["scalar"] = arrays["scalar"].reshape(1)
    for options in ([], ["--zstd"], ["--chunk", "2,3,2"], ["--chunk", "4x1", "--zstd"]):
        run("tet-pack", "in.safetensors", "-o", "ours.tet", *options)
        file = verified("ours.tet")
        assert sorted(file.datasets()) == sorted(arrays)
        for name, want in arrays.items():
            same(np.asarray(file.read_numpy(name)), want, (options, name))
        holds("ours.tet", arrays)
    assert list(file["f4"].chunk_shape) == [4, 1, 3]


def write_several_batches():
    array = np.arange(4_500_000, dtype="i4").reshape(1500, 3000)
    np.save("large.npy", array)
    for options in ([], ["--zstd"], ["--chunk", "7,1001"]):
        run("tet-pack", "large.npy", "-o", "large.tet", *options)
        same(np.asarray(verified("large.tet").read_numpy("large")), array, options)
        same(load("large.tet"), array, options)


def write_dump():
    model = Path(os.environ["TINY"], "llama.gguf")
    run("layer-run", model, "--dump", "dump.tet", "--dump-only", "[tl]o*s", input=b"5 6\n7\n")
    file = verified("dump.tet")
    assert list(file.read_numpy("step0002_layer000_00_tokens")) == [7]
    holds("dump.tet", {name: file.read_numpy(name) for name in file.datasets()})


def flip_bits():
    save_file({"a": random("u1", 3), "b": random("f4", 2, 3)}, "in.safetensors")
    run("tet-pack", "in.safetensors", "-o", "good.tet")
    good, file = Path("good.tet").read_bytes(), tet.open("good.tet")
    rows = file.summary()["chunks"]
    owners = {row["payload_offset"] + 1: file.datasets()[row["dataset_id"]] for row in rows}
    assert len(owners) == 2
    for at in [*range(0, good.index(b'{"history'), 3), *owners]:
        Path("bad.tet").write_bytes(good[:at] + bytes([good[at] ^ 1 << at % 8]) + good[at + 1 :])
        done = subprocess.run(["tet-pack", "--verify", "bad.tet"], capture_output=True, text=True)
        assert done.returncode == 1, at
        assert at not in owners or f"dataset {owners[at]}: damaged" in done.stderr, done.stderr


def damage():
    """Offsets are those of the example in formats/tet.h."""
    np.save("temperature.npy", random("f4", 2, 3))
    run("tet-pack", "temperature.npy", "-o", "good.tet", "--chunk", "2,2")
    ours = Path("good.tet").read_bytes()
    good = ours[:12] + bytes(4) + ours[16:368]

    def write(at, layout, *values, base=good):
        data = bytearray(base)
        struct.pack_into("<" + layout, data, at, *values)
        Path("bad.tet").write_bytes(data)

    for cause, *change in [
        ("layout version 2", 4, "I", 2),
        ("more than 1048576 datasets", 8, "I", 2**32 - 1),
        ("footer is missing", 12, "I", 1),
        ("misplaces the index", 16, "Q", 96),
        ("cut short in its header", 32, "Q", 2**63),
        ("longer than 1024 bytes", 40, "I", 2**31),
        ("unknown type 11", 44, "I", 11),
        ("rank 9", 48, "I", 9),
        ("shape is too large", 72, "QQ", 2**40, 2**40),
        ("lacks chunks", 72, "Q", 2**40),
        ("extent of zero", 88, "Q", 0),
        ("cut short in its header", 112, "Q", 2**62),
        ("names no dataset", 136, "Q", 1),
        ("off its grid", 256, "Q", 2),
        ("listed twice", 256, "Q", 0),
        ("within the header", 208, "Q", 8),
        ("half downloaded", 208, "Q", 2**64 - 4),
        ("the 16 bytes of its shape", 216, "Q", 2**40),
        ("unknown codec 2", 232, "I", 2),
        ("zstd data is damaged", 232, "I", 1),
    ]:
        write(*change)
        unreadable(cause, "bad.tet")
        refused(cause, "tet-pack", "--verify", "bad.tet", status=1)

    for cause, *change in [("overlaps", 312, "Q", 352), ("not UTF-8", 56, "B", 255)]:
        write(*change)
        refused(cause, "tet-pack", "--verify", "bad.tet", status=1)
    for cause, footer in [
        ("attrs", {"metadata": {"datasets": {"temperature": {"attrs": {"n": 1}}}}}),
        ("256", {"metadata": {"datasets": {str(n): {} for n in range(257)}}}),
        ("history", {"history": [{"op": "write"}]}),
        ("spill", {"metadata_ref": {"offset": 1, "len": 2}}),
    ]:
        text = json.dumps(footer).encode()
        write(12, "I", 1, base=good + text + struct.pack("<QI", len(text), 1) + b"THST")
        refused(cause, "tet-pack", "--verify", "bad.tet", status=1)


main(globals())
