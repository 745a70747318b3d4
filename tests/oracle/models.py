"""models tiny|real|rounding KIND...: holds layer-run's logits to other engines'."""

import sys
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from model.run import TINY, ids_for, index, logits
from oracle import engines, real
from tiny.maths import relative_error, softmax


def real_ids(name, count):
    text = Path("/usr/share/common-licenses/GPL-3").read_text()
    tokenizer = Tokenizer.from_file(str(real.folder(name) / "tokenizer.json"))
    return tokenizer.encode(" ".join(text.split())).ids[:count]


def exact(folder, ids, forms):
    want = engines.transformers_logits(folder, ids)
    for path in forms:
        yield path.name, relative_error(logits(path, ids, "--exact"), want), 1e-4


def tiny_models():
    for name in dict.fromkeys(index().values()):
        if (TINY / name).is_dir():
            forms = [path for path, of in index().items() if of == name]
            yield from exact(TINY / name, [*map(int, ids_for(name))], forms)


def real_models():
    for name in "gpt2", "smollm2":
        forms = [real.folder(name), real.gguf(name, "f32")]
        yield from exact(forms[0], real_ids(name, 200), forms)


def divergence(want, got):
    """The mean Kullback-Leibler divergence of the rows."""
    pairs = (
        (softmax(a.astype(float)), softmax(b.astype(float))) for a, b in zip(want, got, strict=True)
    )
    return np.mean([p @ np.log(p / q) for p, q in pairs])


def rounding(*kinds):
    """On GPT-2, whose widths suit every block type; SmolLM2's do not."""
    ids = real_ids("gpt2", 512)
    for kind in kinds:
        path = real.gguf("gpt2", kind)
        want = logits(path, ids, "--exact")
        theirs = divergence(want, engines.llama_logits(path, ids))
        yield path.name, divergence(want, logits(path, ids)), 1.1 * theirs


def main(check, *arguments):
    checks = {"tiny": tiny_models, "real": real_models, "rounding": rounding}
    verdicts = []
    for name, figure, limit in checks[check](*arguments):
        print(f"# {name:40} {figure:.2e}, limit {limit:.2e}", flush=True)
        verdicts.append(figure <= limit)
    assert verdicts and all(verdicts)


if __name__ == "__main__":
    main(*sys.argv[1:])
