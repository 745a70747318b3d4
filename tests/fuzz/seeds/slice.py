from itertools import chain, cycle, islice
from pathlib import Path

from fuzz.seeds import npy, tet

SLICES = [b"::-1", b"[..., 1:-1:2]", b"-1, :", b""]


def seeds():
    for path, text in zip(chain(npy.seeds(), islice(tet.seeds(), 4)), cycle(SLICES)):
        yield text + b"\n" + Path(path).read_bytes()
