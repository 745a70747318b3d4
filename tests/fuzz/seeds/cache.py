import struct

import xxhash


def seeds():
    """Entries as lamina-cache(5) describes them, less the key and checksum that the target adds."""
    body = bytes(range(32))
    digest = xxhash.xxh3_128_intdigest(body).to_bytes(16, "little")
    for count in (1, 64):
        sizes = struct.pack("<QQ", len(body), count)
        yield b"LAMCACH1" + bytes(24) + digest + sizes + bytes(1024) + body
