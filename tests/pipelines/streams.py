"""Streams of logits written with cbor2, and what NumPy says the tools should make of them.

python -m pipelines.streams FOLDER writes NAME.cbor for each case, and beside some NAME.json.
"""

import json
import sys
from pathlib import Path

import cbor2
import numpy as np

from tiny import vocabulary

WIDTH = vocabulary.SIZE
DRAWS = 3000


def frame(position, tokens, rows, **keys):
    rows = np.atleast_2d(np.asarray(rows, "<f4"))
    data = cbor2.CBORTag(40, [list(rows.shape), cbor2.CBORTag(85, rows.tobytes())])
    tokens = [int(token) for token in tokens]
    return {"tensor": "logits", "position": position, "tokens": tokens, "data": data} | keys


def write(path, frames):
    items = [{"lamina": 1} | item for item in (*frames, {"end": True})]
    path.write_bytes(b"".join(cbor2.dumps(cbor2.CBORTag(55799, item)) for item in items))


def row(logits, rest=-30):
    values = np.full(WIDTH, rest, "f4")
    values[list(logits)] = list(logits.values())
    return values


def saying(ids, **keys):
    """A model that answers the prompt 7 8 with these ids, a step at a time."""
    steps = [(0, [7, 8])] + [(2 + i, [token]) for i, token in enumerate(ids)]
    return [frame(*step, row({to: 1}), **keys) for step, to in zip(steps, ids, strict=False)]


def softmax(logits):
    weights = np.exp(logits - logits.max(-1, keepdims=True), dtype="f8")
    return weights / weights.sum(-1, keepdims=True)


def chances(logits, k, p, least, temperature):
    """llama.cpp's order: top-k, top-p, min-p, and only then the temperature."""
    kept = np.argsort(-logits, kind="stable")[: k or None]
    kept = kept[: np.searchsorted(softmax(logits[kept]).cumsum(), p) + 1]
    kept = kept[np.exp(logits[kept] - logits.max()) >= least]
    return dict(zip(map(str, kept), softmax(logits[kept] / temperature), strict=True))


def sampling(out):
    logits = np.random.default_rng(1).normal(0, 2, WIDTH).astype("f4")
    write(out / "many.cbor", [frame(i, [5], logits) for i in range(DRAWS)])
    rules = [(5, 1, 0, 1), (0, 0.6, 0, 2), (0, 1, 0.2, 0.5), (0, 1, 0, 0.7), (20, 0.8, 0.1, 1.5)]
    flags = "--top-k {} --top-p {} --min-p {} --temp {}"
    cases = {flags.format(*rule): chances(logits, *rule) for rule in rules}
    cases["--no-draft"] = chances(logits, 40, 0.95, 0.05, 0.8)
    (out / "many.json").write_text(json.dumps(cases))
    write(out / "late.cbor", [frame(i, [5], logits) for i in range(100, 150)])

    text = vocabulary.tokenizer().encode("the Software without restriction").ids
    drafts = [row({to: 1}) for to in (10, 11, 99, 13)]
    cases = {
        "ties": [frame(0, [5], row({300: 2, 17: 2, 388: 2})), frame(1, [5], row({388: -29}))],
        "repeats": [frame(0, [20, 20, 5], row({20: 3, 21: 2})), frame(3, [5], row({5: -2, 6: -3}))],
        "rewound": [
            frame(0, [20] + [5] * WIDTH + [21], row({20: 4, 21: 3, 22: 2.5})),
            frame(WIDTH + 1, [22], row({20: 4, 21: 3, 22: 3.5})),
        ],
        "batches": [frame(0, [5], row({9: 1}), continues=True), frame(1, [5, 6], drafts[:2])],
        "drafts": [frame(0, [5, 6, 10, 11, 12], drafts, drafts=3)],
        "ends": saying([40, 41, vocabulary.EOS, 42]),
        "full": saying([40, 41, 42], context=4),
        "marker": saying([40, 1, 41]),
        "text": saying([*text, vocabulary.EOS]),
        "nan": [frame(0, [5], row({3: 1, 370: np.nan}))],
        "hidden": [frame(0, [5], np.zeros(8), tensor="output", layer=2)],
        "stranger": [frame(0, [5], np.zeros(500), model=1)],
        "empty": [],
    }
    for name, frames in cases.items():
        write(out / f"{name}.cbor", frames)


def estimate(key, values, exp=False):
    mean, error = values.mean(), values.std(ddof=1) / np.sqrt(values.size)
    figures = (np.exp(mean), np.exp(mean) * error) if exp else (mean, error)
    return dict(zip((key, f"{key}_error"), figures, strict=True))


def scoring(out):
    """Two windows of 30 tokens, which the two streams cut into different batches."""
    rng = np.random.default_rng(2)
    tokens = rng.integers(0, WIDTH, (2, 30))
    p = rng.normal(0, 3, (2, 30, WIDTH)).astype("f4")
    q = (p + rng.normal(5, 0.5, p.shape)).astype("f4")
    for name, logits, ids, batch in (
        ("p", p, tokens, 7),
        ("q", q, tokens, 1),
        ("r", q, tokens // 2, 30),
    ):
        cuts = [(w, slice(at, at + batch)) for w in range(2) for at in range(0, 30, batch)]
        write(out / f"{name}.cbor", [frame(cut[1].start, ids[cut], logits[cut]) for cut in cuts])
    write(out / "half.cbor", [frame(0, tokens[0], p[0])])

    p, q = softmax(p[:, :-1]), softmax(q[:, :-1])
    loss_p, loss_q = (-np.log(np.take_along_axis(x, tokens[:, 1:, None], 2)) for x in (p, q))
    kl = (p * np.log(p / q)).sum(-1)
    figures = (
        {"tokens": 58}
        | estimate("perplexity", loss_q, exp=True)
        | estimate("reference_perplexity", loss_p, exp=True)
        | estimate("ratio", loss_q - loss_p, exp=True)
        | estimate("kl_divergence", kl)
        | estimate("top1_agreement", 1.0 * (p.argmax(-1) == q.argmax(-1)))
        | {"kl_percentiles": {str(at): np.percentile(kl, at) for at in (50, 90, 95, 99, 99.9, 100)}}
    )
    (out / "pq.json").write_text(json.dumps(figures))


if __name__ == "__main__":
    sampling(Path(sys.argv[1]))
    scoring(Path(sys.argv[1]))
