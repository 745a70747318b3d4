"""Writes a model as a Hugging Face folder or a GGUF, through their own packages."""

import json

import gguf
import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

from tiny import blocks, vocabulary

DTYPES = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}


def write_folder(model, folder, shards=1, old=False):
    folder.mkdir()
    dtype = np.dtype(DTYPES[model.kind])
    config = model.folder_config(old)
    config = config | {"torch_dtype" if old else "dtype": dtype.name}
    (folder / "config.json").write_text(json.dumps(config, indent=2))
    vocabulary.write(folder)

    tensors = {name: np.ascontiguousarray(w, dtype) for name, w in model.folder_tensors().items()}
    files = [f"model-{i + 1:05}-of-{shards:05}.safetensors" for i in range(shards)]
    if shards == 1:
        files = ["model.safetensors"]
    places = {name: files[i * shards // len(tensors)] for i, name in enumerate(tensors)}
    for file in files:
        part = {name: tensor for name, tensor in tensors.items() if places[name] == file}
        save_file(part, folder / file, {"format": "pt"})
    if shards > 1:
        size = sum(tensor.nbytes for tensor in tensors.values())
        index = {"metadata": {"total_size": size}, "weight_map": places}
        (folder / "model.safetensors.index.json").write_text(json.dumps(index, indent=2))


def file_type(kind):
    """llama.cpp's number for a mixture. Its mixtures named S are the nearest to one type."""
    names = ["ALL_F32"] if kind == "f32" else [f"MOSTLY_{kind.upper()}{s}" for s in ("", "_S")]
    return next(int(t) for t in gguf.LlamaFileType if t.name in names)


def start_gguf(model, path, keys, **options):
    """A writer that holds the model's settings, and then `keys`, where None removes one."""
    writer = gguf.GGUFWriter(path, model.architecture, **options)
    adders = {
        bool: writer.add_bool,
        int: writer.add_uint32,
        float: writer.add_float32,
        str: writer.add_string,
        list: writer.add_array,
    }
    settings = {
        "general.type": "model",
        "general.name": path.stem,
        "general.file_type": file_type(model.kind),
        "general.quantization_version": gguf.GGML_QUANT_VERSION,
    }
    settings |= {f"{model.architecture}.{k}": v for k, v in model.gguf_settings().items()}
    for key, value in (settings | keys).items():
        if value is not None:
            adders[type(value)](key, value)
    return writer


def finish_gguf(writer, tensors):
    for name, tensor in tensors.items():
        if tensor is not None:
            writer.add_tensor(name, tensor[1], raw_dtype=blocks.ggml_type(tensor[0]))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_gguf(model, path, keys=None, tensors=None, **options):
    """`keys` and `tensors` add to, replace or (with None) remove those that the model has."""
    writer = start_gguf(model, path, vocabulary.settings() | (keys or {}), **options)
    finish_gguf(writer, model.gguf_tensors(model.stored) | (tensors or {}))
