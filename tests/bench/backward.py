"""Forward and backward for GPT-2 on 256 tokens, beside PyTorch on as many threads.

Ours is a whole process, which maps the model; PyTorch has loaded it beforehand.
"""

import subprocess
import tempfile
from pathlib import Path

from bench.harness import THREADS, clocked, compare, timed, tool
from oracle import real

TOKENS = 256
LICENSE = Path(__file__).parents[2] / "LICENSE"


def main():
    import torch
    from transformers import AutoModelForCausalLM, logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    torch.set_num_threads(THREADS)
    folder = real.folder("gpt2")
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    text = subprocess.check_output([tool("token-encode"), folder], input=LICENSE.read_bytes() * 2)
    words = text.split()[:TOKENS]
    ids = torch.tensor([[int(word) for word in words]])

    def autograd():
        model.zero_grad()
        inputs = model.get_input_embeddings()(ids).requires_grad_()
        model(inputs_embeds=inputs, labels=ids, use_cache=False).loss.backward()

    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(b" ".join(words))
        for what, options in {"and the weights": ["--grad-weights"], "alone": []}.items():
            model.requires_grad_(bool(options))
            command = [tool("layer-run"), folder, "--backward", f"--threads={THREADS}", *options]
            contenders = {"lamina": timed(*command, stdin=file.name), "pytorch": clocked(autograd)}
            compare(f"GPT-2, {TOKENS} tokens, gradients of the checkpoints {what}", contenders)
