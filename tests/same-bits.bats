# For every tiny model, in both modes of arithmetic, nothing changes a bit of the logits.
load common

same_bits() {
	[[ $1 == threads ]] || single_threaded
	"$PYTHON" -m model.same_bits "$@"
}

# same_on_path ISA: against the fastest path that this CPU has.
same_on_path() {
	LAM_ISA=$1 run layer-run "$TINY/llama.gguf" <<<1
	[[ $output != *"not available"* ]] || skip "this CPU has no $1"
	same_bits kernels "$1"
}

# same_when_emulated ISA CPU
same_when_emulated() {
	[[ -x $LAM_BUILD/arm64/bin/layer-run ]] || skip "there is no cross build for arm64"
	same_bits kernels "$1" qemu-aarch64 -cpu "$2" -L "$LAM_BUILD/arm64/root" \
		"$LAM_BUILD/arm64/bin/layer-run"
}

@test "1, 2 and 7 threads give the same bits" {
	same_bits threads
}

@test "one line, several lines and a token a line give the same bits" {
	same_bits lines
}

@test "rewinds and drafts leave no trace in the bits" {
	same_bits rewinds
}

@test "every split into stages gives the same bits" {
	same_bits stages
}

@test "the scalar kernels give the same bits" {
	same_on_path scalar
}

@test "the AVX2 kernels give the same bits" {
	same_on_path avx2
}

@test "the AVX-512 kernels give the same bits" {
	same_on_path avx512
}

@test "the NEON kernels give the same bits as this CPU, on an emulated Cortex-A53" {
	same_when_emulated neon cortex-a53
}

@test "the NEON dot-product kernels give the same bits as this CPU, on an emulated Neoverse N1" {
	same_when_emulated neon-dot neoverse-n1
}
