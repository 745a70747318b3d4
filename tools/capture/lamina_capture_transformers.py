#!/usr/bin/env python3
"""Runs a model in transformers, unpatched, and dumps its tensors for bisect-diff.

Modules are recognized by their names, so an architecture that nobody has seen still gives each
layer's input and output, and whatever else is named as usual. This file stands alone, so that it
can be copied to the machine that has the GPU.
"""

from __future__ import annotations

import argparse
import inspect
import math
import re
import signal
import struct
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor
    from torch.nn import Module

HEAD = 999
ORDER = re.findall(
    r"\w+",
    """tokens input ple_input attn_norm q k v q_norm k_norm v_norm q_rope k_rope attn_mix attn_out
    attn_post_norm attn_residual ffn_norm ffn_gate ffn_up ffn_act router_logits router_weights
    ffn_out moe_out ffn_post_norm ffn_residual ple_out output final_norm logits""",
)
DTYPES = {"f32": "float32", "f16": "float16", "bf16": "bfloat16"}

# A pattern for a module's name within its layer; the label of its input; that of its output.
ATTENTION = r"(self_attn|attn|attention|self_attention)\."
FFN = r"(mlp|feed_forward|block_sparse_moe)"
MODULES: list[tuple[str, str | None, str | None]] = [
    (r"input_layernorm|ln_1", None, "attn_norm"),
    *((ATTENTION + f"{x}_proj", None, x) for x in "qkv"),
    *((ATTENTION + f"{x}_norm", None, f"{x}_norm") for x in "qkv"),
    (ATTENTION + r"(o_proj|c_proj|out_proj|dense)", "attn_mix", "attn_out"),
    (r"pre_feedforward_layernorm|ln_2", "attn_residual", "ffn_norm"),
    (FFN + r"\.gate_proj", None, "ffn_gate"),
    (FFN + r"\.(up_proj|c_fc|fc1|fc_in|dense_h_to_4h)", None, "ffn_up"),
    (FFN + r"\.(down_proj|c_proj|fc2|fc_out|dense_4h_to_h)", "ffn_act", "ffn_out"),
    (FFN + r"\.(gate|router)|router\.proj", None, "router_logits"),
    (r"experts", None, "moe_out"),
    (r"post_feedforward_layernorm", None, "ffn_post_norm"),
    (r"per_layer_input_gate", "ffn_residual", None),
    (r"post_per_layer_input_norm", None, "ple_out"),
]


class Trouble(Exception):
    pass


