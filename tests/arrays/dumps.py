"""python -m arrays.dumps: dumps of the tiny models, beside their NumPy references."""

import os
import re
from pathlib import Path

import numpy as np

from arrays.check import run
from tiny import models

TINY = Path(os.environ["TINY"])
IDS = [int(word) for word in (TINY / "ids").read_text().split()[:9]]


def read_folder(folder):
    """Gives (layer, label) and the values of each file, in the order of the names."""
    for path in sorted(Path(folder).iterdir()):
        layer, label = re.fullmatch(r"step0000_layer(\d{3})_\d\d_(\w+)\.bin", path.name).groups()
        data = path.read_bytes()
        shape = np.frombuffer(data, "<u8", data[4], 5)
        yield (int(layer), label), np.frombuffer(data[6 + 8 * data[4] :], "<f4").reshape(shape)


def main():
    for line in (TINY / "index").read_text().splitlines():
        path, name = line.split()
        if path not in (name, f"{name}.gguf") or models()[name].kind != "f32":
            continue
        ids = " ".join(map(str, IDS)).encode()
        run("layer-run", TINY / path, "--exact", "--dump", "dump", input=ids)
        got, want = dict(read_folder("dump")), models()[name].run(np.array(IDS))
        assert list(got.pop((0, "tokens"))) == IDS
        want = {key: value for key, value in want.items() if key != (0, "tokens")}
        assert set(got) == set(want), (path, set(got) ^ set(want))
        for key, values in want.items():
            assert got[key].shape == values.shape, (path, key)
            assert np.linalg.norm(got[key] - values) < 1e-4 * np.linalg.norm(values), (path, key)


if __name__ == "__main__":
    main()
