import gzip
import zlib

import numcodecs

from limits.bombs import zstd


def seeds():
    for data in (b"abcabcabd" * 9, bytes(range(7)) * 30000):
        yield b"\0" + numcodecs.Zstd(checksum=True).encode(data)
        yield b"\1" + zlib.compress(data)
        yield b"\1" + gzip.compress(data[:99], mtime=0) * 2
        for name in ("blosclz", "lz4", "zlib", "zstd"):
            yield b"\2" + numcodecs.Blosc(name).encode(data)
    yield b"\0" + zstd(2**18)
    yield b"\3\1ab\xe0\xff\1"
    yield b"\x40abcdefghi"
