load ../common

@test "--exact logits are within 1e-4 of transformers' for every tiny folder and its GGUF" {
	"$PYTHON" -m oracle.models tiny_models >&3
}

@test "--exact logits are within 1e-4 of transformers' for GPT-2 and SmolLM2, as folders and converted" {
	"$PYTHON" -m oracle.models real_models >&3
}

@test "the default mode's KL divergence from --exact is within 1.1 times llama.cpp's, on usual files" {
	"$PYTHON" -m oracle.models usual_files >&3
}

@test "the default mode's KL divergence from --exact is within 1.1 times llama.cpp's, for each type" {
	"$PYTHON" -m oracle.models block_types >&3
}

@test "each Gemma variant, as transformers saves it and llama.cpp converts it, agrees with both" {
	"$PYTHON" -m oracle.gemma >&3
}
