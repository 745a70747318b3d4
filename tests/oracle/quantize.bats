#!/usr/bin/env bats
# Packing and inspecting real models.
load ../common

@test "each tensor gets llama-quantize's type, and at most 1.02 times its error" {
	"$PYTHON" -m oracle.quantize gpt2 q8_0 q4_0 q6_k q4_k_m >&3
	"$PYTHON" -m oracle.quantize smollm2 q4_k_m >&3
}

@test "a real model packed with --quant q8_0 knows what its folder knows" {
	tet-pack "$(real folder smollm2)" --quant q8_0 -o model.tet
	run -0 lamina generate model.tet --no-stdin --temp 0 -n 20 --chat "What is the capital of France?"
	contains "$output" Paris
}

@test "llama.cpp's own conversions pass --check and --against" {
	for model in gpt2:q4_0 smollm2:q8_0 granite:q8_0; do
		gguf-inspect "$(real gguf "${model%:*}" "${model#*:}")" --check \
			--against "$(real folder "${model%:*}")"
	done
}
