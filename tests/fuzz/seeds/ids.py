def seeds():
    yield b"464 3290\n11\n@1 7 ? 8 9\n@0\n"
    yield b"\xef\xbb\xbf 1\t2\r\n\r\n@2 49999"
