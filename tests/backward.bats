load common

# backward MODEL DUMP OPTION...
backward() {
	layer-run "$1" --backward --dump "${@:2}" <"$TINY/ids" >/dev/null
}

@test "the logits' gradient is the softmax less the next token, over the count" {
	backward "$TINY/llama" dump --dump-only grad_logits
	tensor-dump dump '*grad_logits' --to npy >got.npy
	"$PYTHON" - <<-'.'
		import os, numpy as np
		tiny = os.environ["TINY"]
		ids, p = np.loadtxt(f"{tiny}/ids", int), np.exp(np.load(f"{tiny}/llama.npy"))
		p /= p.sum(1, keepdims=True)
		p[np.arange(len(ids) - 1), ids[1:]] -= 1
		p[-1] = 0
		assert np.abs(np.load("got.npy") * (len(ids) - 1) - p).max() < 1e-4
	.
	same "$(ls dump)" step0000_layer999_02_grad_logits.bin
}

@test "gradients have the same bits for any threads and any CPU" {
	local model
	for model in gpt2 gemma4-moe; do
		backward "$TINY/$model" one.tet --grad-weights --threads 1
		backward "$TINY/$model" three.tet --grad-weights --threads 3
		cmp one.tet three.tet
	done
	LAM_ISA=scalar backward "$TINY/$model" scalar.tet --grad-weights
	cmp one.tet scalar.tet
}

@test "the forward pass and the logits are those of --exact" {
	layer-run "$TINY/llama" --exact --logits all --dump exact <"$TINY/ids" | tensor-dump - logits --to npy >exact.npy
	layer-run "$TINY/llama" --backward --logits all --dump both <"$TINY/ids" | tensor-dump - logits --to npy >both.npy
	cmp exact.npy both.npy
	diff -r --exclude '*_grad_*' exact both
}

@test "a GGUF and its folder give the same gradients, and bisect-diff walks them backwards" {
	backward "$TINY/llama" folder
	backward "$TINY/llama.gguf" gguf
	run -0 bisect-diff folder gguf
	cp gguf/*layer000*_grad_q.bin gguf/*layer001*_grad_q.bin
	cp gguf/*layer001*_grad_input.bin gguf/*layer000*_grad_input.bin
	run -1 bisect-diff --json folder gguf
	same "$(jq -c '.first | [.layer, .label]' <<<"$output")" '[1,"grad_q"]'
}

@test "--backward refuses what it cannot do" {
	refuses "at least two ids" layer-run "$TINY/llama" --backward --dump dump <<<5
	refuses "do not fit the context of 2" layer-run "$TINY/llama" --backward --ctx 2 <<<'5 6 7'
	refuses "takes no --layers" layer-run "$TINY/llama" --backward --layers :1
	refuses "needs --backward" layer-run "$TINY/llama" --grad-weights
	refuses "no label that matches" layer-run "$TINY/llama" --backward --dump dump --dump-only grad_x <<<'5 6'
	[[ ! -e dump ]]
}
