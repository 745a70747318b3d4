load common

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	"$PYTHON" "$ROOT/tests/gradients/ops.py" inputs
	cc -o 'my silu' "$ROOT/tests/gradients/silu.c" -lm
}

setup() {
	isolate
	ln -s "$BATS_FILE_TMPDIR"/* .
}

# numpy STATUS OP INPUT...
numpy() {
	run "-$1" gradcheck --exec "'$PYTHON' '$ROOT/tests/gradients/ops.py' $2" "${@:3}"
}

@test "every op passes on 100 seeds" {
	run -0 gradcheck --seeds 100 --threads 1
	same "${lines[-1]}" "$(gradcheck --list | wc -l) passed, 0 failed"
}

@test "ops are checked by name, and an unknown one is trouble" {
	run -0 gradcheck silu MSE
	[[ ${lines[0]} == "PASS silu "*analytic*numeric* && ${lines[1]} == "PASS mse "* ]]
	same "${lines[2]}" "2 passed, 0 failed"
	refuses "there is no op relu" gradcheck silu relu
}

@test "--model passes each architecture, and quantized and packed weights" {
	local model
	tet-pack "$TINY/granitemoe.gguf" -o packed.tet
	for model in "$TINY"/{gpt2,llama.gguf,mistral,qwen2,qwen3,olmoe,qwen3moe,gemma3,gemma4-{edge,moe}} "$TINY/llama-q8_0.gguf" packed.tet; do
		run -0 gradcheck --threads 1 --model "$model"
		[[ ${lines[0]} == "PASS head "* && ${lines[-2]} == "PASS layer 0 "* ]]
	done
}

@test "--exec passes right NumPy ops, large, noisy and with integer inputs" {
	numpy 0 matmul a.npy b.npy
	contains "$output" "2 passed, 0 failed"
	numpy 0 softmax peaked.npy
	numpy 0 norm large.npy
	numpy 0 noisy b.npy
	numpy 0 lookup b.npy ids.npy
	contains "$output" "1 passed, 0 failed"
}

@test "--exec counts cells at a kink as unresolved" {
	numpy 0 relu kinked.npy
	contains "$output" unresolved
}

@test "--exec names the wrong input, its cells and their pattern" {
	local fault
	for fault in 'sign:sign' 'factor:constant factor: 1.01 ' 'transposed:transposed'; do
		numpy 1 "${fault%%:*}" a.npy b.npy
		[[ ${lines[0]} == "PASS input 1 (a.npy)"* && ${lines[1]} == "FAIL input 2 (b.npy)"* ]]
		contains "${lines[2]}" "pattern: ${fault#*:}"
	done
	numpy 1 untransposed a.npy square.npy
	contains "$output" "pattern: transposed: it is right if given the transpose of square.npy"
	numpy 1 softmax-term b.npy
	contains "$output" "pattern: missing term: in each row, a multiple of the output"
	numpy 1 norm-term b.npy
	contains "$output" "pattern: missing term: in each row, a multiple of b.npy"
	numpy 1 one-cell a.npy b.npy
	[[ ${lines[1]} == *" 1 wrong"* && ${lines[2]} == "  b.npy[2, 1]: analytic "* ]]
}

@test "--exec fails a NaN, and a check of nothing but zeros" {
	numpy 1 nan a.npy b.npy
	contains "$output" "met a NaN"
	numpy 1 constant a.npy
	contains "$output" "compared only zeros"
}

@test "--exec passes a right C op, and finds a term missing in a wrong one" {
	cp b.npy $'b\e.npy'
	run -0 gradcheck --exec './my silu' $'b\e.npy'
	contains "$output" 'input 1 (b\x1b.npy)'
	run -1 gradcheck --exec "'./my silu' wrong" b.npy
	contains "$output" "pattern: missing term"
}

@test "--exec reports a program that dies, hangs or talks nonsense" {
	refuses "false forward: exited with status 1" gradcheck --exec false large.npy
	refuses "died of signal 9" gradcheck --exec 'kill -9 $$; :' a.npy
	refuses "hangs: no answer in 0.2 s" gradcheck --timeout 0.2 --exec 'sleep 600; :' a.npy
	refuses "not a BST1 record" gradcheck --exec 'echo hello' a.npy
	refuses "missing.npy" gradcheck --exec true missing.npy
}
