"""python -m containers.values SOURCE WANT...: tensor-dump reads the bits that each WANT holds.

Arguments come in such pairs. WANT is an npz, or a GGUF or safetensors file read by its own package.
"""

import io
import subprocess
import sys

import gguf
import numpy as np
from safetensors.numpy import load_file


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def dumped(source, name):
    return np.load(io.BytesIO(output("tensor-dump", source, name, "--to", "npy")))


def load(path):
    if path.endswith(".gguf"):
        tensors = gguf.GGUFReader(path).tensors
        return {t.name: gguf.dequantize(t.data, t.tensor_type) for t in tensors}
    return dict(np.load(path)) if path.endswith(".npz") else load_file(path)


def same_bits(got, want):
    """A NaN may be any NaN, but a zero has its sign."""
    got, want = got.astype("f8"), want.astype("f8")
    signs = (np.signbit(got) == np.signbit(want)) | np.isnan(want)
    return np.array_equal(got, want, equal_nan=True) and signs.all()


if __name__ == "__main__":
    for source, path in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
        wanted = load(path)
        assert wanted, path
        for name, want in wanted.items():
            assert same_bits(dumped(source, name), want), f"{source}: {name}"
