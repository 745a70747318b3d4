"""Engines that are wrong on purpose, for bisect-diff to find out.

dumps.py      writes dumps, and holds a diagnosis to what was planted
port.py       the NumPy reference of a tiny model as an engine, with any of its steps replaced
mistakes.py   the replacements
planted.py    runs them
"""
