#!/usr/bin/env bats
# gguf-inspect.
load common

setup_file() {
	export FILES=$BATS_FILE_TMPDIR
	"$PYTHON" -m containers.samples "$FILES"
	"$PYTHON" -m containers.faulty "$FILES" >"$FILES/faults"
}

# finds_all check|against: each file of that group has its one fault found, and no other.
finds_all() {
	local name model words options=(--check) count=0
	while IFS=$'\t' read -r name model words; do
		[[ $name == "$1"-* ]] || continue
		[[ $1 == check ]] || options=(--against "$TINY/$model")
		run -1 gguf-inspect "$FILES/$name" "${options[@]}"
		contains "$output" "$words"
		contains "$output" "$name: 1 finding"
		count=$((count + 1))
	done <"$FILES/faults"
	((count > 0))
}

@test "--json has the metadata and tensors that gguf reads, in every ggml type" {
	"$PYTHON" -m containers.listing "$FILES"/{keys,types,blocks}.gguf "$TINY"/{gpt2,olmoe}.gguf
}

@test "the summary fits a screen, and works out memory from the settings" {
	run -0 gguf-inspect "$TINY/gpt2.gguf"
	((${#lines[@]} <= 24))
	contains "$output" "gpt2: 3 layers, width 64, 4 heads of 16"
	contains "$output" "context       256 tokens"
	contains "$output" "768 bytes a token" # 3 layers, keys and values, 64 halves
	contains "$output" "runs it"
}

@test "the summary says why Lamina does not run a model" {
	run -0 gguf-inspect "$FILES/mamba.gguf"
	contains "$output" "777 tokens"
	contains "$output" "does not run it: the architecture mamba is not implemented"
	LC_ALL=C sed 's/gpt-2/gpt-9/' "$TINY/llama.gguf" >pre.gguf
	run -0 gguf-inspect pre.gguf
	contains "$output" "on token ids only"
}

@test "--key prints one value as it is" {
	same "$(gguf-inspect "$FILES/keys.gguf" --key one.string)" $'naïve\n\ttext'
	same "$(gguf-inspect "$FILES/keys.gguf" --key one.f32)" 1e-05
	same "$(gguf-inspect "$FILES/keys.gguf" --key one.u64)" 18446744073709551615
	same "$(gguf-inspect "$FILES/keys.gguf" --key many.i8)" $'-128\n0'
	same "$(gguf-inspect "$FILES/keys.gguf" --key many.bool)" $'true\nfalse'
	same "$(gguf-inspect "$FILES/keys.gguf" --key one.string --json)" '"naïve\n\ttext"'
	refuses "has no key two" gguf-inspect "$FILES/keys.gguf" --key two
}

@test "a file's control characters do not reach the terminal" {
	contains "$(gguf-inspect "$FILES/keys.gguf")" 'red \x1b[31m alert'
	contains "$(gguf-inspect "$FILES/keys.gguf" --metadata)" 'red \x1b[31m alert'
	run -0 script -qec "gguf-inspect '$FILES/keys.gguf' --key general.name" /dev/null
	contains "$output" 'red \x1b[31m alert'
}

@test "sound models pass --check, and equal their folders however they are stored" {
	while read -r path name; do
		options=(--check)
		[[ ! -d $TINY/$name ]] || options+=(--against "$TINY/$name")
		run -0 gguf-inspect "$TINY/$path" "${options[@]}"
	done <"$TINY/index"
	tet-pack "$TINY/gpt2" --quant q4_k_m -o m.tet
	run -0 gguf-inspect m.tet --check --against "$TINY/gpt2.gguf"
}

@test "files by others pass --check" {
	need_data
	for file in "$DATA"/{models,vocab}/*.gguf; do
		run -0 gguf-inspect --check "$file"
	done
}

@test "--check finds bad values, scales, shapes and ids, and says where" {
	finds_all check
	run -1 gguf-inspect --check --json "$FILES/check-0"
	contains "$(tr -d ' \n' <<<"$output")" '"row":7,"block":1,"count":1'
}

@test "--check lists truncation, overlap and misalignment as findings" {
	head -c -100 "$TINY/llama.gguf" >cut.gguf
	refuses "cut short" gguf-inspect cut.gguf
	contains "$output" "does not run it: cut short"
	run -1 gguf-inspect --check cut.gguf
	contains "$output" "damaged: cut short"
	"$PYTHON" -c 'from containers.damaged import *
write(Path("a.gguf"), gguf(tensors=[tensor(b"a", [16]), tensor(b"b", offset=36)]))'
	run -1 gguf-inspect --check a.gguf
	contains "$output" "a and b overlap"
	contains "$output" "b is not aligned"
}

@test "--against names each mistake of a conversion" {
	finds_all against
}

@test "--against ranks the tensors that quantization hurt most, and calls that no fault" {
	run -0 gguf-inspect "$FILES/coarse.gguf" --against "$TINY/llama-f32"
	[[ ${lines[1]} == *0.08*Q4_0*blk.1.ffn_up.weight ]]
	[[ ${lines[2]} == *0.005*Q8_0*blk.1.attn_q.weight ]]
}

@test "--against minds no rows of the embedding that are past the last token" {
	run -0 gguf-inspect "$FILES/padded.gguf" --against "$TINY/gemma3"
	run -0 gguf-inspect "$TINY/gemma3.gguf" --against "$FILES/padded.gguf"
}

@test "--against compares GGUFs of an unknown architecture by names, and nothing across" {
	run -1 gguf-inspect "$FILES/mamba2.gguf" --against "$FILES/mamba.gguf"
	contains "$output" "mamba.ssm.conv_kernel is 5, where the reference has 4"
	contains "$output" "tensor state: every value is off by 1"
	refuses "only within its own container" \
		gguf-inspect "$FILES/mamba.gguf" --against "$TINY/llama"
}
