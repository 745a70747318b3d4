"""python -m wide_moe FOLDER: models large enough for a bound on memory to matter."""

import sys
from pathlib import Path

from bench.models import write
from tiny import vocabulary
from tiny.architectures.gemma import PAIRS, Gemma4Moe
from tiny.architectures.llama import Llama
from tiny.architectures.moe import Olmoe
from tiny.files import write_folder

folder = Path(sys.argv[1])
shape = {"hidden_size": 256, "intermediate_size": 512, "num_hidden_layers": 8}
moe = Olmoe("q4_k", **shape, num_experts=64, num_experts_per_tok=4)
write(moe, "q4_k_m", vocabulary.settings(), folder / "moe.gguf")
own = {"hidden_size_per_layer_input": 256, "num_kv_shared_layers": 2, "head_dim": 64}
own |= {"global_head_dim": 128, "num_experts": 64, "moe_intermediate_size": 256}
gemma = Gemma4Moe("q4_k", layer_types=PAIRS, **shape | own)
write(gemma, "q4_k_m", vocabulary.settings(), folder / "gemma.gguf")
dense = Llama("q8_0", **shape | {"intermediate_size": 4096, "num_hidden_layers": 16})
write(dense, "q8_0", vocabulary.settings(), folder / "dense.gguf")
shape = {"hidden_size": 104, "intermediate_size": 200, "num_experts": 48}
write_folder(Olmoe(**shape), folder / "one-by-one", shards=2)
write_folder(Olmoe(fused=True, **shape), folder / "fused")
