load ../common

@test "llama.cpp takes the same experts, near ties apart, and gives matching logits" {
	"$PYTHON" -m oracle.experts routes >&3
}

@test "Granite answers a question as transformers does, in a fraction of its size" {
	"$PYTHON" -m oracle.experts answer >&3
}

@test "on Granite, --prefer-cached saves a quarter of the bytes for at most 1% of perplexity" {
	"$PYTHON" -m oracle.experts preference >&3
}
