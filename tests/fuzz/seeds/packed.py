"""Packed models. Most mutations of a page-aligned file would fall on padding, so tet-py rewrites
each without any."""

import subprocess
from itertools import islice
from pathlib import Path

import numpy as np
import tet

from fuzz.seeds import model
from oracle.real import BUILD


def seeds():
    for origin in islice(model.seeds(), 0, None, 7):
        subprocess.run([BUILD / "bin/tet-pack", origin, "-o", "a.tet"], check=True)
        writer = tet.TetWriter.open_append("a.tet")
        writer.write_dataset("more", np.ones(1))
        writer.commit()
        yield Path("a.tet")
