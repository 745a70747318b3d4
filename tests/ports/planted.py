"""python -m ports.planted SUITE...: plants mistakes in tiny models, and checks the diagnoses."""

import os
import sys
import tempfile
from pathlib import Path

from ports import dumps
from ports.mistakes import HABITS, MISTAKES
from ports.port import STEPS, Port
from tiny import models

MODELS = models()
SPARSE = ("tokens", "input", "output", "logits")


def path_of(name):
    folder = Path(os.environ["TINY"], name)
    return folder if folder.exists() else folder.with_name(f"{name}.gguf")


def diagnose(name, plants, precision="f32", labels=None):
    """Each of `plants` is a function, and the layers to apply it in."""
    with Port(MODELS[name], precision) as port, tempfile.TemporaryDirectory() as dump:
        for plant, port.layers in plants:
            plant(port)
        trace = {key: x for key, x in port.run().items() if not labels or key[1] in labels}
        dumps.write_steps(dump, trace, STEPS)
        return dumps.report("--model", path_of(name), dump)


def each_mistake(precision="f32", layer=None, labels=None):
    for name, m in MISTAKES.items():
        if (m.subtle and precision != "f32") or (m.local and labels):
            continue
        only = layer if m.layer is None else m.layer
        result = diagnose(m.model, [(m.plant, None if only is None else [only])], precision, labels)
        detail = m.detail if precision == "f32" else ""
        yield name, dumps.fault(result, [(only or 0, m.label, m.cause, detail)])
        if only is not None and any(f["layers"] != [only] for f in result["findings"]):
            yield name, "it is found in other layers too"


def two_at_once():
    pairs = [
        ("adjacent pairs", 0, "GELU for SiLU", 2, None),
        ("weight + 1", 1, "key heads modulo", 1, None),
        ("base", 1, "adjacent pairs", 1, None),
        ("added cap", 3, "key heads modulo", 3, None),
        ("base", 2, "GELU for SiLU", 2, SPARSE),
    ]
    for a, layer_a, b, layer_b, labels in pairs:
        both = [(MISTAKES[a], layer_a), (MISTAKES[b], layer_b)]
        result = diagnose("llama", [(m.plant, [layer]) for m, layer in both], labels=labels)
        expected = [(layer, m.label, m.cause, m.detail) for m, layer in both]
        yield f"{a} and {b}", dumps.fault(result, expected)


def right_engines(precisions, labels=None):
    for name, (model, habit) in HABITS.items():
        yield name, dumps.fault(diagnose(model, [(habit, None)], labels=labels), [])
    for name in {type(model): name for name, model in reversed(MODELS.items())}.values():
        for precision in precisions:
            yield f"{name} in {precision}", dumps.fault(diagnose(name, [], precision, labels), [])


SUITES = {
    "all-layers": each_mistake,
    "one-layer": lambda: each_mistake(layer=1),
    "bf16": lambda: each_mistake("bf16"),
    "bf16-one-layer": lambda: each_mistake("bf16", layer=1),
    "sparse": lambda: each_mistake(labels=SPARSE),
    "sparse-bf16": lambda: each_mistake("bf16", labels=SPARSE),
    "two": two_at_once,
    "right": lambda: right_engines(["f32", "f16", "bf16"]),
    "right-sparse": lambda: right_engines(["f32", "bf16"], SPARSE),
}

if __name__ == "__main__":
    dumps.run_suites(sys.argv[1:], lambda suite: SUITES[suite]())
