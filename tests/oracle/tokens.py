"""Real vocabularies against `tokenizers` and llama.cpp, on a megabyte of mixed text."""

import ctypes
import io
import struct
import subprocess
import sys
import tempfile
from functools import partial

import gguf
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers
from tokenizers import pre_tokenizers as pre

from oracle import engines, real
from text import vocabularies
from text.corpus import mixed
from text.expected import encode


def vocabulary(name):
    return real.llama_source() / f"models/ggml-vocab-{name}.gguf"


def llama_vocabulary(path):
    llama = engines.libllama()
    params = llama.llama_model_default_params()
    params.vocab_only = True
    return llama.llama_model_get_vocab(llama.llama_model_load_from_file(bytes(path), params))


def llama_encode(vocab, text):
    ids = (ctypes.c_int32 * (3 * len(text) + 2))()
    count = engines.libllama().llama_tokenize(vocab, text, len(text), ids, len(ids), False, True)
    return memoryview(ids).cast("B").cast("i")[:count]


def array(data, key):
    """A GGUF's list of strings or of int32. The gguf package takes a minute over these files."""
    key = f"tokenizer.ggml.{key}".encode()
    file = io.BytesIO(data)
    file.seek(data.index(key) + len(key))
    _, kind, count = struct.unpack("<IIQ", file.read(16))
    if kind != gguf.GGUFValueType.STRING:
        return struct.unpack(f"<{count}i", file.read(4 * count))
    return [file.read(int.from_bytes(file.read(8), "little")).decode() for _ in range(count)]


def tokenizer(name):
    """A GGUF vocabulary, put back into the tokenizer that its model was published with."""

    field = partial(array, vocabulary(name).read_bytes())
    tokens = field("tokens")
    merges = [(m[: m.index(" ", 1)], m[m.index(" ", 1) + 1 :]) for m in field("merges")]
    ids = {token: id for id, token in enumerate(tokens)}
    made = Tokenizer(
        models.BPE(ids, merges, ignore_merges=name == "llama-bpe", byte_fallback=name == "gemma-4")
    )
    if name == "gemma-4":
        made.normalizer = normalizers.Replace(" ", "▁")
    else:
        made.normalizer = normalizers.NFC() if name == "qwen2" else None
        pattern = vocabularies.QWEN2 if name == "qwen2" else vocabularies.LLAMA3
        made.pre_tokenizer = pre.Sequence(
            [
                pre.Split(Regex(pattern), "isolated"),
                pre.ByteLevel(add_prefix_space=False, use_regex=False),
            ]
        )
    kinds = zip(tokens, field("token_type"), strict=True)
    made.add_tokens(
        [AddedToken(t, normalized=False, special=k == 3) for t, k in kinds if k in (3, 4)]
    )
    return made


def agree(model, text, want):
    got, want = encode(model, text.encode(), "--no-bos", "--special"), list(want)
    at = next((i for i, (a, b) in enumerate(zip(got, want, strict=False)) if a != b), None)
    assert got == want, f"{model}: {got[at:][:8]} is not {want[at:][:8]}, at token {at}"
    return " ".join(map(str, got)).encode()


def against_tokenizers():
    text = mixed(1 << 20, seed=3)
    for name in real.REPOSITORIES:
        made = Tokenizer.from_file(str(real.folder(name) / "tokenizer.json"))
        want = made.encode(text, add_special_tokens=False).ids
        ids = agree(real.folder(name), text, want)
        back = subprocess.check_output(["token-decode", real.folder(name), "--special"], input=ids)
        assert back.decode(errors="replace") == made.decode(want, skip_special_tokens=False), name
    for name in ("llama-bpe", "qwen2", "gemma-4"):
        made = tokenizer(name)
        want = made.encode(text).ids
        ids = agree(vocabulary(name), text, want)
        back = subprocess.check_output(["token-decode", vocabulary(name), "--special"], input=ids)
        normal = made.normalizer.normalize_str(text) if made.normalizer else text
        assert back.decode() == (normal.replace("▁", " ") if name == "gemma-4" else normal), name
        with tempfile.TemporaryDirectory() as folder:
            made.save(f"{folder}/tokenizer.json")
            agree(folder, text, want)


def against_llama():
    """Without what llama.cpp does otherwise than the models' own tokenizers: it does not normalize,
    its patterns fold no case beyond ASCII, and it makes a control token of any </s>."""
    text = normalizers.NFC().normalize_str(mixed(200_000, seed=4).replace("ſ", "s"))
    text = text.replace("</s>", "")
    for name in ("llama-spm", "gemma-4", "mpt", "starcoder", "refact", "qwen35", "command-r"):
        agree(
            vocabulary(name), text, llama_encode(llama_vocabulary(vocabulary(name)), text.encode())
        )


if __name__ == "__main__":
    {"tokenizers": against_tokenizers, "llama.cpp": against_llama}[sys.argv[1]]()
