"""Other engines as contenders, through their llama-bench."""

import json
import math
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
    """Tries each likely set of flags once, and keeps the fastest. Where that is far slower
    than `rival`, in seconds, it is not run again; but short decode varies too much to tell."""

    def __init__(self, program, work, rival):
        if not has_vector_code(program):
            raise SystemExit(f"bench: {program} has no vector code, so it is no baseline")
        self.program, self.work, self.peak = program, work, None
        self.seconds, self.flags = math.inf, None
        rival = rival if work.prompt > 1 else math.inf
        for flags in (
            (["-rtr", "1"], ["-rtr", "0"]) if is_ik(program) else (["-fa", "1"], ["-fa", "0"])
        ):
            if (seconds := self.run(flags)) < self.seconds:
                self.seconds, self.flags = seconds, flags
            if self.seconds > 1.5 * rival:
                break
        self.once = self.seconds > 1.25 * rival

    def __str__(self):
        name = "ik_llama.cpp" if is_ik(self.program) else "llama.cpp"
        return " ".join([name, *(self.flags or ())]) + ", once" * self.once

    def __call__(self):
        return self.seconds if self.once else self.run(self.flags)

    def run(self, flags):
        """Returns infinity if the peer cannot run the model."""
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
        return (
            math.inf if done.returncode else self.work.tokens / json.loads(done.stdout)[0]["avg_ts"]
        )


def peers(work, isa=""):
    """Our build of llama.cpp and those in LAM_PEER_BENCH; for "avx2", in LAM_PEER_BENCH_AVX2."""
    named = os.environ.get(f"LAM_PEER_BENCH_{isa.upper()}".rstrip("_"), "").split(":")
    found = {}
    for program in [*filter(None, named), real.llama_tool("llama-bench", isa)]:
        peer = Peer(program, work, min((p.seconds for p in found.values()), default=math.inf))
        if peer.flags:
            found[f"{peer} ({len(found) + 1})" if str(peer) in found else str(peer)] = peer
        else:
            print(f"{peer} fails on {work}")
    return found
