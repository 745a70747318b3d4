"""python -m containers.listing FILE.gguf...: gguf-inspect --json says what `gguf` reads."""

import json
import sys

import gguf

from containers.values import output

for path in sys.argv[1:]:
    report, reader = json.loads(output("gguf-inspect", "--json", path)), gguf.GGUFReader(path)
    keys = {k: f.contents() for k, f in reader.fields.items() if not k.startswith("GGUF.")}
    assert report["metadata"] == keys, path
    assert report["tensors"] == [
        {
            "name": t.name,
            "type": t.tensor_type.name,
            "shape": t.shape.tolist()[::-1],
            "bytes": t.n_bytes,
            "file": path,
            "offset": t.data_offset,
        }
        for t in reader.tensors
    ], path
    assert report["parameters"] == sum(t.n_elements for t in reader.tensors), path
    for name, tally in report["types"].items():
        block, size = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[name]]
        assert tally["bits_per_weight"] == 8 * size / block, name
