"""Tokenizing on one thread, beside llama.cpp and `tokenizers`; and the token tools' start-up.

Lamina is timed as a whole process, which loads its vocabulary and prints its ids. So is
llama-tokenize; the libraries are timed on the call alone, with their vocabularies already loaded.
"""

import os
import sysconfig
import tempfile
from pathlib import Path

from tokenizers import Tokenizer

from bench.harness import clocked, compare, measure, report, timed, tool
from oracle import real, tokens
from text.corpus import mixed

SIZE = 2 << 20


def real_text(paths):
    text = b"".join(path.read_bytes() for path in sorted(paths))
    return text[:SIZE].decode(errors="ignore")


def texts():
    return {
        "manuals": real_text(real.llama_source().rglob("*.md")),
        "Python": real_text(Path(sysconfig.get_path("stdlib")).glob("*.py")),
        "mixed scripts": mixed(SIZE // 2, seed=5),
    }


def throughput(name, peer, scratch):
    model = tokens.vocabulary(name)
    vocab = tokens.llama_vocabulary(model)
    for kind, text in texts().items():
        data = text.encode()
        (scratch / "text").write_bytes(data)
        whole = real.llama_tool("llama-tokenize"), "-m", model, "--ids", "--no-escape", "--stdin"
        contenders = {
            "lamina": timed(tool("token-encode"), model, stdin=scratch / "text"),
            "llama-tokenize": timed(*whole, stdin=scratch / "text"),
            "libllama": clocked(lambda data=data: tokens.llama_encode(vocab, data)),
            "tokenizers": clocked(lambda text=text: peer.encode_batch_fast([text])),
        }
        size, results = len(data) / 1e6, measure(contenders, warm_up=False)
        report(f"{name}, {size:.1f} MB of {kind}", results, size, "MB/s")
        ours = results.pop("lamina").median
        print("  lamina is", ", ".join(f"{r.median / ours:.1f}x {n}" for n, r in results.items()))


def start_up(name, peer, scratch):
    model = tokens.vocabulary(name)
    peer.save(str(scratch / "tokenizer.json"))
    contenders = {
        "llama-tokenize": timed(real.llama_tool("llama-tokenize"), "-m", model, "-p", "Hi")
    }
    for form, path in {"GGUF": model, "JSON": scratch}.items():
        contenders[f"lamina encode, {form}"] = timed(tool("token-encode"), path, "Hi")
        contenders[f"lamina decode, {form}"] = timed(tool("token-decode"), path)
    compare(f"{name}, start-up", contenders)


def main():
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    gpt2 = Tokenizer.from_file(str(real.folder("gpt2") / "tokenizer.json"))
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("gpt-2", "llama-bpe", "qwen2", "gemma-4"):
            peer = gpt2 if name == "gpt-2" else tokens.tokenizer(name)
            start_up(name, peer, Path(scratch))
            throughput(name, peer, Path(scratch))
