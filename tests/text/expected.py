"""Holds token-encode to the ids that lie beside each of llama.cpp's test vocabularies."""

import subprocess
import sys
from pathlib import Path

END = b"\n__ggml_vocab_test__\n"


def encode(model, text, *options):
    """The ids, or none if the text gives none."""
    done = subprocess.run(["token-encode", model, *options], input=text, capture_output=True)
    assert done.returncode == 0 or b"is empty" in done.stderr, done.stderr
    return [int(id) for id in done.stdout.split()]


if __name__ == "__main__":
    for model in sys.argv[1:]:
        texts = Path(f"{model}.inp").read_bytes().removesuffix(END).split(END)
        lines = Path(f"{model}.out").read_text().splitlines()
        for text, line in zip(texts, lines, strict=True):
            assert encode(model, text, "--no-bos") == list(map(int, line.split())), (model, text)