class Dump:
    """A folder of BST1 files. `position` and `tokens` are those of the step in progress."""

    def __init__(self, folder: Path):
        self.folder, self.position, self.tokens = folder, 0, 0
        self.files: list[tuple[Path, int, tuple[int, ...]]] = []
        folder.mkdir(parents=True, exist_ok=True)
        old = [
            p for p in folder.iterdir() if re.fullmatch(r"step\d+_layer\d+_.+\.bin(\.gz)?", p.name)
        ]
        for path in old:
            with open(path, "rb") as file:
                if not file.read(4).startswith((b"BST1", b"\x1f\x8b")) and file.tell():
                    raise Trouble(f"{path}: is not BST1, and will not be replaced")
        for path in old:
            path.unlink()

    @staticmethod
    def header(shape: tuple[int, ...]) -> bytes:
        return struct.pack(f"<4sB{len(shape)}QB", b"BST1", len(shape), *shape, 0)

    def write(self, layer: int, label: str, rows: Tensor, prefix: str = "") -> None:
        number = ORDER.index(label) if label in ORDER else 0
        name = f"step{self.position:04}_layer{layer:03}_{number:02}_{prefix}{label}.bin"
        with open(self.folder / name, "wb") as file:
            file.write(self.header(rows.shape))
            file.write(rows.detach().float().cpu().contiguous().numpy().data)
        self.files.append((self.folder / name, self.position, tuple(rows.shape)))

    def rewind(self, position: int) -> None:
        kept = []
        for path, step, shape in self.files:
            if step >= position:
                path.unlink(missing_ok=True)
                continue
            shape = (min(shape[0], position - step), *shape[1:])
            with open(path, "r+b") as file:
                file.truncate(file.write(self.header(shape)) + 4 * math.prod(shape))
            kept.append((path, step, shape))
        self.files = kept

    def newest(self, x: Tensor) -> Tensor:
        """This step's rows of [1, heads, positions, channels]."""
        return x[0, :, -self.tokens :].transpose(0, 1)

    def has_heads_first(self, x: Tensor) -> bool:
        """With as many heads as tokens, only the strides show that it was transposed."""
        if x.dim() != 4 or x.shape[2] != self.tokens:
            return False
        return bool(x.shape[1] != self.tokens or x.stride(1) < x.stride(2))

    def record(
        self, layer: int, label: str, x: Any, arrange: Callable[[Tensor], Tensor] | None = None
    ) -> None:
        """`arrange` puts the tokens first. A tensor without a row for each is passed over."""
        x = x[0] if isinstance(x, tuple) else x
        if not self.tokens or not hasattr(x, "shape") or not x.is_floating_point():
            return
        if not arrange:
            arrange = self.newest if self.has_heads_first(x) else lambda rows: rows
        shape = tuple(arrange(x).shape)
        if shape[0] != self.tokens and shape[:2] != (1, self.tokens):
            return
        self.write(layer, label, arrange(x).reshape(self.tokens, -1))
        if x.requires_grad:
            x.register_hook(
                lambda g: self.write(layer, label, arrange(g).reshape(self.tokens, -1), "grad_")
            )

    def watch(self, module: Module, layer: int, before: str | None, after: str | None) -> None:
        def see_input(_: Module, args: tuple[Any, ...], named: dict[str, Any]) -> None:
            self.record(layer, str(before), args[0] if args else named.get("hidden_states"))

        if before:
            module.register_forward_pre_hook(see_input, with_kwargs=True)
        if after:
            module.register_forward_hook(lambda _, __, y: self.record(layer, after, y))


def watch_experts(dump: Dump, experts: Module, layer: int) -> None:
    def see(_: Module, args: tuple[Any, ...]) -> None:
        if len(args) == 3 and args[1].shape == args[2].shape and not args[1].is_floating_point():
            columns = args[2].new_zeros(len(args[2]), experts.num_experts)
            dump.record(layer, "router_weights", args[2], lambda w: columns.scatter(1, args[1], w))

    experts.register_forward_pre_hook(see)


def watch_layer(dump: Dump, block: Module, layer: int) -> None:
    dump.watch(block, layer, "input", "output")
    # In Llama this norm comes before the feed-forward part; in Gemma it ends the attention.
    post_norm = hasattr(block, "post_feedforward_layernorm")
    second = (None, "attn_post_norm") if post_norm else ("attn_residual", "ffn_norm")
    for name, module in block.named_modules():
        if name == "post_attention_layernorm":
            dump.watch(module, layer, *second)
        for pattern, before, after in MODULES:
            if re.fullmatch(pattern, name):
                dump.watch(module, layer, before, after)
        if re.fullmatch(FFN, name) and hasattr(module, "experts"):
            dump.watch(module, layer, None, "ffn_out")
        if name.endswith("experts") and hasattr(module, "num_experts"):
            watch_experts(dump, module, layer)


def watch_attention(dump: Dump, model: Module, blocks: Module, implementation: str) -> None:
    """RoPE is no module, so its results are taken from the call of the attention function."""
    from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

    layer_of = {module: i for i, block in enumerate(blocks) for module in block.modules()}
    rotated = "_rope" if any("rotary" in name for name, _ in model.named_modules()) else ""

    def watched(attend: Callable[..., Any]) -> Callable[..., Any]:
        def attend_and_record(module: Module, *args: Any, **named: Any) -> Any:
            own_keys = not getattr(module, "is_kv_shared_layer", False)
            for x, tensor in zip("qkv" if own_keys else "q", args, strict=False):
                label = x if x == "v" else x + rotated
                seen = label == x and any(hasattr(module, x + end) for end in ("_proj", "_norm"))
                if module in layer_of and not seen:
                    dump.record(layer_of[module], label, tensor, dump.newest)
            return attend(module, *args, **named)

        return attend_and_record

    source: Any = sys.modules[type(blocks[0]).__module__]
    if implementation != "eager":
        ALL_ATTENTION_FUNCTIONS[implementation] = watched(ALL_ATTENTION_FUNCTIONS[implementation])
    elif hasattr(source, "eager_attention_forward"):
        source.eager_attention_forward = watched(source.eager_attention_forward)


