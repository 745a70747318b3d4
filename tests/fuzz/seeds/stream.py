from cbor2 import CBORTag, dumps


def frame(**keys):
    return dumps(CBORTag(55799, {"lamina": 1, **keys}))


def seeds():
    data = CBORTag(40, [[2, 3], CBORTag(85, bytes(range(24)))])
    step = {"layer": 1, "model": 4660, "context": 64, "tokens": [5, 300], "data": data}
    yield (
        frame(tensor="output", position=0, more=True, pad=bytes(5), **step)
        + frame(tensor="k", position=0, **step)
        + frame(tensor="output", position=1, drafts=1, continues=False, **step)
        + frame(end=True)
    )
    step["tokens"] = [2, 0]
    yield b"".join(frame(tensor="logits", position=at, **step) for at in (0, 2)) + frame(end=True)
