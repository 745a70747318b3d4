"""Small vocabularies of each kind, with the ids that `tokenizers` or `sentencepiece` gives.

They are learnt without splitting into words, so that their merges reach across every place where a
pre-tokenizer might split, and a wrong split shows in the ids.
"""

import io
import json
import sys
from functools import cache
from pathlib import Path

import gguf
import sentencepiece
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, processors, trainers
from tokenizers import pre_tokenizers as pre

from text.corpus import mixed

CONTROLS = ["<unk>", "<s>", "</s>", "<|endoftext|>"]
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN2 = LLAMA3.replace("{1,3}", "")


def lessons():
    text = mixed(60_000, seed=1)
    return [text[at : at + 24] for at in range(0, len(text), 24)]


@cache
def learnt(byte_level):
    """The tokens and the merges."""
    made = Tokenizer(models.BPE())
    if byte_level:
        made.pre_tokenizer = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    else:
        made.normalizer = normalizers.Replace(" ", "▁")
    trainer = trainers.BpeTrainer(
        vocab_size=2500,
        special_tokens=CONTROLS + ([] if byte_level else BYTES),
        initial_alphabet=pre.ByteLevel.alphabet() if byte_level else [],
        limit_alphabet=400,
        show_progress=False,
    )
    made.train_from_iterator((t for t in lessons() if "<" not in t), trainer)
    model = json.loads(made.to_str())["model"]
    return model["vocab"], [tuple(pair) for pair in model["merges"]]


def build(model, normalizer=None, splits=(), added=(), around=None):
    made = Tokenizer(model)
    made.normalizer = normalizer
    made.pre_tokenizer = pre.Sequence(list(splits)) if splits else None
    made.add_special_tokens(CONTROLS)
    made.add_tokens([AddedToken("<think>", normalized=False), *added])
    if around:
        made.post_processor = processors.TemplateProcessing(
            around, special_tokens=[("<s>", 1), ("</s>", 2)]
        )
    return made


def byte_level(*splits, regex=True, space=False, whole_words=False, **rest):
    last = pre.ByteLevel(add_prefix_space=space, use_regex=regex)
    return build(
        models.BPE(*learnt(True), ignore_merges=whole_words), splits=[*splits, last], **rest
    )


def spaced(fallback=True, **rest):
    tokens, merges = learnt(False)
    tokens = {t if fallback or t not in BYTES else f"[{i}]": i for t, i in tokens.items()}
    model = models.BPE(tokens, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=fallback)
    return build(model, **rest)


def kinds():
    """From a name to a tokenizer. Before a dot stands GGUF's name for it, if it has one."""
    nfc, replace = normalizers.NFC(), normalizers.Replace(" ", "▁")
    prepend = normalizers.Sequence([normalizers.Prepend("▁"), replace])
    blanks = [AddedToken(" " * n, normalized=True) for n in range(2, 25)]
    greedy = [AddedToken("<mask>", lstrip=True, rstrip=True, special=True, normalized=False)]
    llama3, qwen2 = (pre.Split(Regex(pattern), "isolated") for pattern in (LLAMA3, QWEN2))
    digits = pre.Digits(individual_digits=True)
    return {
        "gpt-2.": byte_level(),
        "mpt.": byte_level(normalizer=nfc, added=blanks),
        "olmo.": byte_level(normalizer=nfc, added=blanks),
        "smollm.": byte_level(digits),
        "starcoder.": byte_level(digits),
        "refact.": byte_level(digits),
        "llama-bpe.": byte_level(llama3, regex=False, whole_words=True, around="<s> $A"),
        "qwen2.": byte_level(qwen2, regex=False, normalizer=nfc),
        "nfkc": byte_level(pre.Digits(), normalizer=normalizers.NFKC(), around="<s> $A </s>"),
        "prefix-space": byte_level(space=True, added=greedy),
        "kept-matches": byte_level(pre.Split(Regex(r"\S+"), "removed", invert=True), regex=False),
        "gemma4.": spaced(
            normalizer=replace, splits=[pre.Split(" ", "merged_with_previous")], around="<s> $A"
        ),
        "llama2": spaced(normalizer=prepend, added=[AddedToken("<mask>")], around="<s> $A"),
        "mistral": spaced(splits=[pre.Metaspace(prepend_scheme="first", split=False)]),
        "metaspace": spaced(splits=[pre.Metaspace()]),
        "no-fallback": spaced(fallback=False, normalizer=prepend),
    }


def write_gguf(path, **keys):
    writer = gguf.GGUFWriter(path, "llama")
    adders = {bool: writer.add_bool, int: writer.add_uint32, str: writer.add_string}
    for key, value in keys.items():
        adders.get(type(value), writer.add_array)(f"tokenizer.ggml.{key}", value)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()


def convert(tokenizer, name, path):
    """As llama.cpp's converter does it."""
    types = [1] * tokenizer.get_vocab_size()
    for id, token in tokenizer.get_added_tokens_decoder().items():
        types[id] = 3 if token.special else 4
    write_gguf(
        path,
        model="gemma4" if name == "gemma4" else "gpt2",
        pre=name,
        tokens=[tokenizer.id_to_token(id) for id in range(len(types))],
        token_type=types,
        merges=[" ".join(pair) for pair in learnt(name != "gemma4")[1]],
        bos_token_id=1,
        eos_token_id=2,
    )


def write_ids(path, ids):
    path.write_text(" ".join(map(str, ids)) + "\n")


def write_sentencepiece(folder, text):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lessons()),
        model_writer=model,
        model_type="bpe",
        vocab_size=2000,
        byte_fallback=True,
        character_coverage=0.98,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        split_by_whitespace=False,
        num_threads=1,
        minloglevel=2,
    )
    made = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    ids = range(made.vocab_size())
    write_gguf(
        folder / "scored.gguf",
        model="llama",
        tokens=[made.id_to_piece(id) for id in ids],
        scores=[made.get_score(id) for id in ids],
        token_type=[3 if id < 3 else 6 if made.is_byte(id) else 1 for id in ids],
    )
    write_ids(folder / "scored.ids", made.encode(text, add_bos=True))


def main(folder):
    text = mixed(40_000, seed=2)
    (folder / "text").write_bytes(text.encode())
    (folder / "nfc").write_bytes(normalizers.NFC().normalize_str(text).encode())
    for name, tokenizer in kinds().items():
        path = folder / name.rstrip(".")
        path.mkdir()
        tokenizer.save(str(path / "tokenizer.json"))
        if name.endswith("."):
            convert(tokenizer, path.name, folder / f"{name}gguf")
        write_ids(path / "special.ids", tokenizer.encode(text).ids)
        tokenizer.encode_special_tokens = True
        write_ids(path / "plain.ids", tokenizer.encode(text).ids)
    write_sentencepiece(folder, text)
    for name, keys in {
        "unknown-pre": {"model": "gpt2", "pre": "klingon"},
        "wordpiece": {"model": "bert"},
        "no-merges": {"model": "gpt2", "pre": "gpt-2"},
        "bad-merge": {"model": "gpt2", "pre": "gpt-2", "merges": ["ab"]},
        "few-types": {"model": "llama", "token_type": [1]},
        "long-token": {"model": "llama", "tokens": ["a" * 4097]},
    }.items():
        write_gguf(folder / f"{name}.bad", **{"tokens": ["a", "b"]} | keys)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
