"""What the benchmarks share: contenders take turns, round by round, so that noise hits all alike.

rows = compare("tokenize 1 MB", {
    "lamina": timed(tool("token-encode"), model, stdin=text),
    "tokenizers": clocked(lambda: tokenizer.encode(words)),
}, work=1.0, unit="MB/s")
"""

import os
import statistics
import subprocess
import time
from dataclasses import dataclass

from oracle.real import BUILD

ROUNDS = int(os.environ.get("LAM_BENCH_ROUNDS", 5))
THREADS = 2


def tool(name):
    return BUILD / "bin" / name


def weighed(command):
    """The command, made to end its standard error with its peak memory in KiB."""
    return ["/usr/bin/time", "-f", "%M", *command]


def clocked(function):
    """A contender that calls `function`, and returns the seconds that it took."""

    def contender():
        start = time.perf_counter()
        function()
        return time.perf_counter() - start

    return contender


def timed(*command, stdin=os.devnull, env=None):
    """A contender that runs a whole process, which must succeed, and drops its output."""
    env = os.environ | {"PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"} | (env or {})

    def run():
        with open(stdin, "rb") as source:
            done = subprocess.run(
                command, stdin=source, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=env
            )
        if done.returncode:
            raise RuntimeError(f"{command[0]} failed: {done.stderr.decode(errors='replace')}")

    return clocked(run)


@dataclass
class Result:
    seconds: list

    @property
    def median(self):
        return statistics.median(self.seconds)

    @property
    def spread(self):
        """From the fastest round to the slowest, as a share of the median."""
        return (max(self.seconds) - min(self.seconds)) / self.median


def measure(contenders, rounds=ROUNDS, warm_up=True):
    """Calls each contender, a function that returns seconds, once a round. Gives Results."""
    results = {name: Result([]) for name in contenders}
    for contender in contenders.values() if warm_up else ():
        contender()
    order = list(contenders)
    for _ in range(rounds):
        for name in order:
            results[name].seconds.append(contenders[name]())
        order = order[1:] + order[:1]
    return results


def report(title, results, work=None, unit=None, notes=None):
    """Prints medians: `work` a second, in `unit`, or else times. Names that start with "lamina" are
    ours, and get their ratio to the fastest of the others."""
    peers = {name: r.median for name, r in results.items() if not name.startswith("lamina")}
    best = min(peers, key=peers.get, default=None)
    print(title)
    for name, result in results.items():
        figure = (
            f"{work / result.median:10.1f} {unit}" if work else f"{result.median * 1e3:10.1f} ms"
        )
        line = f"  {name:<28}{figure}  spread {result.spread:4.0%}"
        if notes:
            line += f"  {notes[name]}"
        if best and name not in peers:
            line += f"  {peers[best] / result.median:5.2f}x {best}"
        print(line, flush=True)


def compare(title, contenders, work=None, unit=None, **options):
    results = measure(contenders, **options)
    report(title, results, work, unit)
    return results
