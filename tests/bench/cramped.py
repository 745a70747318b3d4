"""A cold disk and a memory cgroup, for benchmarks of models that do not fit."""

import mmap
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np


@contextmanager
def cgroup(limit):
    """Yields the words that run a command with so many bytes of memory. It needs root."""
    root, name = Path("/sys/fs/cgroup"), f"lamina-bench-{os.getpid()}"
    own = re.search(r"^\d+:memory:/(.*)", Path("/proc/self/cgroup").read_text(), re.M)
    folder = root / "memory" / own[1] / name if own else root / name
    folder.mkdir()
    try:
        (folder / ("memory.limit_in_bytes" if own else "memory.max")).write_text(str(limit))
        yield ["sh", "-c", 'echo $$ >"$0" && exec "$@"', folder / "cgroup.procs"]
    finally:
        folder.rmdir()


def make_cold(path):
    with open(path) as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def disk_rate(path, piece=2 << 20, pieces=600, threads=4):
    """Bytes a second, for direct reads from all over the file."""
    fd = os.open(path, os.O_RDONLY | os.O_DIRECT)
    places = np.random.default_rng().permutation(path.stat().st_size // piece)[:pieces] * piece

    def read(part):
        buffer = mmap.mmap(-1, piece, mmap.MAP_PRIVATE)
        buffer.madvise(mmap.MADV_HUGEPAGE)  # fewer segments in a request
        return sum(os.preadv(fd, [buffer], place) for place in part)

    start = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        total = sum(pool.map(read, np.array_split(places, threads)))
    os.close(fd)
    return total / (time.perf_counter() - start)
