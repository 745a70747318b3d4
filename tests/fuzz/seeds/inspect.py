from fuzz.seeds import gguf, model


def seeds():
    yield from gguf.seeds()
    yield from model.seeds()
