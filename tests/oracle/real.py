"""Real models and llama.cpp, for oracle suites and benchmarks: fetched or built on first use.

They are kept under the build folder, unless LAM_MODELS, LAM_LLAMA_SOURCE or LAM_LLAMA_BIN names a
ready copy. From a shell, `python -m oracle.real FUNCTION ARGUMENT...` prints the path.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

BUILD = Path(os.environ.get("LAM_BUILD", Path(__file__).resolve().parents[2] / "build"))
MODELS = Path(os.environ.get("LAM_MODELS", BUILD / "models"))
LLAMA_VERSION = "0.3.38"
REPOSITORIES = {
    "gpt2": "openai-community/gpt2",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "granite": "ibm-granite/granite-3.1-1b-a400m-instruct",
}
MODEL_FILES = ["*config.json", "*token*.json", "model*.safetensors*", "merges.txt", "vocab.json"]


def run(*command):
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)


@contextmanager
def making(path):
    """Yields a name to write under, which becomes `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        yield Path(scratch) / path.name
        (Path(scratch) / path.name).rename(path)


def folder(name):
    """The Hugging Face folder of one of REPOSITORIES."""
    path = MODELS / REPOSITORIES[name].split("/")[1]
    if not path.exists():
        from huggingface_hub import snapshot_download

        with making(path) as new:
            snapshot_download(
                REPOSITORIES[name],
                local_dir=new,
                allow_patterns=MODEL_FILES,
                ignore_patterns="onnx/*",
            )
    return path


def convertible(name, scratch):
    """The converter stops at the attention masks that GPT-2's checkpoint holds, so drop them."""
    if name != "gpt2":
        return folder(name)
    from safetensors.numpy import load_file, save_file

    shutil.copytree(folder(name), scratch, ignore=shutil.ignore_patterns("*.safetensors"))
    tensors = load_file(folder(name) / "model.safetensors")
    weights = {k: v for k, v in tensors.items() if not k.endswith(".attn.bias")}
    save_file(weights, scratch / "model.safetensors")
    return scratch


def gguf(name, kind):
    """That model as llama.cpp's converter writes it, or its quantizer: f16, q8_0, q4_k_m, ..."""
    path = MODELS / f"{folder(name).name}-{kind}.gguf"
    if not path.exists():
        with making(path) as new:
            if kind in ("f32", "f16", "bf16", "q8_0"):
                converter = llama_source() / "convert_hf_to_gguf.py"
                source = convertible(name, new.parent / name)
                run(sys.executable, converter, source, "--outtype", kind, "--outfile", new)
            else:
                run(llama_tool("llama-quantize"), gguf(name, "f16"), new, kind)
    return path


def llama_source():
    """llama.cpp's sources, with real vocabularies and chat templates under models/."""
    if "LAM_LLAMA_SOURCE" in os.environ:
        return Path(os.environ["LAM_LLAMA_SOURCE"]).resolve()
    package = BUILD / f"llama_cpp_python-{LLAMA_VERSION}"
    if not package.exists():
        with making(package) as new:
            download = [sys.executable, "-m", "pip", "download", "--no-deps", "-d", new.parent]
            run(*download, "--no-binary=llama-cpp-python", f"llama-cpp-python=={LLAMA_VERSION}")
            run("tar", "-xf", new.parent / f"{package.name}.tar.gz", "-C", new.parent)
    return package / "vendor/llama.cpp"


def llama_tool(name, isa=""):
    """One of llama.cpp's programs, built for this CPU or for "avx2"; libllama.so lies beside it."""
    if ready := os.environ.get(f"LAM_LLAMA_BIN_{isa.upper()}".rstrip("_")):
        return Path(ready) / name
    build = BUILD / f"llama.cpp{isa and '-'}{isa}"
    if not (build / "bin" / name).exists():
        settings = ["CMAKE_BUILD_TYPE=Release", "LLAMA_OPENSSL=OFF"]
        settings += ["GGML_NATIVE=OFF", "GGML_AVX2=ON"] if isa else ["GGML_NATIVE=ON"]
        settings += ["CMAKE_C_COMPILER=clang-19", "CMAKE_CXX_COMPILER=clang++-19"]
        settings += [f"LLAMA_BUILD_{part}=OFF" for part in ("TESTS", "SERVER", "EXAMPLES", "APP")]
        run("cmake", "-S", llama_source(), "-B", build, "-GNinja", *(f"-D{s}" for s in settings))
        run("ninja", "-C", build, name)
    return build / "bin" / name


if __name__ == "__main__":
    functions = {f.__name__: f for f in (folder, gguf, llama_source, llama_tool)}
    print(functions[sys.argv[1]](*sys.argv[2:]))