def watch_model(dump: Dump, model: Module, implementation: str) -> None:
    import torch

    count = model.config.get_text_config().num_hidden_layers
    lists = [m for m in model.get_decoder().modules() if isinstance(m, torch.nn.ModuleList)]
    blocks = next((m for m in lists if len(m) == count), None)
    if blocks is None:
        raise Trouble(f"{model.name_or_path}: found no list of its {count} layers")
    for layer, block in enumerate(blocks):
        watch_layer(dump, block, layer)
    watch_attention(dump, model, blocks, implementation)
    if project := getattr(model.get_decoder(), "project_per_layer_inputs", None):

        def project_and_record(*args: Any, **named: Any) -> Any:
            result = project(*args, **named)
            dump.record(0, "ple_input", result)
            return result

        model.get_decoder().project_per_layer_inputs = project_and_record
    if model.get_output_embeddings() is not None:
        dump.watch(model.get_output_embeddings(), HEAD, "final_norm", None)


def read_steps(lines: Iterable[bytes]) -> Iterator[tuple[int, list[int]]]:
    """The position and the ids of each line; see lamina-ids(5)."""
    length = 0
    for number, line in enumerate(lines, 1):
        words = line.decode("utf-8-sig", "replace").replace("?", " ", 1).split()
        if not words:
            continue
        position = words.pop(0)[1:] if words[0].startswith("@") else str(length)
        if not all(re.fullmatch("[0-9]{1,10}", word) for word in (position, *words)):
            raise Trouble(f"standard input: line {number}: expected token ids")
        if int(position) > length:
            raise Trouble(f"standard input: line {number}: @{position} lies past the last token")
        length = int(position) + len(words)
        yield int(position), [int(word) for word in words]


def run(model: Module, dump: Dump, steps: list[tuple[int, list[int]]], backward: bool) -> None:
    import torch

    parameters = inspect.signature(model.forward).parameters
    key = next((k for k in ("cache", "cache_params") if k in parameters), "past_key_values")

    def forward(ids: list[int], cache: Any) -> Any:
        return model(
            torch.tensor([ids], device=model.device), use_cache=not backward, **{key: cache}
        )

    sequence: list[int] = []
    cache = None
    for position, ids in steps:
        if position < len(sequence):  # not every cache can be cut, so start again
            del sequence[position:]
            dump.rewind(position)
            dump.tokens = 0
            cache = forward(sequence, None)[key] if sequence else None
        if not ids:
            continue
        dump.position, dump.tokens = position, len(ids)
        dump.write(0, "tokens", torch.tensor(ids))
        result = forward(ids, cache)
        dump.record(HEAD, "logits", result.logits)
        sequence += ids
        cache = result.get(key)
        if backward:
            # In f32, torch's shares miss a sum of 1 by enough to move some rows' gradients by 1%.
            logits = result.logits[0, :-1].cpu().double()
            torch.nn.functional.cross_entropy(logits, torch.tensor(ids[1:])).backward()


def unfreeze_padding(model: Module) -> None:
    for module in model.modules():
        if hasattr(module, "padding_idx"):  # training freezes that row, yet it has a gradient
            module.padding_idx = None


