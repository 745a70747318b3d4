"""allocations COUNT: fails, one a run, COUNT allocations of each command line on standard input.

The command must then say so in one line and exit 2, or give what it gives with memory to spare.
"""

import os
import random
import re
import shlex
import subprocess
import sys
from pathlib import Path


def attempt(command, number):
    env = {"LD_PRELOAD": f"{os.environ['LAM_BUILD']}/tests/scarce.so", "FAIL_AT": str(number)}
    words, _, source = command.partition(" <")
    with open(source or os.devnull) as stdin:
        return subprocess.run(
            shlex.split(words), env=os.environ | env, stdin=stdin, capture_output=True, timeout=120
        )


def faults(command, count):
    plain = attempt(command, 0)
    assert plain.returncode == 0, (command, plain.stderr)
    numbers = range(1, int(Path("allocations").read_text()) + 1)
    for number in sorted(random.sample(numbers, min(count, len(numbers)))):
        got = attempt(command, number)
        refused = got.returncode == 2 and re.fullmatch(rb".*memory.*\n", got.stderr)
        if not refused and (got.returncode, got.stdout) != (0, plain.stdout):
            yield f"{command}: allocation {number}: status {got.returncode}, {got.stderr[:200]}"


if __name__ == "__main__":
    random.seed(0)
    commands = sys.stdin.read().splitlines()
    sys.exit("\n".join(f for c in commands for f in faults(c, int(sys.argv[1]))) or None)
