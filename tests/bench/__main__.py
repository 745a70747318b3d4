"""Runs the named benchmarks, or all of them: each is a module of this folder with a main()."""

import importlib
import sys
from pathlib import Path

sources = sorted(Path(__file__).parent.glob("[a-z]*.py"))
known = [source.stem for source in sources if "\ndef main(" in source.read_text()]
chosen = sys.argv[1:] or known
sys.argv[1:] = []
if unknown := set(chosen) - set(known):
    sys.exit(f"bench: there is no {', '.join(unknown)}; choose from {', '.join(known)}")
for name in chosen:
    importlib.import_module(f"bench.{name}").main()
