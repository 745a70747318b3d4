import subprocess
from pathlib import Path

import numpy as np
import tet

from oracle.real import BUILD


def seeds():
    values = np.arange(30, dtype="f4").reshape(5, 6)
    np.save("seed.npy", values)
    for options in ([], ["--chunk", "2,4"], ["--chunk", "3", "--zstd"]):
        subprocess.run([BUILD / "bin/tet-pack", "seed.npy", "-o", "seed.tet", *options], check=True)
        yield "seed.tet"
    writer = tet.TetWriter.create("theirs.tet")
    writer.write_dataset("a", values, attrs={"units": "K"}, dim_names=["y", "x"])
    writer.write_dataset("b", values.astype("u1"), chunk_shape=[3, 6])
    writer.commit()
    yield "theirs.tet"
    headings = b"\n==> CURRENT\n1\n\n==> generations/00000001/packed.tet\n"
    yield headings + Path("theirs.tet").read_bytes()
