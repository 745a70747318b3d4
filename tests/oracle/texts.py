"""python -m oracle.texts FOLDER PROMPT TEXT: what transformers writes and scores, greedily in f32.

NAME.txt    each real model's 40 tokens after PROMPT
chat.json   three turns with SmolLM2
perplexity  GPT-2's on the file TEXT, in windows of 512 tokens
"""

import json
import sys
from pathlib import Path

import torch
from transformers import AutoTokenizer

from oracle import real
from oracle.engines import transformers_model

QUESTIONS = [
    "What is the capital of France?",
    "Name a river that flows through it.",
    "Translate «merci beaucoup» 🙂 into English.",
]


def continuation(model, tokenizer, inputs):
    ids = model.generate(**inputs, do_sample=False, max_new_tokens=40)[0]
    new = ids[inputs["input_ids"].shape[1] :]
    return tokenizer.decode(new, skip_special_tokens=True, clean_up_tokenization_spaces=False)


def conversation(model, tokenizer):
    messages = []
    for question in QUESTIONS:
        messages.append({"role": "user", "content": question})
        inputs = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
        messages.append({"role": "assistant", "content": continuation(model, tokenizer, inputs)})
    return messages


def perplexity(model, tokenizer, text):
    windows = torch.tensor([tokenizer.encode(text)]).split(512, dim=1)
    losses = [(model(ids, labels=ids).loss.item(), ids.shape[1] - 1) for ids in windows]
    tokens = sum(count for _, count in losses)
    mean = torch.tensor(sum(loss * count for loss, count in losses) / tokens, dtype=torch.float64)
    return {"tokens": tokens, "perplexity": mean.exp().item()}


def main(out, prompt, text):
    for name in "gpt2", "smollm2":
        folder = real.folder(name)
        pair = _, tokenizer = transformers_model(folder), AutoTokenizer.from_pretrained(folder)
        written = continuation(*pair, tokenizer(prompt, return_tensors="pt"))
        (out / f"{name}.txt").write_text(written)
        if name == "gpt2":
            (out / "perplexity").write_text(json.dumps(perplexity(*pair, text)))
        else:
            (out / "chat.json").write_text(json.dumps(conversation(*pair)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]).read_text())
