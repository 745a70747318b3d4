import json

from text.chats import CONVERSATIONS, MARKERS
from text.corpus import mixed

ROLES = {"system": "\3", "user": "\1", "assistant": "\2"}


def seeds():
    for family in range(32):
        messages = CONVERSATIONS[family % len(CONVERSATIONS)]
        for text in (
            json.dumps(messages),
            "\0".join(ROLES[message["role"]] + message["content"] for message in messages),
        ):
            yield bytes([family]) + text.encode()
    yield b'\0{"messages": [{"role": "user", "content": "<s>"}], "n": [NaN, 1%s]}' % (b"0" * 30)
    yield ("\4\1" + "".join(MARKERS) + mixed(300, seed=1)).encode()
