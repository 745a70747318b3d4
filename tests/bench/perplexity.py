"""Scoring a text, as whole processes. llama.cpp computes logits for only half of each window."""

from bench.harness import compare, timed, tool
from oracle import real

TEXT = "/usr/share/common-licenses/GPL-3"
WINDOWS = 4


def main():
    model = real.gguf("smollm2", "q8_0")
    ours = [tool("lamina"), "perplexity", model, TEXT, "--windows", str(WINDOWS), "--no-cache"]
    theirs = [real.llama_tool("llama-perplexity"), "-m", model, "-f", TEXT, "--no-warmup"]
    contenders = {
        "lamina perplexity": timed(*ours, "--threads", "2"),
        "llama.cpp": timed(*theirs, "--chunks", str(WINDOWS), "-c", "512", "-t", "2"),
    }
    compare(f"perplexity, {model.name}", contenders, work=512 * WINDOWS, unit="tokens/s")
