"""Conversations to try templates on, and templates for the families that no package carries."""

MARKERS = """
<|im_start|> <|im_end|> <|start_header_id|> <|end_header_id|> <|eot_id|> <|start_of_role|>
<|end_of_role|> <|end_of_text|> <start_of_turn> <end_of_turn> <|turn> <turn|> [INST] [/INST]
<｜User｜> <｜Assistant｜> <｜end▁of▁sentence｜>
""".split()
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
