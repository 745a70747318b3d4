"""What lies past each stated limit, and what it costs to refuse it."""

import contextlib
import os
import resource
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from limits import bombs, counts

FAMILIES = {"bombs": bombs.CASES, "counts": counts.CASES}
MOST_ON_DISK = 256 << 20


@dataclass
class Refusal:
    seconds: float
    mib: float


def bound_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (MOST_ON_DISK, MOST_ON_DISK))


def refuse(case):
    """Holds the command to one line that names the cause, and to exit status 2."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        cause, command = case()
        start = time.perf_counter()
        done = subprocess.run(
            ["time", "-qf", "%M", "-o", "peak", "bash", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"LAM_CACHE": folder},
            preexec_fn=bound_files,
        )
        seconds = time.perf_counter() - start
        assert done.returncode == 2 and done.stderr.count("\n") == 1, (command, done)
        assert cause in done.stderr, (command, cause, done.stderr)
        return Refusal(seconds, int(Path("peak").read_text()) / 1024)
