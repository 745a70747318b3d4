"""Mixtures of experts from a cold disk, in a cgroup of 35% of the file, beside llama.cpp."""

import os
import re
import statistics
import subprocess
from pathlib import Path

from bench import cramped
from bench.harness import ROUNDS, Result, report, tool
from bench.models import random_model
from oracle import real

PROMPT_TOKENS, NEW_TOKENS = 512, 48
TEXT = Path("/usr/share/common-licenses/GPL-3")
THREADS = str(len(os.sched_getaffinity(0)))


def output(*command, text=b""):
    return subprocess.run(command, input=text, capture_output=True, check=True)


def number(pattern, text):
    found = re.search(pattern, text.decode(errors="replace"))
    return float(found[1]) if found else 0


def prompt_for(model):
    words = " ".join(TEXT.read_text().split()[50:]).encode()
    ids = output(tool("token-encode"), model, text=words).stdout.split()[:PROMPT_TOKENS]
    return output(tool("token-decode"), model, text=b" ".join(ids)).stdout


def lamina(model, prompt, within, *options, tokens=NEW_TOKENS):
    """Seconds a token in prefill and in decode, and the bytes of experts that were read."""
    command = [tool("lamina"), "generate", model, "-n", str(tokens + 1), "--seed", "1", *options]
    command += ["--ignore-eos", "--no-cache", "--no-draft", "--stats"]
    stats = output(*within, *command, text=prompt).stderr
    loading = number(r"read in ([\d.]+) s", stats)  # llama.cpp does that as it goes
    return {
        "prefill": (loading + number(r"prefill: .*?([\d.]+) s,", stats)) / PROMPT_TOKENS,
        "decode": number(r"decode: .*?([\d.]+) s,", stats) / NEW_TOKENS,
        "bytes": number(r"(\d+) bytes read", stats),
    }


def llama(model, prompt, within, *options):
    """It is killed unless it maps the file and leaves the weights as they are."""
    command = [real.llama_tool("llama-completion"), "-m", model, "-p", prompt, "-t", THREADS]
    command += ["-n", str(NEW_TOKENS + 1), "-c", "640", "--seed", "1", "--ignore-eos", "-no-cnv"]
    stats = output(*within, *command, "--no-repack", "--no-warmup", "-fit", "off", *options).stderr
    return {
        "prefill": number(r"prompt eval time.*?([\d.]+) ms per token", stats) / 1e3,
        "decode": number(r"  eval time.*?([\d.]+) ms per token", stats) / 1e3,
    }


def cold(engine, model, *options, **more):
    prompt = prompt_for(model)
    cramped.make_cold(model)
    with cramped.cgroup(model.stat().st_size * 35 // 100) as within:
        return engine(model, prompt, within, *options, **more)


def check_overlap(model, decode):
    """Reading should hide behind computing, or the other way round."""
    prompt = prompt_for(model)
    in_ram = [lamina(model, prompt, [])["decode"] for _ in range(2)][-1]
    missed = (cold(lamina, model)["bytes"] - cold(lamina, model, tokens=0)["bytes"]) / NEW_TOKENS
    rate = cramped.disk_rate(model)
    print(
        f"  a token takes {decode * 1e3:.1f} ms; {in_ram * 1e3:.1f} ms in RAM, and "
        f"{missed / 1e6:.0f} MB at {rate / 1e9:.2f} GB/s, add up to "
        f"{(in_ram + missed / rate) * 1e3:.1f} ms"
    )


def race(title, model):
    contenders = {
        "lamina": (lamina,),
        "llama.cpp": (llama, "-fa", "on"),
        "llama.cpp -fa off": (llama, "-fa", "off"),
    }
    rounds = [
        {name: cold(engine, model, *options) for name, (engine, *options) in contenders.items()}
        for _ in range(min(ROUNDS, 3))
    ]
    for phase in "prefill", "decode":
        results = {name: Result([r[name][phase] for r in rounds]) for name in contenders}
        report(f"{title}: {phase}", results, work=1, unit="tokens/s")
    check_overlap(model, statistics.median(r["lamina"]["decode"] for r in rounds))


def main():
    if os.geteuid():
        return print("experts: skipped, since only root can make a memory cgroup")
    race("Granite 3.1 1B-A400M Q8_0", real.gguf("granite", "q8_0"))
    race(
        "OLMoE Q4_K_M, whose random weights route unrealistically",
        random_model("OLMoE-1B-7B", "q4_k_m"),
    )
