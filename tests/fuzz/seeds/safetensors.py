import json
from pathlib import Path

import numpy as np
from safetensors.numpy import save


def seeds():
    first = save({"a": np.ones((2, 3), "f2"), "b": np.arange(3)}, {"format": "pt"})
    yield first
    shards = [f"model-0000{n}-of-00002.safetensors" for n in (1, 2)]
    Path(shards[0]).write_bytes(first)
    Path(shards[1]).write_bytes(save({"c": np.array(2.5, "f4")}))
    yield "."
    index = {"weight_map": {"a": shards[0], "b": shards[0], "c": shards[1]}}
    Path("model.safetensors.index.json").write_text(json.dumps(index))
    yield "."
