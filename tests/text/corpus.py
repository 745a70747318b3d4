"""Seeded text in many scripts, with code, emoji and odd white space."""

import random
import unicodedata
from pathlib import Path

PHRASES = """
I'm sure they'RE right, and she'll say it's what we'd've done; DON'T YOU?
Zwölf Boxkämpfer jagen Viktor quer über den großen Sylter Deich.
Tiếng Việt có nhiều dấu: người, được, những.
Ξεσκεπάζω την ψυχοφθόρα βδελυγμία; Ωραία!
Съешь же ещё этих мягких французских булок, да выпей чаю.
مَرْحَبًا بالعالم، كيف حالك؟ ١٢٣٤
שָׁלוֹם עולם, מה שלומך?
नमस्ते दुनिया, क़ानून और ज़िंदगी। ०१२
สวัสดีชาวโลก วันนี้อากาศดีมาก
我们今天去图书馆看书，然后回家吃饭。
ひらがなとカタカナ、漢字がまざった文です。ﾊﾟﾝとＡＢＣ。
다람쥐 헌 쳇바퀴에 타고파
👩‍👩‍👧‍👦 🇯🇵 👍🏽 ❤️ 🦙🦙 ✅
3.14159 1,000,000 0x7fFF 2024-02-29 ½ ² Ⅻ ①
camelCaseName HTTPServer snake_case https://example.org/a/b?c=d&e=f
ﬁne Å K ſ 's 'ſ İstanbul ǅ “quoted” — … ▁ ▁▁x
""".strip().split("\n")
SPACES = [" "] * 12 + ["", "\n", "\n\n", "\r\n", "\t", "  ", "    ", " " * 27, " \n ", "\n\t\t"]
ODD = "\0\x04\x0b\x0c\x1c\x1f\x7f\x85\xa0\xad\u180e\u2003\u200b\u2028\u202f\u3000\ufeff\ufffd"
ACCENTS = "\u0301\u0308\u0323\u0327\u0345\u05b4\u093c\u3099\u1161\u11a8"
MARKERS = ["<s>", "</s>", "<|endoftext|>", "<|im_end|>", "<mask>", "<think>", "<0x41>", "<|im"]
CODE = Path(__file__).read_text().split("\n")[25:]


def rare_character(rng):
    """One that Unicode 3.2 had, so that every library's tables agree on it."""
    while True:
        character = chr(rng.choice([rng.randrange(0x3400), rng.randrange(0x2A6D7)]))
        if unicodedata.ucd_3_2_0.category(character) not in ("Cn", "Cs"):
            return character


def piece(rng):
    words = rng.choice(PHRASES).split(" ")
    start = rng.randrange(len(words))
    phrase = " ".join(words[start : start + rng.randint(1, 6)])
    makers = [
        (12, lambda: phrase),
        (2, lambda: unicodedata.normalize("NFD", phrase)),
        (3, lambda: rng.choice(CODE)),
        (2, lambda: str(rng.randrange(10 ** rng.randint(1, 12)))),
        (2, lambda: "".join(rng.choices(ODD + " \n", k=rng.randint(1, 3)))),
        (1, lambda: rng.choice("aeoか하ᄒ") + "".join(rng.choices(ACCENTS, k=rng.randint(1, 4)))),
        (2, lambda: "".join(rare_character(rng) for _ in range(rng.randint(1, 4)))),
        (1, lambda: rng.choice("=-a.!") * rng.randint(2, 80)),
        (1, lambda: rng.choice(MARKERS)),
    ]
    weights, functions = zip(*makers, strict=True)
    return rng.choices(functions, weights)[0]() + rng.choice(SPACES)


def mixed(size, seed):
    """At least `size` bytes of it."""
    rng, pieces = random.Random(seed), []
    while size > 0:
        pieces.append(piece(rng))
        size -= len(pieces[-1].encode())
    return "".join(pieces)
