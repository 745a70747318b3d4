"""Recipes, in the order in which targets/hdf5.c takes their bytes."""

import zlib

import numcodecs

RAW = bytes(range(24))
LZF = b"\x03abcd\xe0\x0b\x03"  # four literals, and a match of twenty
CHUNKS = [
    zlib.compress(RAW),
    RAW,
    numcodecs.Fletcher32().encode(RAW),
    LZF,
    numcodecs.Blosc().encode(RAW),
    numcodecs.Zstd().encode(RAW),
]


def seeds():
    for flags in (0, 1, 3, 5, 9, 17, 33, 65):
        for codec, chunk in enumerate(CHUNKS):
            yield bytes([flags, 0, 2, 5, 1, 7, 2, 1, codec, 0]) + bytes(chunk)
