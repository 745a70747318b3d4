import struct


def entry(filed_under, shared, count):
    """As lamina-cache(5) describes it, less the digests that the target adds."""
    marks = b"".join(struct.pack("<QQ", i + 1, i >= shared) for i in range(64))
    header = b"LAMCACH1" + bytes(40) + struct.pack("<QQ", 32, count) + marks
    return bytes([filed_under, 7]) + header + bytes([shared] * 32)


def seeds():
    yield entry(0, 1, 1)
    yield entry(0, 64, 64)
    yield entry(0, 3, 9) + entry(3, 20, 64) + entry(20, 30, 30)
