"""same_bits WAY [ARGUMENT...]: runs each tiny model plainly, and that way, and compares the bits.

A way yields, for each of its runs, what it changed and the stream that came out.
"""

import itertools
import random
import sys

from model.run import TINY, ids_for, index, rows, stream, text
from tiny import models

ALL = ("--logits", "all")


def threads(run, ids, layers):
    for count in ("2", "7"):
        yield f"{count} threads", run([text(ids[:-2]), *ids[-2:]], *ALL, "--threads", count)


def lines(run, ids, layers):
    yield "a token a line", run(ids)
    ends = [0, *sorted(random.sample(range(1, len(ids)), 6)), len(ids)]
    pieces = [text(ids[a:b]) for a, b in itertools.pairwise(ends)]
    yield f"lines ending at {ends}", run(pieces, *ALL)
    yield f"the last rows of lines ending at {ends}", run(pieces)


def rewinds(run, ids, layers):
    """The first line leaves the keys and values of other tokens behind, and so do wrong drafts."""
    at, wrong = random.randrange(1, len(ids) - 8), ids[::-1]
    steps = [
        text(wrong),
        f"@0 {text(ids[:at])} ? {text(wrong[:7])}",
        f"@{at} {ids[at]} ? {text(ids[at + 1 : at + 3])} {text(wrong[:3])}",
        f"@{at + 3} {text(ids[at + 3 :])}",
    ]
    yield f"rewinds to {at}", run(steps, *ALL)
    drafted = run([f"{text(ids[:at])} ? {text(ids[at : at + 5])}"])
    assert [position for position, _ in rows(drafted)] == list(range(at - 1, at + 5))
    yield f"drafts from {at}", drafted


def stages(run, ids, layers):
    inner = range(1, layers)
    for cuts in sorted({*((cut,) for cut in inner), tuple(inner)}):
        yield f"cuts at {cuts}", run([text(ids[:-2]), *ids[-2:]], *ALL, cuts=cuts)


def kernels(run, ids, layers, isa, *program):
    """Scalar code and emulators are slow, so this stops just past the first 64 positions."""
    how = {"env": {"LAM_ISA": isa}, "program": program or ["layer-run"]}
    yield isa, run([text(ids[:-3][:67]), *ids[:-3][67:69]], *ALL, **how)


def differences(path, name, mode, way):
    def run(steps, *options, **how):
        return stream(path, steps, "--threads", "1", *mode, *options, **how)

    # The wide models are there for their block types, and the others for their attention.
    ids = ids_for(name)[: 29 if models()[name].config.get("hidden_size", 0) >= 256 else None]
    plain = dict(rows(run([text(ids)], *ALL)))
    for change, data in way(run, ids, models()[name].layers):
        changed = dict(rows(data))  # After a rewind, the last row for a position stands.
        assert changed, change
        if bad := [at for at, row in changed.items() if row.tobytes() != plain[at].tobytes()]:
            yield f"{path.name} {text(mode)}, {change}: {len(bad)} rows differ, from {bad[0]} on"


def main(way, *arguments):
    random.seed(0)
    ways = {f.__name__: f for f in (threads, lines, rewinds, stages, kernels)}
    forms = {name: path for path, name in index().items() if path.stem == name}.items()
    forms = [*forms, ("gpt2", TINY / "gpt2")]  # Its folder holds the matrices transposed.
    found = [
        line
        for (name, path), mode in itertools.product(forms, [[], ["--exact"]])
        for line in differences(path, name, mode, lambda *a: ways[way](*a, *arguments))
    ]
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main(*sys.argv[1:])
