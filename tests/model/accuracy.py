"""accuracy exact|default [PATTERN]: holds the tiny models to the NumPy reference."""

import re
import sys

import numpy as np

from model.run import TINY, ids_for, index, logits
from tiny.maths import relative_error


def exact_error(got, want):
    return relative_error(got, want), 1e-4


def default_error(got, want):
    """Rounding may flip a peak of attention here and there, so this takes all rows together."""
    return relative_error(got.ravel(), want.ravel()), 0.1


def main(mode, pattern=""):
    judge, options = (exact_error, ["--exact"]) if mode == "exact" else (default_error, [])
    verdicts = []
    for path, name in index().items():
        if re.search(pattern, path.name):
            got = logits(path, ids_for(name), *options)
            error, limit = judge(got, np.load(TINY / f"{name}.npy"))
            verdicts.append(error < limit)
            print(f"{path.name:36} {error:.1e}", "" if verdicts[-1] else "WRONG")
    assert verdicts and all(verdicts)


if __name__ == "__main__":
    main(*sys.argv[1:])
