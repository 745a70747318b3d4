"""Conversations to try templates on, and templates for the families that no package carries."""

import sys
from pathlib import Path

from tokenizers import Tokenizer, models, pre_tokenizers

from tiny.vocabulary import TEMPLATE

MARKERS = [
    "<|im_start|>", "<|im_end|>", "<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>",
    "<|start_of_role|>", "<|end_of_role|>", "<|end_of_text|>", "<start_of_turn>", "<end_of_turn>",
    "<|turn>", "<turn|>", "[INST]", "[/INST]",
    "<｜User｜>", "<｜Assistant｜>", "<｜end▁of▁sentence｜>",
]  # fmt: skip
THOUGHTS = "<think>\nHm.\n</think>\n\n <|channel>thought\nWell.<channel|>Yes. "


def conversation(roles, *texts):
    names = {"s": "system", "u": "user", "a": "assistant"}
    return [{"role": names[r], "content": text} for r, text in zip(roles, texts, strict=True)]


ORDINARY = [
    conversation("u", "Why is the sky blue?"),
    conversation("u", "\n\u3000 {} {bos} 100% \t\n"),
    conversation("su", " Be brief.\n", "\n Héllo 🦙 "),
    conversation("uau", " One ", "\n Two\n", " Three"),
    conversation("suauau", "Think.", " Is it? ", THOUGHTS, "Sure?", "", "\nWhy?"),
]
CONVERSATIONS = [
    *ORDINARY,
    conversation("uu", "One", "Two"),
    conversation("uaau", "One", "Two", "Three", "Four"),
    conversation("uasu", "One", "Two", " Be brief. ", "Three"),
]

TULU = (
    "{% for message in messages %}{% if message['role'] == 'system' %}"
    "{{ '<|system|>\n' + message['content'] + '\n' }}{% elif message['role'] == 'user' %}"
    "{{ '<|user|>\n' + message['content'] + '\n' }}{% else %}"
    "{{ '<|assistant|>\n' + message['content'] + eos_token + '\n' }}{% endif %}{% endfor %}"
    "{{ '<|assistant|>\n' }}"
)
LLAMA2 = (
    "{% set opening = messages[0]['role'] == 'system' %}"
    "{% for message in (messages[1:] if opening else messages) %}"
    "{% set content = message['content'] %}{% if loop.first and opening %}"
    "{% set content = '<<SYS>>\\n' + messages[0]['content'] + '\\n<</SYS>>\\n\\n' + content %}"
    "{% endif %}{% if message['role'] == 'user' %}"
    "{{ bos_token + '[INST] ' + content.strip() + ' [/INST]' }}"
    "{% else %}{{ ' ' + content.strip() + ' ' + eos_token }}{% endif %}{% endfor %}"
)
TEMPLATES = {"tulu": TULU, "olmoe": "{{ bos_token }}" + TULU, "llama2": LLAMA2}


def write(folder):
    """A model folder with ChatML's template, where a token is a byte or a marker."""
    letters = pre_tokenizers.ByteLevel.alphabet()
    made = Tokenizer(models.BPE({letter: id for id, letter in enumerate(letters)}, []))
    made.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    made.add_special_tokens(["<s>", "</s>", *(m for m in MARKERS if "｜" not in m)])
    made.add_tokens([m for m in MARKERS if "｜" in m])
    made.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text('{"bos_token": "<s>", "eos_token": "</s>"}')
    (folder / "chat_template.jinja").write_text(TEMPLATE)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
