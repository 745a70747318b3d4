"""python -m tiny FOLDER: writes every tiny model there, in every form that it has.

NAME/, NAME.old/   its folder, with config.json as transformers 5 and 4 write it
NAME.gguf          its GGUF
NAME.npy           its logits for the ids in the file `ids`, as far as its context goes
index              a line for each of these models: the path, then the NAME
"""

import shutil
import sys
from pathlib import Path

import numpy as np

from tiny import blocks, models, vocabulary
from tiny.files import write_folder, write_gguf

# Longer than any window or block of attention, and no multiple of any tile.
IDS = np.random.default_rng(0).integers(0, vocabulary.SIZE, 149)


def write_usual_forms(name, model, out):
    np.save(out / f"{name}.npy", model.logits(IDS[: model.gguf_settings()["context_length"]]))
    if model.kind in blocks.FLOATS:
        write_folder(model, out / name)
        yield name
        if model.folder_config(old=True) != model.folder_config(old=False):
            write_folder(model, out / f"{name}.old", old=True)
            yield f"{name}.old"
    if model.has_gguf:
        write_gguf(model, out / f"{name}.gguf")
        yield f"{name}.gguf"


def write_rare_forms(name, model, out):
    write_folder(model, out / f"{name}.sharded", shards=3)
    yield f"{name}.sharded"
    write_gguf(model, out / f"{name}.split.gguf", split_max_tensors=len(model.stored) // 3 + 1)
    yield f"{name}.split-00001-of-00003.gguf"
    # Version 3 only added big-endian files.
    (out / f"{name}.v2.gguf").write_bytes(b"GGUF\2" + (out / f"{name}.gguf").read_bytes()[5:])
    yield f"{name}.v2.gguf"


def main(out):
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    (out / "ids").write_text(" ".join(map(str, IDS)) + "\n")
    index = []
    for name, model in models().items():
        index += [f"{path} {name}\n" for path in write_usual_forms(name, model, out)]
        if name == "llama":
            index += [f"{path} {name}\n" for path in write_rare_forms(name, model, out)]
    (out / "index").write_text("".join(index))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
