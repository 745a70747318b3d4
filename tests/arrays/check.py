"""What the checks of array formats share. Each module runs the functions named on its command line,
in the current folder."""

import io
import json
import subprocess
import sys

import numpy as np

RNG = np.random.default_rng(0)
TYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]


def run(*command, **options):
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, **options).stdout


def report(*arguments):
    return json.loads(run("tensor-dump", "--json", *arguments))["tensors"]


def load(*arguments, **options):
    return np.load(io.BytesIO(run("tensor-dump", "--to", "npy", *arguments, **options)))


def random(dtype, *shape):
    """Values from the whole range of an integer type, or normal ones."""
    dtype = np.dtype(dtype)
    if dtype.kind in "fb":
        values = RNG.standard_normal(shape)
        return np.asarray(values > 0 if dtype.kind == "b" else values).astype(dtype)
    return np.frombuffer(RNG.bytes(int(np.prod(shape)) * dtype.itemsize), dtype).reshape(shape)


def same(got, want, what):
    want = np.asarray(want)
    want = want.astype(want.dtype.newbyteorder("<"))
    assert (got.dtype, got.shape) == (want.dtype, want.shape), (what, got.dtype, got.shape)
    np.testing.assert_array_equal(got, want, err_msg=str(what))


def holds(path, arrays):
    """The source has just these arrays, each in its own type."""
    names = sorted(tensor["name"] for tensor in report(path))
    assert names == sorted(arrays), (path, names)
    for name, want in arrays.items():
        same(load(path, name), want, (path, name))


def refused(cause, *command, status=2):
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    assert done.returncode == status, (command, cause, done)
    assert cause in done.stderr and done.stderr.count("\n") == 1, (cause, done.stderr)


def unreadable(cause, path):
    refused(cause, "tensor-dump", path, "*", "--stats")


def bst1(array):
    code = ["float32", "float16", "bfloat16", "uint32", "int64"].index(array.dtype.name)
    shape = np.array(array.shape, "<u8").tobytes()
    return b"BST1" + bytes([array.ndim]) + shape + bytes([code]) + array.tobytes()


def main(functions):
    for name in sys.argv[1:]:
        functions[name]()
