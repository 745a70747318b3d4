"""BST1 files, and bisect-diff's opinion of them."""

import json
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np

TYPES = ["float32", "float16", "bfloat16", "uint32", "int64"]


def write(folder, step, layer, label, values, dtype="float32"):
    values = np.asarray(values).astype(dtype)
    shape = struct.pack(f"<B{values.ndim}QB", values.ndim, *values.shape, TYPES.index(dtype))
    Path(folder).mkdir(exist_ok=True)
    path = Path(folder, f"step{step:04}_layer{layer:03}_{label}.bin")
    path.write_bytes(b"BST1" + shape + values.tobytes())


def write_steps(folder, trace, starts):
    """Cuts each of a run's tensors, by (layer, label), into steps."""
    for (layer, label), rows in trace.items():
        for start, piece in zip(starts, np.split(rows, starts[1:]), strict=True):
            write(folder, start, layer, label, piece)


def report(*arguments):
    done = subprocess.run(["bisect-diff", "--json", *arguments], capture_output=True, text=True)
    assert done.stdout, done.stderr
    result = json.loads(done.stdout)
    assert done.returncode == ["match", "diverged", "inconclusive"].index(result["verdict"])
    return result


def fault(result, expected):
    """What is wrong with a diagnosis, or None. Each of `expected` is a layer, a label, a cause and
    part of the detail. Further findings must have one of those causes, as k_rope does after q_rope.
    """
    found = [(f["layer"], f["label"], f["cause"], f["detail"]) for f in result.get("findings", [])]
    missing = [e for e in expected if not any(f[:3] == e[:3] and e[3] in f[3] for f in found)]
    extra = [f for f in found if f[2] not in [e[2] for e in expected]]
    in_order = not expected or (found and found[0][:3] == expected[0][:3])
    verdict = "diverged" if expected else "match"
    if missing or extra or not in_order or result["verdict"] != verdict:
        errors = [(f["error_before"], f["error_after"]) for f in result.get("findings", [])]
        return f"expected {expected}, but {result['verdict']}: {found[:4]} {errors[:4]}"
    return None


def run_suites(names, cases_of):
    """A case is a name and its fault. Exits 1 if any has one."""
    passed = failed = 0
    for suite in names:
        for name, found in cases_of(suite):
            passed, failed = passed + (not found), failed + bool(found)
            if found:
                print(f"{suite}: {name}: {found}", flush=True)
    print(f"{passed} of {passed + failed} are right")
    sys.exit(failed > 0 or passed == 0)
