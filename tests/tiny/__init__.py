"""Random models, and what they compute according to NumPy. `make test` writes them to $TINY.

architectures/   a file for each family: its tensors, its forward pass, and its MODELS
decoder.py       what the families share
mixture.py       what those with experts share
blocks.py        random weights of every block type
vocabulary.py    the tokenizer that all the tiny models have
files.py         folders as transformers writes them, and GGUFs as llama.cpp's converter does
"""

import importlib
from functools import cache
from pathlib import Path


@cache
def models():
    """Every tiny model, by name."""
    families = sorted(Path(__file__).parent.glob("architectures/*.py"))
    modules = [importlib.import_module(f"tiny.architectures.{f.stem}") for f in families]
    return {name: model for module in modules for name, model in module.MODELS.items()}
