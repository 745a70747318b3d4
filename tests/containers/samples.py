"""python -m containers.samples FOLDER: sound GGUF and safetensors files, and what they hold.

NAME.gguf and NAME.safetensors are written by their own packages; NAME.npz has their values.
"""

import sys
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

from tiny import blocks

Type = gguf.GGUFValueType
NUMBERS = {
    "u8": (Type.UINT8, 255),
    "i8": (Type.INT8, -128),
    "u16": (Type.UINT16, 65535),
    "i16": (Type.INT16, -32768),
    "u32": (Type.UINT32, 2**32 - 1),
    "i32": (Type.INT32, -(2**31)),
    "u64": (Type.UINT64, 2**64 - 1),
    "i64": (Type.INT64, -(2**63)),
    "f32": (Type.FLOAT32, 1e-5),
    "f64": (Type.FLOAT64, 0.1),
    "bool": (Type.BOOL, True),
}


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def block_types(out, rng):
    """Every byte is random, scales too: infinite, subnormal and negative ones occur."""
    writer, values = gguf.GGUFWriter(out / "blocks.gguf", "none"), {}
    writer.add_custom_alignment(128)
    for kind in blocks.KINDS:
        width, size = blocks.sizes(kind)
        data = rng.integers(0, 256, (2, 37, 512 // width * size), np.uint8)
        writer.add_tensor(kind, data, raw_dtype=blocks.ggml_type(kind))
        with np.errstate(all="ignore"):
            values[kind] = blocks.decode(data, kind)
    finish(writer)
    np.savez(out / "blocks.npz", **values)


def every_ggml_type(out):
    writer = gguf.GGUFWriter(out / "types.gguf", "none")
    for kind, (_, size) in gguf.GGML_QUANT_SIZES.items():
        if kind.name != "Q8_1":  # ggml has made this one smaller since
            writer.add_tensor(kind.name, np.ones((3, 2 * size), np.uint8), raw_dtype=kind)
    finish(writer)


def metadata(out):
    writer = gguf.GGUFWriter(out / "keys.gguf", "none")
    for name, (kind, value) in NUMBERS.items():
        writer.add_key_value(f"one.{name}", value, kind)
        writer.add_key_value(f"many.{name}", [value, type(value)(0)], Type.ARRAY, kind)
    writer.add_string("general.name", "red \x1b[31m alert")
    writer.add_string("one.string", "naïve\n\ttext")
    writer.add_array("many.string", ["a", "", "line\nbreak"])
    finish(writer)


def dtypes(out, rng):
    floats = [np.float64, np.float32, np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn]
    integers = [f"{sign}{size}" for sign in "iu" for size in (1, 2, 4, 8)]
    tensors = {np.dtype(t).name: (rng.standard_normal((3, 5)) * 9).astype(t) for t in floats}
    tensors |= {t: rng.integers(-100, 100, (2, 3, 4)).astype(t) for t in integers}
    tensors |= {"bool": rng.random(7) < 0.5, "scalar": np.array(2.5, np.float32)}
    save_file(tensors, out / "dtypes.safetensors", {"format": "np"})
    widened = {k: v.astype("f4") if v.dtype in floats[3:] else v for k, v in tensors.items()}
    np.savez(out / "dtypes.npz", **widened)


if __name__ == "__main__":
    folder, generator = Path(sys.argv[1]), np.random.default_rng(0)
    block_types(folder, generator)
    every_ggml_type(folder)
    metadata(folder)
    dtypes(folder, generator)
