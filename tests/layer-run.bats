# layer-run as a stage: what it takes in, what it gives out, and what it refuses.
load common

setup() {
	isolate
	model=$TINY/llama.gguf # 4 layers, 64 wide, 389 tokens
}

# shape NAME OPTION...: of what layer-run makes of standard input.
shape() {
	layer-run "$model" "${@:2}" | tensor-dump - "$1" --to npy | head -n 1 | grep -ao '([0-9, ]*)'
}

@test "a line gives a row of logits, and one more for each draft, or a row for every id" {
	same "$(shape logits <<<$'1 2 3\n4')" "(2, 389)"
	same "$(shape logits <<<"1 2 3 ? 4 5")" "(3, 389)"
	same "$(shape logits --logits all <<<$'1 2 3\n4')" "(4, 389)"
}

@test "a stage without the last layer gives the hidden state of every id" {
	same "$(shape output --layers :3 <<<"1 2 3")" "(3, 64)"
}

@test "a line of many batches gives the bits of a token a line, split or not" {
	seq 1100 | awk '{ print $1 * 7 % 389 }' >ids
	layer-run "$model" -t 1 <ids | tensor-dump - logits --to npy | tail -c $((389 * 4)) >want
	xargs <ids | layer-run "$model" --layers 1/2 | layer-run "$model" --layers 2/2 |
		tensor-dump - logits --to npy | tail -c $((389 * 4)) | cmp - want
}

@test "ids read the same with a BOM, CRLF, blank lines and no final newline" {
	printf '1 2 3\n4\n' | layer-run "$model" >want
	printf '\xef\xbb\xbf1 2 3\r\n\r\n4' | layer-run "$model" | cmp - want
}

@test "an id out of range, a word and a rewind past the end are refused" {
	refuses 389 layer-run "$model" <<<"1 389"
	refuses "standard input" layer-run "$model" <<<"Once upon a time"
	refuses "position 5 is past the end" layer-run "$model" <<<"@5 1"
}

@test "a prompt longer than the context is refused, not cut" {
	seq -s ' ' 32 | layer-run "$TINY/llama-short.gguf" >/dev/null
	refuses "33 tokens do not fit the context of 32" \
		layer-run "$TINY/llama-short.gguf" < <(seq -s ' ' 33)
	same "$output" ""
	refuses "5 tokens do not fit the context of 4" layer-run "$model" --ctx 4 <<<"1 2 3 4 5"
	refuses "learned only 256 positions" layer-run "$TINY/gpt2.gguf" --ctx 257 <<<1
}

@test "layers that the model lacks are refused" {
	refuses "has 4 layers" layer-run "$model" --layers :5 <<<1
	refuses "has 4 layers" layer-run "$model" --layers 4: <<<1
	refuses "no layer at all" layer-run "$model" --layers 2:2 <<<1
	refuses "expected A:B" layer-run "$model" --layers 1-2 <<<1
}

@test "stages in the wrong order, with a gap or an overlap, or of two models are refused" {
	layer-run "$model" --layers :2 <<<"1 2" >half
	layer-run "$model" <<<"1 2" >whole
	refuses "are the stages in order" layer-run "$model" --layers 3: <half
	refuses "are the stages in order" layer-run "$model" --layers 1: <half
	refuses "are the stages in order" layer-run "$model" --layers 2: <whole
	refuses "are the stages in order" layer-run "$model" --layers :2 <half
	refuses "ids" layer-run "$model" --layers 2: <<<"1 2"
	refuses "another model" layer-run "$TINY/qwen3.gguf" --layers 2: <half
}

@test "a stream that was cut is told from one that ended" {
	layer-run "$model" --layers :2 <<<"1 2" >half
	refuses "cut" layer-run "$model" --layers 2: < <(head -c 300 half)
}

@test "memory does not grow with the context that is allowed" {
	need_plain_build
	(($(peak_kib layer-run "$model" --ctx 1000000 <<<1) < 20000))
}

@test "a kernel path that this CPU lacks is refused by name" {
	LAM_ISA=altivec refuses "LAM_ISA=altivec" layer-run "$model" <<<1
}
