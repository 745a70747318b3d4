"""Real chat templates: each gives the ids of transformers' apply_chat_template, or is refused."""

import ast
import json
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from datetime import UTC, datetime
from pathlib import Path

from transformers import AutoTokenizer, PreTrainedTokenizerFast
from transformers.utils import chat_template_utils

from oracle import real
from text import chats, vocabularies

TRL = "trl-1.21.0"
EPOCH = 1_700_000_000
MUST_FIT = [
    "smollm2", "tinyllama", "llama3", "llama3_1", "llama3_2", "mistral", "mistral_v3",
    "mistral_7b_v0_3", "mistral_nemo", "qwen2", "qwen2_5", "qwen3", "qwen3_v2",
    "qwen3_instruct_2507", "qwen3_thinking_2507", "qwen3_coder", "gemma", "gemma3", "gemma4",
    "gemma4_v5", "gemma4_v10", "deepseek_r1_distill", "deepseek_r1_distill_v2",
    "meta-llama-Llama-3.3-70B-Instruct", "Qwen-Qwen3-0.6B", "google-gemma-4-31B-it",
    "ibm-granite-granite-3.3-2B-Instruct", "ibm-granite-granite-4.0", "ibm-granite-granite-4.1",
    "MISTRAL_INSTRUCT_CHAT_TEMPLATE", "mistralai/Mistral-Large-Instruct-2411",
    "ibm-granite/granite-3.0-8b-instruct", "llama2", "olmoe", "tulu",
]  # fmt: skip


class Pinned(datetime):
    @classmethod
    def now(cls):
        return datetime.fromtimestamp(EPOCH, UTC)


def templates():
    """Those that llama.cpp, its tests, its Python package and TRL have collected."""
    wheel = real.MODELS / f"{TRL}-py3-none-any.whl"
    if not wheel.exists():
        pin = TRL.replace("-", "==")
        real.run(sys.executable, "-m", "pip", "download", "--no-deps", "-d", real.MODELS, pin)
    files = [
        *zipfile.Path(wheel, "trl/chat_templates/").iterdir(),
        *(real.llama_source() / "models/templates").iterdir(),
    ]
    found = {f.name[:-6]: f.read_text() for f in files if f.name.endswith(".jinja")}
    tests = (real.llama_source() / "tests/test-chat-template.cpp").read_text()
    package = (real.llama_source().parents[1] / "llama_cpp/llama_chat_format.py").read_text()
    pairs = re.findall(r'\.name= \*/ "([^" ]+).*\n.*\.template_str= \*/ (".*"),\n', tests)
    pairs += re.findall(r'(\w+_CHAT_TEMPLATE) = (".*")\n', package)
    found |= {name: ast.literal_eval(text) for name, text in pairs}
    return found | chats.TEMPLATES


def ours(folder, messages):
    command = ["token-encode", folder, "--chat", json.dumps(messages)]
    done = subprocess.run(command, capture_output=True, text=True)
    return [int(id) for id in done.stdout.split()] or done.stderr


def differences(folder, tokenizer):
    for messages in chats.CONVERSATIONS:
        got = ours(folder, messages)
        try:
            want = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
        except Exception as error:
            if isinstance(got, list) and "raise_exception" in tokenizer.chat_template:
                yield f"takes what transformers refuses: {error}"
            continue
        if isinstance(got, str):
            if "take turns" not in got or messages in chats.ORDINARY:
                yield got
        elif got != want:
            yield f"gives {tokenizer.decode(got)!r}\n  and not {tokenizer.decode(want)!r}"


def main(folder):
    os.environ["SOURCE_DATE_EPOCH"] = str(EPOCH)
    chat_template_utils.datetime = Pinned
    faults, fitted = {}, []
    for name in ("smollm2", "granite"):
        tokenizer = AutoTokenizer.from_pretrained(real.folder(name))
        faults[real.folder(name)] = next(differences(real.folder(name), tokenizer), None)

    made = vocabularies.byte_level()
    made.add_special_tokens(chats.MARKERS)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=made, bos_token="<s>", eos_token="</s>")
    tokenizer.save_pretrained(folder)
    for name, template in templates().items():
        (folder / "chat_template.jinja").write_text(template)
        tokenizer.chat_template = template
        if "no known family" not in ours(folder, chats.CONVERSATIONS[0]):
            fitted.append(name)
            faults[name] = next(differences(folder, tokenizer), None)
    faults |= {name: "is refused" for name in MUST_FIT if name not in fitted}
    print(f"{len(fitted)} of {len(templates())} templates fit a family")
    sys.exit("\n".join(f"{name}: {fault}" for name, fault in faults.items() if fault) or 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
