"""models CHECK: holds layer-run's logits to other engines'."""

import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from model.run import TINY, ids_for, index, logits
from oracle import engines, real
from tiny import blocks
from tiny.maths import relative_error, softmax

WINDOWS = 4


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


def rounding(path, name):
    """A few tokens make most of the sum, so that over one window chance alone moves it a tenth."""
    ours = theirs = 0
    for ids in np.reshape(real_ids(name, WINDOWS * 512), (WINDOWS, -1)).tolist():
        want = logits(path, ids, "--exact")
        ours += divergence(want, logits(path, ids))
        theirs += divergence(want, engines.llama_logits(path, ids))
    return path.name, ours / WINDOWS, 1.1 * theirs / WINDOWS


def usual_files():
    for name, kind in itertools.product(("gpt2", "smollm2"), ("q8_0", "q4_k_m")):
        yield rounding(real.gguf(name, kind), name)


def block_types(*kinds):
    """GPT-2's widths suit every type. Its head stays f16: rounding there would drown the rest."""
    quantize = [real.llama_tool("llama-quantize"), "--pure", "--token-embedding-type", "f16"]
    for kind in kinds or blocks.KINDS:
        if kind in blocks.FLOATS:
            yield rounding(real.gguf("gpt2", kind), "gpt2")
            continue
        path = Path(f"gpt2-pure-{kind}.gguf")
        subprocess.run(
            [*quantize, real.gguf("gpt2", "f16"), path, kind], check=True, capture_output=True
        )
        yield rounding(path, "gpt2")
        path.unlink()


def main(check, *arguments):
    checks = {f.__name__: f for f in (tiny_models, real_models, usual_files, block_types)}
    verdicts = []
    for name, figure, limit in checks[check](*arguments):
        print(f"# {name:40} {figure:.2e}, limit {limit:.2e}", flush=True)
        verdicts.append(figure <= limit)
    assert verdicts and all(verdicts)


if __name__ == "__main__":
    main(*sys.argv[1:])
