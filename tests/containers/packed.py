"""python -m containers.packed FILE.tet ORIGIN.gguf: reads a packed model with tet-py and NumPy.

It follows lamina-packed(5), and holds every tensor to the bytes that the GGUF has.
"""

import json
import sys
from pathlib import Path

import cbor2
import gguf
import numpy as np
import tet
import xxhash


def verify(path):
    job = Path("job.json")
    step = {"op": "verify", "path": str(Path(path).resolve()), "deep": True}
    job.write_text(json.dumps({"schema_version": 1, "steps": [step]}))
    assert tet.run_job(str(job))["steps"][0]["data"]["ok"]


def read_manifest(path):
    return cbor2.loads(tet.open(path).read_numpy("lamina/manifest").tobytes())


def rows_of(panels, kind, rows, cols):
    """Undoes kernel order, for one matrix."""
    block, size = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[kind]]
    padded = panels.view("u4").reshape(-(-rows // 16), -1, 16).swapaxes(1, 2).copy().view("u1")
    padded = padded.reshape(-1, padded.shape[-1])
    spans, at = [], 0
    for col in range(0, cols, 256):
        length = min(cols - col, 256) // block * size
        spans.append(padded[:rows, at : at + length])
        at += length + -length % 4
    assert at == padded.shape[1] and not padded[rows:].any()
    return np.hstack(spans)


def main(path, origin):
    verify(path)
    file = tet.open(path)
    assert all(chunk["payload_offset"] % 4096 == 0 for chunk in file.summary()["chunks"])
    manifest = read_manifest(path)
    assert manifest["version"] == 1
    wanted = {t.name: t for t in gguf.GGUFReader(origin).tensors}
    for entry in manifest["contents"]:
        stored = np.array(file.read_numpy(entry["name"]))
        assert xxhash.xxh3_64_digest(stored.tobytes()) == entry["digest"], entry
        if "type" in entry:
            want, shape = wanted.pop(entry["name"]), entry["shape"]
            assert entry["type"] == want.tensor_type.name and shape == want.shape.tolist()[::-1]
            if entry["panels"]:
                matrices = stored.reshape(np.prod(shape[:-2], dtype=int), -1)
                stored = np.array([rows_of(m, entry["type"], *shape[-2:]) for m in matrices])
            assert stored.tobytes() == want.data.tobytes(), entry
    assert not wanted, wanted


if __name__ == "__main__":
    for pair in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
        main(*pair)
