"""edit GGUF TENSOR...: changes each tensor in place in turn, through one mapping that stays open.
After each it runs the command in $THEN."""

import os
import subprocess
import sys
import time

import gguf

tensors = {tensor.name: tensor.data for tensor in gguf.GGUFReader(sys.argv[1], "r+").tensors}
for name in sys.argv[2:]:
    tensors[name].flat[tensors[name].size // 3] += 0.5
    time.sleep(0.05)  # A file that is younger than this is distrusted anyway.
    subprocess.run(["bash", "-ec", os.environ.get("THEN", "")], check=True)
