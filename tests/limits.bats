# Past a stated limit, whatever a header claims, a refusal takes little memory and little disk.
load common

setup() {
	isolate
	need_plain_build
	export MODEL=$TINY/llama
}

@test "compression bombs are refused within 256 MiB" {
	"$PYTHON" -m limits bombs
}

@test "so are counts just past their limits, and pipes that never end" {
	"$PYTHON" -m limits counts
}
