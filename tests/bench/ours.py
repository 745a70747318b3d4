"""Lamina as a contender: its real pipeline, without the disk cache or drafts.

A first, untimed run is held to contract.json: the model, the prompt, and the count and digest of
the logits. Each timed run must then draw the same tokens. LAM_BENCH_PIN=1 writes the contract
instead, which is needed whenever the arithmetic changes.
"""

import os
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

from bench.harness import THREADS, tool, weighed
from oracle import real

PINNING = "LAM_BENCH_PIN" in os.environ
CONTRACT = Path(__file__).with_name("contract.json")


def packed(model):
    path = model.with_suffix(".tet")
    if not path.exists():
        real.run(tool("tet-pack"), model, "-o", path)
    return path


def verify(cases, counted=False):
    arguments = [CONTRACT, *(f"{name}={path}" for name, path in cases.items())]
    if PINNING:
        for options in (["--write"],) * counted + (["--write", "--sha256"],):
            real.run(tool("bench-verify"), *options, *arguments)
    done = subprocess.run([tool("bench-verify"), *arguments], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"bench: the run breaks its contract\n{done.stdout}{done.stderr}")


@cache
def verify_model(model):
    verify({model.stem: model})


class Pipeline:
    def __init__(self, work, path=None, stages=1, isa=""):
        self.work, self.path, self.stages, self.isa = work, path or work.model, stages, isa
        self.peak = None  # in bytes, all the processes together
        verify_model(work.model)
        with tempfile.TemporaryDirectory() as scratch:
            prompt, logits = Path(scratch, "prompt"), Path(scratch, "logits")
            prompt.write_text(work.ids)
            _, self.drawn = self.run(logits)
            verify({f"{work}: prompt": prompt})
            verify({f"{work}: logits": logits}, counted=True)

    def __call__(self):
        seconds, drawn = self.run()
        assert drawn == self.drawn, "a timed run drew other tokens than the one that was verified"
        return seconds

    def start(self, source, feed, logits):
        shares = (f"--layers={i + 1}/{self.stages}" for i in range(self.stages))
        commands = [[tool("layer-run"), self.path, f"-t{THREADS}", share] for share in shares]
        commands += [["tee", logits]] if logits else []
        commands += [[tool("token-sample"), self.path, "--temp=0", "--ignore-eos", "--no-draft"]]
        if self.work.steps:  # A shell opens the loop, since time(1) would hold it open for ever.
            opening = ["sh", "-c", f'exec "$@" 3>/proc/{os.getpid()}/fd/{feed}', "sh"]
            commands[-1] = [*opening, *commands[-1], "--feed=3", f"-n{self.work.steps + 1}"]
        environment, processes = os.environ | {"LAM_ISA": self.isa}, []
        for command in commands:
            ends = {"stdin": source, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            processes.append(subprocess.Popen(weighed(command), env=environment, **ends))
            source.close()
            source = processes[-1].stdout
        return processes, source

    def run(self, logits=None):
        """Like llama-bench, it times neither loading nor a first pass, which warms up."""
        reading, feed = os.pipe()
        processes, answers = self.start(os.fdopen(reading), feed, logits)
        line = f"@0 {self.work.ids}\n".encode()
        with os.fdopen(feed, "wb") as prompts:
            prompts.write(line)
            prompts.flush()
            drawn = [answers.readline()]
            start = time.perf_counter()
            prompts.write(b"" if self.work.steps else line)
        drawn += [answers.readline() for _ in range(self.work.steps or 1)]
        seconds = time.perf_counter() - start
        said = [process.stderr.read() for process in processes]
        assert all(drawn) and not any(process.wait() for process in processes), said
        self.peak = sum(int(words.split()[-1]) for words in said) << 10
        return seconds, drawn
