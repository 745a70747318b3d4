"""python -m pipelines.expected FOLDER: what the NumPy reference says of the tiny llama.

story       its greedy continuation of PROMPT
chat.json   its greedy answers to QUESTIONS, in ChatML
perplexity  of the licence's start, in windows of 50 tokens
"""

import json
import sys
from pathlib import Path

import numpy as np

from pipelines.streams import softmax
from tiny import models, vocabulary

PROMPT = "the Software is"
QUESTIONS = ["Who?", "And why not?"]

model, tokenizer = models()["llama"], vocabulary.tokenizer()


def greedy(text, count):
    ids = tokenizer.encode(text).ids
    for _ in range(count):
        ids.append(int(model.logits(np.array(ids))[-1].argmax()))
        assert ids[-1] >= len(vocabulary.MARKERS), "choose a prompt that does not end so soon"
    return tokenizer.decode(ids[-count:])


def conversation():
    messages = [{"role": "system", "content": "Be brief."}]
    for question in QUESTIONS:
        messages.append({"role": "user", "content": question})
        text = "".join("<|im_start|>{role}\n{content}<|im_end|>\n".format(**m) for m in messages)
        answer = greedy(text + "<|im_start|>assistant\n", 6)
        messages.append({"role": "assistant", "content": answer})
    return messages


def perplexity(text):
    ids, losses = np.array(tokenizer.encode(text).ids), []
    for window in np.split(ids, range(50, len(ids), 50)):
        chances = softmax(model.logits(window))
        losses += [-np.log(chances[i, token]) for i, token in enumerate(window[1:])]
    return {"tokens": len(losses), "perplexity": np.exp(np.mean(losses))}


if __name__ == "__main__":
    out = Path(sys.argv[1])
    licence = (Path(__file__).parents[2] / "LICENSE").read_text()[:300]
    (out / "story").write_text(greedy(PROMPT, 16))
    (out / "chat.json").write_text(json.dumps(conversation()))
    (out / "text").write_text(licence)
    (out / "perplexity").write_text(json.dumps(perplexity(licence)))
