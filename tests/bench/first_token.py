"""From a short prompt to the first token, as whole processes, with the file in the page cache."""

from bench.harness import compare, timed, tool
from bench.models import random_model
from oracle import real

PROMPT = "Alan Turing theorized that computers would one day become"


def contenders(model):
    """llama.cpp starts soonest with a small context, no warm-up and no fitting to memory."""
    ours = [tool("lamina"), "generate", model, PROMPT, "-n1", "--threads", "2", "--no-cache"]
    theirs = [real.llama_tool("llama-completion"), "-m", model, "-p", PROMPT, "-n", "1", "-t", "2"]
    theirs += ["-c", "256", "-no-cnv", "--no-warmup", "--fit", "off"]
    return {
        "lamina generate": timed(*ours),
        "llama.cpp": timed(*theirs),
        "llama.cpp --no-repack": timed(*theirs, "--no-repack"),
    }


def main():
    for model in (
        real.gguf("gpt2", "q8_0"),
        real.gguf("smollm2", "q8_0"),
        random_model("Qwen3-0.6B", "q8_0"),
        random_model("Llama-3.2-1B", "q4_k_m"),
    ):
        compare(f"first token, {model.name}", contenders(model))
