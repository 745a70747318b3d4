"""experts routes|answer|preference: holds mixtures of experts to other engines, and to limits."""

import io
import json
import re
import subprocess
import sys
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np

from model.run import TINY, logits, text
from oracle import engines, real
from oracle.models import real_ids
from tiny.architectures.moe import GraniteMoe, Olmoe, Qwen3Moe
from tiny.files import write_gguf
from tiny.maths import relative_error


def run(*command, stdin=""):
    return subprocess.run(command, input=stdin.encode(), capture_output=True, check=True)


def dumped(folder, label):
    """[layers, tokens, width]"""
    paths = sorted(Path(folder).glob(f"*[0-9]_{label}.bin"))
    converted = (run("tensor-dump", path, "--to", "npy").stdout for path in paths)
    return np.array([np.load(io.BytesIO(data)) for data in converted])


def compare_routes(path, ids, noise):
    """Where a token first takes other experts in llama.cpp, it must have been a near tie. The
    other tokens' logits must agree, within the `noise` of llama.cpp's rounding."""
    ours, theirs = f"{path.name}.ours", f"{path.name}.theirs"
    want = logits(path, ids, "--exact", "--dump", ours, "--dump-only", "router_*")
    run("lamina-capture-llamacpp", path, "--dump", theirs, stdin=text(ids))
    swapped = (dumped(ours, "router_weights") != 0) != (dumped(theirs, "router_weights") != 0)
    scores, parted = dumped(ours, "router_logits"), swapped.any(-1)
    firsts = [(parted[:, t].argmax(), t) for t in parted.any(0).nonzero()[0]]
    gap = max((np.ptp(scores[at][swapped[at]]) / np.ptp(scores[at]) for at in firsts), default=0)
    [got] = dumped(theirs, "logits")
    error = np.median([relative_error(got[t], want[t]) for t in (~parted.any(0)).nonzero()[0]])
    print(
        f"# {path.name:44} {parted.mean():5.1%} of choices differ, "
        f"first by {gap:.1%} of the range at most; logits {error:.1e}"
    )
    assert parted.mean() < 0.15 and gap < 0.1 and error < noise


def routes():
    ids = (TINY / "ids").read_text().split()[:64]
    for name in "olmoe", "qwen3moe", "granitemoe":
        compare_routes(TINY / f"{name}.gguf", ids, 0.005)
    wide = {"hidden_size": 256, "intermediate_size": 256, "head_dim": 64}
    for model in (
        Olmoe("q4_k", **wide),
        Olmoe("q2_k", **wide),
        Qwen3Moe("q5_k", moe_intermediate_size=256, **wide),
        Qwen3Moe("q3_k", moe_intermediate_size=256, **wide),
        GraniteMoe("q6_k", **wide),
    ):
        write_gguf(model, path := Path(f"{model.architecture}-{model.kind}.gguf"))
        compare_routes(path, ids, 0.06)
    compare_routes(real.gguf("granite", "q8_0"), real_ids("granite", 64), 0.06)


def answer():
    import torch
    from transformers import AutoTokenizer

    folder, question = real.folder("granite"), "What is the capital of France? Answer briefly."
    system = "You are a helpful assistant."  # the template's own names today's date
    messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
    tokenizer, model = AutoTokenizer.from_pretrained(folder), engines.transformers_model(folder)
    prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    [ids] = model.generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=16).tolist()
    want = tokenizer.decode(ids[len(prompt) :], skip_special_tokens=True)
    error = relative_error(
        logits(folder, ids, "--exact"), model(torch.tensor([ids])).logits[0].numpy()
    )
    print(f"# {want!r}; logits {error:.1e}")
    assert "Paris" in want and error < 1e-4
    for path in folder, real.gguf("granite", "q8_0"):
        options = ["--no-cache", "--mem", "350M", "--temp", "0", "-n", "16", "--system", system]
        assert run("lamina", "generate", path, "--chat", *options, question).stdout.decode() == want


def preference():
    """On prose that the model does not know by heart, as it does the licences."""
    path, prose = real.gguf("granite", "q8_0"), " ".join(topics["objects"].split())
    ids = run("token-encode", path, prose).stdout.decode().split()[:384]
    read = []
    for strength in "0", "0.25":
        options = ["--logits", "all", "--stats", "--mem", str(path.stat().st_size * 35 // 100)]
        lines = "\n".join(ids)
        done = run("layer-run", path, *options, "--prefer-cached", strength, stdin=lines)
        Path(strength).write_bytes(done.stdout)
        read.append(int(re.search(rb"(\d+) bytes read", done.stderr)[1]))
    ratio = json.loads(run("logit-score", "0", "0.25", "--json").stdout)["ratio"]
    print(f"# {1 - read[1] / read[0]:.1%} fewer bytes, {ratio - 1:+.2%} perplexity")
    assert read[1] <= 0.75 * read[0] and ratio <= 1.01


if __name__ == "__main__":
    {"routes": routes, "answer": answer, "preference": preference}[sys.argv[1]]()
