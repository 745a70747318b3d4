"""python -m oracle.gradients FOLDER...: holds layer-run --backward to PyTorch's autograd.

Every checkpoint's gradient and every weight's is to be within 1e-3 in relative L2, and bisect-diff
is to find that the two dumps match, also if PyTorch takes the loss in f32 as most ports do.
"""

import importlib.util
import io
import os
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import torch

LIMIT = 1e-3
ROOT = Path(__file__).parents[2]
# What transformers renames, when it loads an older checkpoint.
RENAMED = {
    "input_linear.weight": "experts.gate_up_proj",
    "output_linear.weight": "experts.down_proj",
    "router.layer.weight": "router.weight",
}
# There, one is a constant, and the other only sometimes the input of a module.
OURS_ALONE = ("layer_scalar", "ffn_residual")


def capture(folder, ids, dump):
    source = ROOT / "tools/capture/lamina_capture_transformers.py"
    spec = importlib.util.spec_from_file_location("capture", source)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    sys.stdin = io.TextIOWrapper(io.BytesIO(ids))
    assert module.main([str(folder), "--dump", str(dump), "--backward", "--grad-weights"]) == 0


def gradients(dump):
    found = {}
    for path in dump.glob("*_grad_*"):
        layer, label = re.fullmatch(r"step0000_layer(\d+)_\d+_grad_(.*)\.bin", path.name).groups()
        for old, new in RENAMED.items():
            label = label.replace(old, new)
        with open(path, "rb") as file:
            shape = struct.unpack("<5x2Qx", file.read(22))
        found[layer, label] = np.memmap(path, np.float32, "r", 22, shape)
    return found


def fuse_experts(found):
    """transformers stacks the experts that a checkpoint stores one by one."""
    stacks = {}
    for layer, label in list(found):
        if match := re.fullmatch(r"(.*experts)\.(\d+)\.(gate|up|down)_proj\.weight", label):
            stack = f"{match[1]}.{'down' if match[3] == 'down' else 'gate_up'}_proj"
            stacks.setdefault((layer, stack), {})[int(match[2]), match[3]] = found.pop(
                (layer, label)
            )
    return found | {
        key: np.concatenate([parts[k] for k in sorted(parts)]) for key, parts in stacks.items()
    }


def check(folder, scratch):
    if folder.parent == Path(os.environ["TINY"]):
        words = (folder.parent / "ids").read_bytes().split()
    else:
        words = subprocess.check_output(
            ["token-encode", folder], input=(ROOT / "LICENSE").read_bytes()
        ).split()
    ids = b" ".join(words[:90])
    options = ["--backward", "--grad-weights", "--dump", scratch / "ours"]
    subprocess.run(
        ["layer-run", folder, *options], input=ids, stdout=subprocess.DEVNULL, check=True
    )
    capture(folder, ids, scratch / "theirs")

    ours, theirs = fuse_experts(gradients(scratch / "ours")), gradients(scratch / "theirs")
    ours = {key: x for key, x in ours.items() if key in theirs or key[1] not in OURS_ALONE}
    assert ours.keys() == theirs.keys(), sorted(ours.keys() ^ theirs.keys())
    errors = {
        key: np.linalg.norm(ours[key] - theirs[key]) / np.linalg.norm(theirs[key]) for key in theirs
    }
    worst = max(errors, key=errors.get)
    print(
        f"# {folder.name}: {len(errors)} gradients, worst {errors[worst]:.1e} in {worst}",
        flush=True,
    )
    assert all(error <= LIMIT for error in errors.values())
    must_match(scratch)

    in_f64 = torch.nn.functional.cross_entropy
    with mock.patch("torch.nn.functional.cross_entropy", lambda x, y: in_f64(x.float(), y)):
        capture(folder, ids, scratch / "theirs")
    must_match(scratch)


def must_match(scratch):
    done = subprocess.run(
        ["bisect-diff", scratch / "theirs", scratch / "ours"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


if __name__ == "__main__":
    assert sys.argv[1:]
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as temporary:
            check(Path(name), Path(temporary))
