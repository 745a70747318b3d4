load ../common

@test "a dump's layer outputs are transformers' hidden states, for GPT-2 and SmolLM2" {
	"$PYTHON" -m oracle.dumps >&3
}
