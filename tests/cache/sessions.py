"""sessions WAY: runs that share a cache in the current folder, each held to an uncached run."""

import itertools
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from model.run import TINY, ids_for, index, stream, text
from tiny import models

LLAMA = TINY / "llama.gguf"
PLAIN = ("--threads", "1", "--ctx", "2000")
CACHED = (*PLAIN, "--cache", "c", "--threads", "2")
STATES = (*CACHED, "--cache-states")


def ids(count):
    return random.choices(range(3), k=count)  # so few, that sequences often agree by chance


def branch(stem, longest):
    start = stem[: random.randrange(longest)]
    return start + ids(random.randint(1, longest - len(start)))


def conversation(stem, longest):
    """A prompt, single tokens, drafts of which some are taken back, and a rewind."""
    prompt = branch(stem, longest - 9)
    steps = [text(prompt), "1", f"2 ? {text(ids(4))}", f"@{len(prompt) + 3} 0"]
    at = random.randrange(len(prompt))
    return [*steps, f"@{at} {text(stem[at : random.randint(at + 1, longest)])}"]


def entries():
    return [path for path in Path("c/layer-cache").iterdir() if path.name != "tally"]


def every_model():
    """All in one cache, so that a key which left a setting out would show."""
    stem = (TINY / "ids").read_text().split()
    forms = {name: path for path, name in index().items() if path.stem == name}
    for name, path in forms.items():
        if re.fullmatch(r"llama-(b?f\d+|i?q\d_\w+)", name) and name != "llama-q4_k":
            continue
        longest, inner = len(ids_for(name)), range(1, models()[name].layers)
        for options, cuts in [("", []), ("--cache-states", []), ("--exact", inner)]:
            options = ["--threads", "1", *options.split()]
            for _ in range(2):
                lines = conversation(stem, longest)
                want = stream(path, lines, *[o for o in options if o != "--cache-states"])
                got = stream(path, lines, "--cache", "c", *options, cuts=cuts)
                assert got == want, (name, options, lines)


def shared(a, b):
    return next(n for n in itertools.count() if n == len(a) or a[n : n + 1] != b[n : n + 1])


def prefixes():
    earlier = [[]]
    for _ in range(60):
        prompt = branch(random.choice(earlier), 200)
        command = ["layer-run", LLAMA, *CACHED, "--stats"]
        run = subprocess.run(command, input=text(prompt).encode(), capture_output=True, check=True)
        longest = max(shared(prompt[:-1], other) for other in earlier)
        assert f" {longest} tokens reused".encode() in run.stderr, (longest, run.stderr)
        assert run.stdout == stream(LLAMA, [text(prompt)], *PLAIN)
        earlier.append(prompt)


def known_answers(count, longest):
    stem = ids(longest)
    sessions = [conversation(stem, longest) for _ in range(count)]
    return [(lines, stream(LLAMA, lines, *PLAIN)) for lines in sessions]


def start_pipeline(lines, options):
    Path("ids").write_text("\n".join(lines))
    script = 'layer-run --layers :2 "$@" <ids | layer-run --layers 2: "$@" >/dev/null'
    return subprocess.Popen(["sh", "-c", script, "sh", LLAMA, *options], start_new_session=True)


def kills():
    killed = 0
    lines = [text(ids(600)), *map(str, ids(70))]
    want, lasts = stream(LLAMA, lines, *PLAIN), 0.03
    while killed < 100:
        options = random.choice([CACHED, STATES])
        shutil.rmtree("c", ignore_errors=True)
        pipeline = start_pipeline(lines, options)
        time.sleep(random.uniform(0, lasts))
        os.killpg(pipeline.pid, signal.SIGKILL)
        in_time = pipeline.wait() != 0
        killed += in_time
        lasts *= 1.05 if in_time else 0.8  # so the moments cover a run, however long it takes
        assert stream(LLAMA, lines, *options, cuts=[2]) == want


def damage():
    def flip(path):
        data = bytearray(path.read_bytes())
        data[random.randrange(random.choice([64, 1088, len(data)]))] ^= 1 << random.randrange(8)
        path.write_bytes(data)

    def cut(path):
        os.truncate(path, random.randrange(path.stat().st_size))

    def swap(path):
        path.write_bytes(random.choice(entries()).read_bytes())

    answers = known_answers(4, 200)
    for _ in range(30):
        options, cuts = random.choice([(CACHED, []), (STATES, []), (CACHED, [2])])
        lines, want = random.choice(answers)
        assert stream(LLAMA, lines, *options, cuts=cuts) == want
        for path in entries():
            if random.random() < 0.4 and path.stat().st_size >= 1088:
                random.choice([flip, flip, flip, cut, swap])(path)
        assert stream(LLAMA, lines, *options, cuts=cuts) == want


def crowd():
    """Eight at a time, under a cap that makes them evict what the others are using."""

    def one(job):
        (lines, want), options, cap = job
        assert stream(LLAMA, lines, *options, cuts=[2], env={"LAM_CACHE_MAX": cap}) == want

    answers = known_answers(6, 400)
    choices = answers, [CACHED, STATES], ["1G", "300K"]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(one, [tuple(map(random.choice, choices)) for _ in range(64)]))


if __name__ == "__main__":
    random.seed(0)
    {f.__name__: f for f in (every_model, prefixes, kills, damage, crowd)}[sys.argv[1]]()
