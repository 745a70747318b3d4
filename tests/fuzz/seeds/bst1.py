import gzip
import struct
from pathlib import Path

import numpy as np


def record(code, values):
    header = struct.pack(f"<4sB{values.ndim}QB", b"BST1", values.ndim, *values.shape, code)
    return header + values.tobytes()


def seeds():
    matrix, vector = record(0, np.ones((2, 3), "<f4")), record(4, np.arange(3, dtype="<i8"))
    yield from (matrix, matrix + vector, gzip.compress(vector, mtime=0))
    Path("step0000_layer000_01_input.bin").write_bytes(matrix)
    Path("step0000_layer000_tokens.bin.gz").write_bytes(gzip.compress(vector, mtime=0))
    yield "."
