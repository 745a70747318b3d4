"""python -m wide_moe FOLDER: models large enough for a bound on memory to matter."""

import sys
from pathlib import Path

from bench.models import write
from tiny import vocabulary
from tiny.architectures.llama import Llama
from tiny.architectures.moe import Olmoe
from tiny.files import write_folder

folder = Path(sys.argv[1])
shape = {"hidden_size": 256, "intermediate_size": 512, "num_hidden_layers": 8}
moe = Olmoe("q4_k", **shape, num_experts=64, num_experts_per_tok=4)
write(moe, "q4_k_m", vocabulary.settings(), folder / "moe.gguf")
dense = Llama("q8_0", **shape | {"intermediate_size": 4096, "num_hidden_layers": 16})
write(dense, "q8_0", vocabulary.settings(), folder / "dense.gguf")
shape = {"hidden_size": 104, "intermediate_size": 200, "num_experts": 48}
write_folder(Olmoe(**shape), folder / "one-by-one", shards=2)
write_folder(Olmoe(fused=True, **shape), folder / "fused")
