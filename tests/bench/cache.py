"""What the layer cache saves and costs: whole runs of `lamina generate` on a 1B-shaped model."""

import random
import shutil
import subprocess
import tempfile
from pathlib import Path

from bench.harness import measure, report, timed, tool
from bench.models import random_model
from oracle.real import BUILD

WORDS = "the river town market bread winter letter king road stone was had and of in by a"


def prose(tokens):
    """Each of these words is one token."""
    return " ".join(random.choices(WORDS.split(), k=tokens))


class Runs:
    def __init__(self, folder):
        self.model = random_model("Llama-3.2-1B", "q4_k_m")
        self.cache, self.text = Path(folder, "cache"), Path(folder, "text")

    def ask(self, question, *options, tokens=1):
        command = [tool("lamina"), "generate", self.model, question, "-n", str(tokens)]
        command += ["--temp", "0", "--ignore-eos", "--no-draft", *options]
        return timed(*command, stdin=self.text, env={"LAM_CACHE": str(self.cache)})()

    def off_and_cold(self, tokens=1):
        def cold():
            shutil.rmtree(self.cache, ignore_errors=True)
            return self.ask("What is this about?", tokens=tokens)

        return {
            "no cache": lambda: self.ask("What is this about?", "--no-cache", tokens=tokens),
            "lamina, cold cache": cold,
        }


def show_cost(title, results):
    report(title, results)
    ratio = results["lamina, cold cache"].median / results["no cache"].median
    print(f"  a cold cache costs {ratio - 1:+.1%} (the target is at most 5%)")


def document(runs):
    runs.text.write_text(prose(2000))
    ids = subprocess.check_output([tool("token-encode"), runs.model, runs.text.read_text()])
    first = measure(runs.off_and_cold(), warm_up=False)
    second = measure({"lamina, second question": lambda: runs.ask(f"Who {prose(12)}?")}, rounds=5)
    show_cost(f"first token about a document of {len(ids.split())} tokens", first | second)
    ratio = first["lamina, cold cache"].median / second["lamina, second question"].median
    print(f"  the second question takes 1/{ratio:.0f} of the first's time (the target is 1/20)")


def short_prompt(runs):
    runs.text.write_text("")
    show_cost("first token of a short prompt", measure(runs.off_and_cold(), rounds=21))


def decoding(runs):
    runs.text.write_text("")
    show_cost("an answer of 128 tokens", measure(runs.off_and_cold(128), warm_up=False))


def main(parts=(short_prompt, decoding, document)):
    random.seed(0)
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:  # /tmp may be memory
        for part in parts:
            part(Runs(folder))
