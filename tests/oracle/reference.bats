load ../common

@test "the NumPy reference agrees with transformers on every tiny folder" {
	"$PYTHON" -m oracle.reference transformers
}

@test "llama.cpp reads the tiny GGUFs as the models that the reference computes" {
	"$PYTHON" -m oracle.reference llama.cpp
}
