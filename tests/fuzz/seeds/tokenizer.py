"""Each kind of tokenizer, cut down to a few tokens, so that most mutations fall on its rules."""

import json
import shutil
import subprocess
from pathlib import Path

import tet

from oracle.real import BUILD
from text.vocabularies import kinds, write_gguf
from tiny.vocabulary import TEMPLATE

TOKENS = ["<unk>", "<s>", "</s>", "<0x0A>", "a", "b", "▁", "Ġ", "ab", "▁ab", "Ġab"]
MERGES = ["a b", "▁ ab", "Ġ ab"]
CONFIG = {
    "bos_token": {"content": "<s>"},
    "legacy": False,
    "added_tokens_decoder": {"30": {"content": "<|im_end|>", "special": True}},
    "chat_template": "{{ '<|im_start|>system\\nYou are it.<|im_end|>\\n' }}" + TEMPLATE,
}


def packed(folder):
    """The tokenizer's image, which a folder serves as a packed model does."""
    shutil.copytree(BUILD / "tiny/llama", "model", dirs_exist_ok=True)
    for path in folder.glob("tokenizer*"):
        shutil.copy(path, "model")
    subprocess.run([BUILD / "bin/tet-pack", "model", "-o", "a.tet"], check=True)
    image = tet.open("a.tet").read_numpy("lamina/vocabulary.bin").tobytes()
    return b"\n==> config.json\n\n==> vocabulary.bin\n" + image.replace(bytes(512), b"<gap>")


def seeds():
    for name, tokenizer in kinds().items():
        whole = json.loads(tokenizer.to_str())
        whole["model"] |= {"vocab": {t: i for i, t in enumerate(TOKENS)}, "merges": MERGES}
        whole["added_tokens"] = whole["added_tokens"][:6]
        for id, token in enumerate(whole["added_tokens"][3:], len(TOKENS)):
            token["id"] = id
        Path(name).mkdir()
        Path(name, "tokenizer.json").write_text(json.dumps(whole))
        Path(name, "tokenizer_config.json").write_text(json.dumps(CONFIG))
        Path(name, "config.json").write_text('{"vocab_size": 32, "eos_token_id": [2, 3]}')
        yield name
        yield packed(Path(name))
    common = {"tokens": TOKENS, "token_type": [2, 3, 3, 6, 1, 1, 1, 1, 1, 4, 1], "bos_token_id": 1}
    for keys in (
        {"model": "gpt2", "pre": "qwen2", "merges": MERGES},
        {"model": "gemma4", "merges": MERGES},
        {"model": "llama", "scores": [-float(i) for i in range(len(TOKENS))]},
    ):
        write_gguf(Path("a.gguf"), **common | keys)
        yield "a.gguf"
