"""Every row of logits, for a model and a list of ids, from the other engines."""

import ctypes
import importlib
import os
import sys
import types
from functools import cache

import numpy as np

from oracle import real


def transformers_model(folder):
    import torch
    from transformers import AutoModelForCausalLM

    model, loading = AutoModelForCausalLM.from_pretrained(
        folder,
        dtype=torch.float32,
        attn_implementation="eager",
        experts_implementation="eager",
        output_loading_info=True,
    )
    towers = ("model.vision_tower.", "model.multi_modal_projector.")  # text never reaches them
    assert all(key.startswith(towers) for key in loading["missing_keys"]), loading
    return model.requires_grad_(False)


def transformers_logits(folder, ids):
    import torch

    return transformers_model(folder)(torch.tensor(np.array([ids]))).logits[0].numpy()


@cache
def libllama():
    """llama-cpp-python's bindings, on our native build, without the rest of that package."""
    os.environ["LLAMA_CPP_LIB_PATH"] = str(real.llama_tool("llama-perplexity").parent)
    sys.modules["llama_cpp"] = types.ModuleType("llama_cpp")
    sys.modules["llama_cpp"].__path__ = [str(real.llama_source().parents[1] / "llama_cpp")]
    llama = importlib.import_module("llama_cpp.llama_cpp")
    llama.silence = llama.llama_log_callback(lambda *_: None)
    llama.llama_log_set(llama.silence, None)
    llama.llama_backend_init()
    return llama


def llama_logits(path, ids, **settings):
    """With llama.cpp's defaults, apart from `settings`, which are fields of its context."""
    llama = libllama()
    model = llama.llama_model_load_from_file(bytes(path), llama.llama_model_default_params())
    assert model, f"llama.cpp cannot load {path}"
    params = llama.llama_context_default_params()
    threads = len(os.sched_getaffinity(0))
    sizes = {"n_ctx": len(ids), "n_threads": threads, "n_threads_batch": threads}
    for field, value in (sizes | settings).items():
        setattr(params, field, value)
    context = llama.llama_init_from_model(model, params)

    tokens = (ctypes.c_int32 * len(ids))(*ids)
    batch = llama.llama_batch_get_one(tokens, len(ids))
    batch.logits = (ctypes.c_int8 * len(ids))(*[1] * len(ids))
    assert llama.llama_decode(context, batch) == 0
    width = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))
    logits = np.ctypeslib.as_array(llama.llama_get_logits(context), (len(ids), width)).copy()
    llama.llama_free(context)
    llama.llama_model_free(model)
    return logits


def llama_exact_logits(path, ids):
    """As near as llama.cpp comes to --exact: keys and values in f32, and no flash attention."""
    return llama_logits(path, ids, type_k=0, type_v=0, flash_attn_type=0)
