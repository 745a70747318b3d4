load ../common

@test "real vocabularies give the ids that llama.cpp's tests expect" {
	"$PYTHON" -m text.expected "$(real llama_source)"/models/ggml-vocab-{llama-bpe,qwen2,qwen35,gemma-4,mpt,starcoder,refact,command-r,falcon,deepseek-coder,phi-3}.gguf
}

@test "a megabyte of mixed text gives the ids that tokenizers gives, and comes back" {
	"$PYTHON" -m oracle.tokens tokenizers
}

@test "mixed text gives the ids that llama.cpp gives" {
	"$PYTHON" -m oracle.tokens llama.cpp
}

@test "each real chat template gives transformers' prompt, or is refused" {
	"$PYTHON" -m oracle.templates
}
