load ../common

@test "every gradient of a tiny model of each architecture is within 1e-3 of PyTorch's" {
	local path name folders=()
	while read -r path name; do
		[[ $path != "$name" || $name == *short* ]] || folders+=("$TINY/$path")
	done <"$TINY/index"
	"$PYTHON" -m oracle.gradients "${folders[@]}" >&3
}

@test "so is every gradient of GPT-2 and SmolLM2-135M" {
	"$PYTHON" -m oracle.gradients "$(real folder gpt2)" "$(real folder smollm2)" >&3
}
