load ../common

setup_file() {
	LAM_LLAMA_SOURCE=$(real llama_source) LAM_LLAMA_BIN=$(dirname "$(real llama_tool llama-quantize)") \
		make -s -C "$ROOT" BUILD="$(realpath --relative-base "$ROOT" "$LAM_BUILD")"
	export PATH=${PYTHON%/*}:$PATH
}

@test "mistakes planted in transformers get their layer, label and cause, in f32" {
	"$PYTHON" -m oracle.patched f32,f32-one-layer >&3
}

@test "so they do in bf16, and two at once" {
	"$PYTHON" -m oracle.patched bf16,bf16-one-layer,two >&3
}

@test "so they do in the NumPy port, in the variants that make test leaves out" {
	"$PYTHON" -m ports.planted one-layer bf16 sparse-bf16 right-sparse >&3
}

@test "unmodified transformers matches, in f32 and bf16, on every tiny and real model" {
	"$PYTHON" -m oracle.patched right >&3
}

@test "a mistake in GPT-NeoX, which we do not run, is traced to its op from two dumps" {
	"$PYTHON" -m oracle.patched neox >&3
}

@test "unmodified llama.cpp matches on every tiny GGUF" {
	local path
	while read -r path _; do
		# One has too short a context, and llama.cpp's OLMoE cannot share key heads.
		[[ $path == *.gguf && $path != llama-short* && $path != olmoe-fused* ]] || continue
		run -0 lamina bisect "$TINY/$path" --engine llama.cpp
	done <"$TINY/index"
}

@test "unmodified llama.cpp matches on real models in F16, Q8_0 and Q4_K_M" {
	local name kind
	for name in smollm2 gpt2 granite; do
		for kind in f16 q8_0 q4_k_m; do
			run -0 lamina bisect "$(real gguf $name $kind)" --engine llama.cpp
		done
	done
}

# The first step has as many tokens as there are heads, so a tensor's shape does not tell them apart.
@test "both captures follow a rewind, and agree with layer-run in every checkpoint" {
	local name
	printf '1 40 41 42\n43 ? 44 45\n@6 46\n47\n' >ids
	for name in llama gemma3; do
		layer-run "$TINY/$name" --exact --dump ours <ids >/dev/null
		run -0 lamina bisect "$TINY/$name" --engine transformers --ids ids --against ours
		contains "$output" "0 only in A, 0 only in B"
		run -0 lamina bisect "$TINY/$name.gguf" --engine llama.cpp --ids ids --against ours
		contains "$output" "0 only in A, 0 only in B"
	done
}
