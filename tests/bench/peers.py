"""Other engines as contenders, through their llama-bench."""

import json
import os
import platform
import subprocess
from functools import cache
from pathlib import Path

from bench.harness import THREADS, weighed
from oracle import real


@cache
def is_ik(program):
    """ik_llama.cpp has its own flags."""
    usage = subprocess.run([program, "--help"], capture_output=True, text=True)
    return "--run-time-repack" in usage.stdout + usage.stderr


@cache
def has_vector_code(program):
    """Some packages are built for the oldest x86-64, and are many times slower. NEON is a given."""
    if platform.machine() != "x86_64":
        return True
    linked = subprocess.run(["ldd", program], capture_output=True, text=True).stdout.split()
    libraries = [word for word in linked if word.startswith("/") and "ggml" in Path(word).name]
    files = [*Path(program).parent.glob("libggml-cpu*.so"), *libraries, program]
    search = 'objdump -d "$@" | grep -q "pmaddubsw.*%[yz]mm\\|vpdpbusd"'
    return subprocess.run(["sh", "-c", search, "sh", *files]).returncode == 0


class Peer:
    """Tries each likely set of flags once, and keeps the fastest."""

    def __init__(self, program, work):
        if not has_vector_code(program):
            raise SystemExit(f"bench: {program} has no vector code, so it is no baseline")
        self.program, self.work, self.peak = program, work, None
        choices = (["-rtr", "0"], ["-rtr", "1"]) if is_ik(program) else (["-fa", "1"], ["-fa", "0"])
        trials = {seconds: flags for flags in choices if (seconds := self.run(flags))}
        self.flags = trials[min(trials)] if trials else None

    def __str__(self):
        return " ".join(
            ["ik_llama.cpp" if is_ik(self.program) else "llama.cpp", *(self.flags or ())]
        )

    def __call__(self):
        return self.run(self.flags)

    def run(self, flags):
        """Returns None if the peer cannot run the model."""
        prompt, steps = self.work.prompt, self.work.steps
        if not steps:
            test = f"-p {prompt} -n 0"
        elif is_ik(self.program):
            test = f"-p 0 -n 0 -gp {prompt},{steps}"
        else:
            test = f"-p 0 -n {steps} -d {prompt}"
        command = [
            self.program,
            "-m",
            self.work.model,
            *f"{test} -t {THREADS} -r 1 -o json".split(),
        ]
        done = subprocess.run(weighed(command + flags), capture_output=True)
        self.peak = int(done.stderr.split()[-1]) << 10
        return None if done.returncode else self.work.tokens / json.loads(done.stdout)[0]["avg_ts"]


def peers(work, isa=""):
    """Our build of llama.cpp and those in LAM_PEER_BENCH; for "avx2", in LAM_PEER_BENCH_AVX2."""
    named = os.environ.get(f"LAM_PEER_BENCH_{isa.upper()}".rstrip("_"), "").split(":")
    found = {}
    for program in [real.llama_tool("llama-bench", isa), *filter(None, named)]:
        peer = Peer(program, work)
        if peer.flags:
            found[f"{peer} ({len(found) + 1})" if str(peer) in found else str(peer)] = peer
        else:
            print(f"{peer} fails on {work}")
    return found
