"""Runs fuzz targets, and reports each as a test, with the number of inputs that it tried.

A target is a file seeds/NAME.py, whose seeds() yields bytes, or the paths of files and folders. It
starts in an empty folder. The program is targets/NAME.c or, where there is none, targets/source.c.
"""

import argparse
import contextlib
import importlib
import os
import re
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(os.environ["LAM_BUILD"])
HOME = BUILD / "fuzz"
NAMES = sorted(path.stem for path in Path(__file__).parent.glob("seeds/*.py"))
# The time limit is for one input, on a machine that may be busy.
OPTIONS = [
    "-seed=1",
    "-entropic_scale_per_exec_time=1",
    "-malloc_limit_mb=256",
    "-timeout=120",
    "-print_final_stats=1",
    "-print_funcs=0",
]
UBSAN = {"UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1"}


def as_bytes(seed):
    """A folder takes the form that input.h describes."""
    if isinstance(seed, bytes):
        return seed
    if not (seed := Path(seed)).is_dir():
        return seed.read_bytes()
    files = sorted(path for path in seed.rglob("*") if path.is_file())
    return b"".join(b"\n==> %s\n%s" % (bytes(f.relative_to(seed)), f.read_bytes()) for f in files)


def sow(name):
    corpus = HOME / "corpus" / name
    corpus.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for number, seed in enumerate(importlib.import_module(f"fuzz.seeds.{name}").seeds()):
            (corpus / f"seed-{number}").write_bytes(as_bytes(seed))


def processor_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def wait(process, seconds):
    """libFuzzer's own limit counts wall time, of which a busy machine gives it little."""
    while process.poll() is None:
        if processor_seconds(process) >= seconds:
            process.send_signal(signal.SIGUSR1)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.2)


def fuzz(name, seconds):
    own = Path(__file__).parent / "targets" / f"{name}.c"
    program = BUILD / "address/fuzzers" / (name if own.exists() else "source")
    command = [program, *OPTIONS, f"-artifact_prefix={HOME}/{name}-", HOME / "corpus" / name]
    log = HOME / f"{name}.log"
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch, log.open("w") as output:
        env = os.environ | UBSAN | {"TMPDIR": scratch}
        process = subprocess.Popen(command, cwd=scratch, env=env, stdout=output, stderr=output)
        wait(process, seconds)
    said = log.read_text(errors="replace")
    if process.returncode:
        report = [line for line in said.splitlines() if not re.match(r"#\d+\t", line)]
        print(f"not ok - fuzz {name}", *report[-200:], sep="\n# ", flush=True)
    else:
        runs = int(re.search(r"number_of_executed_units: (\d+)", said)[1])
        edges = re.findall(r" cov: (\d+)", said)[-1]
        print(f"ok - fuzz {name}: {runs:,} runs, {edges} edges", flush=True)
    return process.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("names", nargs="*")
    args = parser.parse_args()
    names = args.names or NAMES
    for name in names:
        sow(name)
    with ThreadPoolExecutor(args.jobs) as pool:
        passed = list(pool.map(lambda name: fuzz(name, args.seconds), names))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
