load ../common

@test "--exact logits are within 1e-4 of transformers' for every tiny folder and its GGUF" {
	"$PYTHON" -m oracle.models tiny >&3
}

@test "--exact logits are within 1e-4 of transformers' for GPT-2 and SmolLM2, as folders and converted" {
	"$PYTHON" -m oracle.models real >&3
}

@test "default logits stray from --exact at most 1.1 times as far as llama.cpp's, for every block type" {
	"$PYTHON" -m oracle.models rounding f32 f16 bf16 q8_0 q4_0 q4_1 q5_0 q5_1 \
		q2_k q3_k q4_k q5_k q6_k iq4_nl iq4_xs >&3
}
