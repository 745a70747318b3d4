"""Holds route-sim to plain simulations, on the traces named or else on invented kinds of routes."""

import functools
import itertools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np


def simulate(trace, slots, worth):
    """worth(time, key) ranks an expert each time that it is used. The lowest gives way."""
    held, hits, uses = {}, 0, 0
    for time, keys in enumerate(visits(trace)):
        found = [key for key in keys if key in held]
        ordered = found + [key for key in keys if key not in held]
        for key in found:
            del held[key]
        for key in sorted(held, key=held.get)[: max(0, len(held) + len(keys) - slots)]:
            del held[key]
        held |= {key: worth(time, key) for key in ordered}
        hits, uses = hits + len(found), uses + len(keys)
    return hits / uses


def visits(trace):
    return [[(i, e) for e in layer] for token in trace for i, layer in enumerate(token)]


def lru(trace, slots):
    clock = itertools.count()
    return simulate(trace, slots, lambda *_: next(clock))


def frequency(trace, slots):
    """A count that halves every 16 tokens."""
    counts = {}

    def worth(time, key):
        counts[key] = counts.get(key, 0) + 2 ** (time // len(trace[0]) / 16)
        return counts[key]

    return simulate(trace, slots, worth)


def most_hits(trace, slots):
    """Tries every way to evict."""
    steps = [frozenset(keys) for keys in visits(trace)]

    @functools.cache
    def best(time, held):
        if time == len(steps):
            return 0
        keys, others = steps[time], held - steps[time]
        kept = itertools.combinations(others, min(len(others), slots - len(keys)))
        return len(keys & held) + max(best(time + 1, keys.union(k)) for k in kept)

    return best(0, frozenset()) / sum(map(len, steps))


def route_sim(trace, *options):
    text = "".join(json.dumps({"tok": i, "layers": t}) + "\n" for i, t in enumerate(trace))
    printed = subprocess.check_output(["route-sim", "-", "--json", *options], input=text, text=True)
    return [json.loads(line) for line in printed.splitlines()]


def invented(tokens=240, layers=6, experts=48, chosen=4):
    """Each token takes the experts with the largest scores."""
    rng = np.random.default_rng(0)
    noise = rng.gumbel(size=(tokens, layers, experts))
    tastes = rng.normal(size=noise.shape)
    drift = np.array(list(itertools.accumulate(tastes, lambda old, new: 0.95 * old + new)))
    step = np.arange(tokens)
    kinds = {
        "fixed tastes": 2 * tastes[0] + noise,
        "drifting tastes": drift + noise,
        "sticky": drift,
        "changing topics": 3 * tastes[step // 40] + noise,
        "short bursts": 6 * tastes[step // 3] + noise,
        "repeating text": tastes[step % 3 + step // 60 * 3],
        "a scan": np.stack([np.roll(np.sort(tastes[0]), i) for i in step]),
        "unlike layers": drift * (np.arange(layers) % 2)[:, None] + tastes[0] + noise,
    }
    return {kind: np.argsort(-scores)[..., :chosen].tolist() for kind, scores in kinds.items()}


def check_policies(name, trace):
    for got in route_sim(trace):
        slots = got.pop("slots")
        got["frequency"] = frequency(trace, slots)
        print(name, slots, {policy: round(rate, 3) for policy, rate in got.items()})
        assert abs(got["lru"] - lru(trace, slots)) < 1e-8
        assert got["optimal"] + 1e-8 >= max(got.values())
        assert got["adaptive"] >= max(got["lru"], got["wtinylfu"], got["frequency"]) - 0.01


def check_optimum():
    rng = np.random.default_rng(1)
    for slots in range(2, 7):
        trace = np.argsort(rng.random((12, 2, 4)))[..., :2].tolist()
        [got] = route_sim(trace, "--slots", str(slots))
        assert abs(got["optimal"] - most_hits(trace, slots)) < 1e-8


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        lines = path.read_text().splitlines()
        check_policies(path.name, [json.loads(line)["layers"] for line in lines])
    if not sys.argv[1:]:
        check_optimum()
        for kind, routes in invented().items():
            check_policies(kind, routes)
