"""python -m ports.fixtures: writes the dumps of bisect-diff.bats into the working folder."""

import numpy as np

from ports import dumps
from ports.mistakes import MISTAKES, adjacent_pairs, edited, permute
from ports.port import IDS, STEPS, Port
from tiny import models


def run(plant=None, layers=None, name="llama"):
    with Port(models()[name], layers=layers) as port:
        if plant:
            plant(port)
        return port.run()


def save(name, trace, starts=(0,), changes=()):
    """Each change is a layer, a label and a function of that tensor."""
    changed = {(layer, label): change(trace[layer, label]) for layer, label, change in changes}
    dumps.write_steps(name, trace | changed, starts)


def save_as_candle(name, trace, starts, wrong=()):
    """Gives heads an axis, adds a cache and masked scores, and doubles the `wrong` labels."""

    def heads(x):
        return x.reshape(len(x), -1, 16).swapaxes(0, 1)[None]

    for start, end in zip(starts, [*starts[1:], len(IDS)], strict=True):
        now = {label: x[start:end] for (layer, label), x in trace.items() if layer == 0}
        keys = heads(trace[0, "k_rope"][:end])
        scores = heads(now["q_rope"]) @ keys.repeat(2, 1).swapaxes(2, 3)
        future = np.arange(end) > np.arange(start, end)[:, None]
        for label, x in {
            "00_input": now["input"][None],
            "01_input_layernorm": now["attn_norm"][None],
            "A01_q_proj": now["q"][None],
            "A07_q_rope": heads(now["q_rope"]),
            "A09_k_cache": keys,
            "A14_qk_masked": np.where(future, -np.inf, scores),
            "A16_attn_v": heads(now["attn_mix"]),
            "02_self_attn": now["attn_out"][None],
            "11_layer_out": now["output"][None],
        }.items():
            dumps.write(name, start, 0, label, x * (2 if label in wrong else 1))
        dumps.write(name, start, 999, "98_post_norm", trace[999, "final_norm"][None, start:end])
        dumps.write(
            name, start, 999, "99_logits_pre_softcap", trace[999, "logits"][None, end - 1 : end]
        )


def small(name, tensors, dtype="float32"):
    for (layer, label), values in tensors.items():
        dumps.write(name, 0, layer, label, values, dtype)


def of_the_model():
    right = run()
    save("right", right)
    save("decoded", right, STEPS)
    save("base", run(MISTAKES["base"].plant, [2]), STEPS)
    save("gguf-order", run(lambda p: (permute(p, "qk"), adjacent_pairs(p))))
    save("q-permuted", run(lambda p: permute(p, "q")))
    save("one-row", right, changes=[(1, "ffn_up", lambda x: edited(x, 17, x[17] * 1.002))])
    save("nan", right, changes=[(1, "v", lambda x: edited(x, (5, 3), np.nan))])
    save("narrow", right, changes=[(1, "v", lambda x: x[:, :-1])])
    save("short", right, changes=[(1, "v", lambda x: x[1:])])
    save(
        "tail", right, changes=[(3, "output", lambda x: x[-2:]), (999, "logits", lambda x: x[-1:])]
    )
    save("other-token", right, changes=[(0, "tokens", lambda x: edited(x, 30, x[30] + 1))])
    save("fewer", {key: x[:40] for key, x in right.items() if key[1] != "tokens"})
    save("batched", {key: x[None] for key, x in right.items()})
    save("no-tokens", {key: x for key, x in right.items() if key[1] != "tokens"})
    save("only-tokens", {(0, "tokens"): IDS})
    save("noise", run(MISTAKES["noise"].plant, [1]))
    save("window-unused", {k: x[:20] for k, x in run(name="mistral").items()})
    save_as_candle("candle", right, [0])
    save_as_candle("candle-decoded", right, STEPS)
    save_as_candle("candle-wrong", right, [0], ["02_self_attn", "A07_q_rope"])
    np.savetxt("ids", IDS[None], "%d")
    np.savetxt("ids-with-bos", np.append(1, IDS)[None], "%d")


def by_hand():
    x = np.array([[3, 4], [6, 8]])
    small("three-four", {(0, "input"): x, (1, "input"): x})
    small("three-four-f16", {(0, "input"): x, (1, "input"): x}, "float16")
    small("three-zero", {(0, "input"): [[3, 0], [6, 8]], (1, "input"): x * 50})
    small("infinite", {(0, "input"): [[np.inf, 1]]})
    small("infinite-too", {(0, "input"): [[np.inf, 1]]})
    small("negative", {(0, "input"): [[-np.inf, 1]]})
    for name, size in (("huge", 1e30), ("tiny", 1e-30)):
        small(name, {(0, "input"): np.full((1, 64), size)})
        small(f"{name}-doubled", {(0, "input"): np.full((1, 64), 2 * size)})
    small("strange", {(0, "op10"): x, (0, "op9"): x, (0, "<b>&\x1b"): x})
    small("strange-wrong", {(0, "op10"): -x, (0, "op9"): 2 * x, (0, "<b>&\x1b"): x})
    small("renamed", {(0, "hidden"): x})
    labels = [(layer, f"0{i}_grad_{label}") for layer in (0, 1) for i, label in enumerate("qv")]
    small("gradients", dict.fromkeys(labels, x) | {(2, "grad_q"): [[0, 0], [3, 4]]})
    small("gradients-wrong", dict.fromkeys(labels, -x) | {(2, "grad_q"): [[1e-9, 0], [3, 4]]})
    small("certain", {(0, "grad_output"): [[0.03, 0.04], [3, 4]]})
    small("certain-rounded", {(0, "grad_output"): [[0.03, 0.041], [3, 4]]})
    small("certain-wrong", {(0, "grad_output"): [[0.03, 0.05], [3, 4]]})
    for name, errors in {
        "loss": (0, 0),
        "loss-rounded": (5e-4, 4e-3),
        "loss-then-fault": (5e-4, 1e-2),
        "fault-alone": (1e-5, 4e-3),
    }.items():
        labels = (999, "grad_logits"), (0, "grad_output")
        small(name, {label: [[1 + error]] for label, error in zip(labels, errors, strict=True)})
    wide = np.ones((2, 1 << 23), np.float32)
    small("wide", {(0, "input"): wide})
    small("wide-wrong", {(0, "input"): edited(wide, (1, -1), 100)})


if __name__ == "__main__":
    of_the_model()
    by_hand()
