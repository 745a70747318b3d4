import json

from text.chats import CONVERSATIONS
from text.corpus import mixed


def seeds():
    for messages in CONVERSATIONS:
        yield json.dumps(messages).encode()
    yield b'{"messages": [{"role": "user", "content": "<s>"}]}'
    yield mixed(1000, seed=1).encode()
