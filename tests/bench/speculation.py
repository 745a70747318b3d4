"""Decoding real text with drafts and without, beside llama.cpp's plain decode and its own lookup.

Each engine reports the time of its own decode. Their greedy texts may part, so rates are compared.
"""

import re
import subprocess

from bench.harness import compare, tool
from oracle import real

TOKENS = 200
REPORT = """\
The harbour authority met on Tuesday to discuss the repair of the northern pier, which was damaged \
in the storms of last winter. The chief engineer reported that forty of the wooden piles must be \
replaced, and that the work would take about six months. The fishing cooperative asked that the \
repairs begin after the herring season, since its boats have no other place to unload their catch. \
The treasurer said that the reserve fund would cover half of the cost, and proposed a small rise \
in mooring fees to pay for the rest. The members agreed to invite bids from three firms, and to \
vote on the fees at their next meeting in March."""
CODE = """\
def read_orders(path):
    orders = []
    with open(path) as f:
        for line in f:
            name, price, count = line.strip().split(",")
            orders.append({"name": name, "price": float(price), "count": int(count)})
    return orders

def total(orders, discount):
    result = 0
    for order in orders:
        if order["count"] > 10:
            result += order["price"] * order["count"] * (1 - discount)
        else:
            result += order["price"] * order["count"]
    return result"""
TASKS = {
    "editing": f"```python\n{CODE}\n```\n\nRewrite this code with `result` renamed to `amount`.",
    "quoting": f"{REPORT}\n\nRepeat the text above word for word.",
    "summarizing": f"{REPORT}\n\nSummarize the text above.",
    "free writing": "Write a short story about a lighthouse keeper.",
}


def output(*command, stdin=b""):
    return subprocess.run(command, input=stdin, capture_output=True, check=True)


def rated(pattern, *command):
    """A contender whose command prints its tokens a second on standard error."""
    return lambda: 1 / float(re.findall(pattern, output(*command).stderr)[-1])


def llama_lookup():
    """llama.cpp's example of drafting from the text so far, linked against our build of it."""
    path, source = real.BUILD / "llama-lookup", real.llama_source()
    if not path.exists():
        libraries = real.llama_tool("llama-completion").parent
        flags = [f"-I{source / part}" for part in ("common", "include", "ggml/include", "vendor")]
        flags += [f"-L{libraries}", f"-Wl,-rpath,{libraries}"]
        flags += ["-lllama-common", "-lllama", "-lggml", "-lggml-base"]
        real.run("clang++-19", "-O1", source / "examples/lookup/lookup.cpp", *flags, "-o", path)
    return path


def contenders(model, question, temperature):
    ids = output(tool("token-encode"), model, "--user", question).stdout
    prompt = output(tool("token-decode"), model, "--special", stdin=ids).stdout
    both = ["-n", str(TOKENS), "--temp", str(temperature), "--seed", "1", "--threads", "2"]
    ours = [tool("lamina"), "generate", model, "--chat", question, *both, "--stats", "--no-cache"]
    theirs = ["-m", model, "-p", prompt, *both, "-c", "1024", "--fit", "off", "--perf"]
    plain = [real.llama_tool("llama-completion"), *theirs, "-no-cnv"]
    return {
        "lamina": rated(rb"([\d.]+) a second", *ours),
        "lamina --no-draft": rated(rb"([\d.]+) a second", *ours, "--no-draft"),
        "llama.cpp": rated(rb" eval time .* ([\d.]+) tokens per second", *plain),
        "llama.cpp lookup": rated(rb"decoded .* ([\d.]+) t/s", llama_lookup(), *theirs),
    }


def main():
    for model in real.gguf("smollm2", "q8_0"), real.gguf("granite", "q8_0"):
        for task, question in TASKS.items():
            entrants = contenders(model, question, 0.8 if task == "free writing" else 0)
            compare(f"{task}, {model.name}", entrants, work=1, unit="tokens/s", warm_up=False)