def write_weight_gradients(model: Module, dump: Dump) -> None:
    for name, weight in model.named_parameters():
        if weight.grad is not None:
            inside = re.search(r"\.(\d+)\.(.+)", name)
            layer, label = inside.groups() if inside else (0, ".".join(name.split(".")[-2:]))
            dump.write(int(layer), label, weight.grad.reshape(-1, weight.shape[-1]), "grad_")


def capture(options: argparse.Namespace, steps: list[tuple[int, list[int]]]) -> None:
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    path = options.model
    try:
        model, loading = transformers.AutoModelForCausalLM.from_pretrained(
            path if path.is_dir() else path.parent,
            dtype=getattr(torch, DTYPES.get(options.dtype, options.dtype)),
            attn_implementation=options.attention,
            trust_remote_code=options.trust_remote_code,
            local_files_only=True,
            output_loading_info=True,
            **({} if path.is_dir() else {"gguf_file": path.name}),
        )
        model.to(options.device)
        if hasattr(model, "set_experts_implementation"):  # the grouped one refuses some widths
            model.set_experts_implementation("eager")
    except Exception as error:
        raise Trouble(f"{path}: transformers cannot load it: {error}") from error
    if missing := [k for k in loading["missing_keys"] if not re.search("vision|audio|modal", k)]:
        raise Trouble(f"{path}: has no tensor {min(missing)}")
    largest = max(i for _, ids in steps for i in ids)
    if largest >= model.get_input_embeddings().num_embeddings:
        raise Trouble(f"standard input: the model has no token {largest}")

    if options.backward:
        unfreeze_padding(model)
    dump = Dump(options.dump)
    watch_model(dump, model, options.attention)
    with torch.set_grad_enabled(options.backward):
        run(model, dump, steps, options.backward)
    if options.grad_weights:
        write_weight_gradients(model, dump)


def parse(arguments: list[str] | None) -> argparse.Namespace:
    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> Any:
            raise Trouble(f"{message} (see --help)")

    summary = "run lines of token ids through transformers, and dump its tensors"
    usage = f"%(prog)s [OPTION...] MODEL --dump DIR\n{summary}"
    parser = Parser("lamina-capture-transformers", usage, allow_abbrev=False)
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help="a Hugging Face folder, or a GGUF")
    add("--dump", metavar="DIR", type=Path, required=True, help="the folder to write")
    add("--dtype", choices=[*DTYPES, *DTYPES.values()], default="f32", help="to compute in (f32)")
    add("--device", default="cpu", help="as torch names it (cpu)")
    add("--attention", metavar="NAME", default="eager", help="its implementation (eager)")
    add("--backward", action="store_true", help="also dump the gradients of the next-token loss")
    add("--grad-weights", action="store_true", help="and those of the weights")
    add("--trust-remote-code", action="store_true", help="run the Python files in MODEL")
    add("--version", action="version", version="%(prog)s (Lamina) @VERSION@")
    return parser.parse_args(arguments)


def main(arguments: list[str] | None = None) -> int:
    try:
        options = parse(arguments)
        if options.grad_weights and not options.backward:
            raise Trouble("--grad-weights needs --backward")
        if not options.model.exists():
            raise Trouble(f"{options.model}: No such file or directory")
        if options.dump.suffix == ".tet":
            raise Trouble(f"{options.dump}: this tool writes folders; tet-pack packs one")
        steps = list(read_steps(sys.stdin.buffer))
        if options.backward:  # the loss is over the whole sequence
            sequence: list[int] = []
            for position, ids in steps:
                sequence[position:] = ids
            steps = [(0, sequence)]
        if sum(len(ids) for _, ids in steps) < 1 + options.backward:
            raise Trouble("standard input: too few token ids")
        capture(options, steps)
        return 0
    except ImportError as error:
        message = f"needs torch and transformers, which {sys.executable} lacks: {error}"
    except Exception as error:  # Python's own status of 1 would pass for a verdict
        message = str(error) or type(error).__name__
    line = re.sub(r"[\0-\x1f\x7f-\x9f]", "?", message.strip().partition("\n")[0])
    print("lamina-capture-transformers:", line, file=sys.stderr)
    return 2


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.exit(main())
