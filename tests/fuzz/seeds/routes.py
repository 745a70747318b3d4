def seeds():
    yield b'{"tok": 1, "layers": [[6, 8], [7, 16]]}\n{"tok": 2, "layers": [[8, 1], [7, 0]]}\n'
    yield b'\xef\xbb\xbf{"layers": [[], [3]]}\r\n\r\n{"layers": [[], [1023, 3]]}'
