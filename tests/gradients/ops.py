"""ops.py NAME forward|backward: right and wrong ops for gradcheck. ops.py inputs: their files."""

import struct
import sys

import numpy as np

TYPES = {0: np.float32, 4: np.int64}


def read():
    if not (start := sys.stdin.buffer.read(5)):
        sys.exit()
    *shape, code = struct.unpack(f"<{start[4]}QB", sys.stdin.buffer.read(8 * start[4] + 1))
    x = np.empty(shape, TYPES[code])
    sys.stdin.buffer.readinto(x.data)
    return x


def write(x):
    header = struct.pack(f"<4sB{x.ndim}QB", b"BST1", x.ndim, *x.shape, 0)
    sys.stdout.buffer.write(header + x.astype(np.float32).tobytes())


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def softmax_backward(x, dy):
    y = softmax(x)
    return [y * (dy - (y * dy).sum(-1, keepdims=True))]


def rms(x):
    return np.sqrt((x * x).mean(-1, keepdims=True))


def norm_backward(x, dy):
    return [dy / rms(x) - x * (x * dy).mean(-1, keepdims=True) / rms(x) ** 3]


def lookup_backward(table, ids, dy):
    sums = np.zeros_like(table)
    np.add.at(sums, ids, dy)
    return [sums, np.zeros(ids.shape)]


def matmul(wrong=lambda g: g):
    """Its second gradient may be spoiled."""
    return 2, np.matmul, lambda a, b, dy: [dy @ b.T, wrong(a.T @ dy)]


def one_cell(g):
    g[2, 1] *= 1.02
    return g


OPS = {
    "matmul": matmul(),
    "softmax": (1, softmax, softmax_backward),
    "norm": (1, lambda x: x / rms(x), norm_backward),
    "relu": (1, lambda x: np.maximum(x, 0), lambda x, dy: [dy * (x > 0)]),
    "noisy": (1, lambda x: (np.tanh(x) + 100) - 100, lambda x, dy: [dy / np.cosh(x) ** 2]),
    "lookup": (2, lambda table, ids: table[ids], lookup_backward),
    "sign": matmul(np.negative),
    "factor": matmul(lambda g: g * 1.01),
    "transposed": matmul(np.transpose),
    "one-cell": matmul(one_cell),
    "nan": matmul(lambda g: g * np.nan),
    "untransposed": (2, np.matmul, lambda a, b, dy: [dy @ b, a.T @ dy]),
    "softmax-term": (1, softmax, lambda x, dy: [softmax(x) * dy]),
    "norm-term": (1, lambda x: x / rms(x), lambda x, dy: [dy / rms(x)]),
    "constant": (1, np.ones_like, lambda x, dy: [0 * x]),
}

if sys.argv[1] == "inputs":
    random = np.random.default_rng(0)
    for name, shape in {"a": (3, 5), "b": (5, 7), "square": (5, 5), "large": (70, 60)}.items():
        np.save(name, random.normal(size=shape))
    np.save("kinked", [[0, 1e-7, -1, 2], [0.001, -0.003, 3, 0]])
    np.save("peaked", 10 * np.random.default_rng(1).normal(size=(12, 17)))
    np.save("ids", np.int32([4, 0, 4]))
    sys.exit()

count, forward, backward = OPS[sys.argv[1]]
while True:
    inputs = [read() for _ in range(count)]
    for result in [forward(*inputs)] if sys.argv[2] == "forward" else backward(*inputs, read()):
        write(result)
    sys.stdout.buffer.flush()
