#!/usr/bin/env bats
load common

@test "slices, printed numbers, statistics and heat maps agree with NumPy" {
	"$PYTHON" -m arrays.plain slices printing statistics heat_map
}

@test "a slice of a quantized tensor is that slice of the whole" {
	local model=$TINY/llama.gguf
	tet-pack "$model" --quant q8_0 -o q.tet
	tensor-dump q.tet blk.0.attn_q.weight -o whole.npy
	contains "$(tensor-dump q.tet 'blk.0.attn_q.*')" Q8_0
	same "$(tensor-dump q.tet blk.0.attn_q.weight -s 17:19,30:35)" \
		"$(tensor-dump whole.npy -s 17:19,30:35)"
}

@test "a glob lists what it matches, and a conversion needs one tensor" {
	local model=$TINY/llama.gguf
	same "$(tensor-dump "$model" 'blk.0.attn_[kv].*' --json | jq -r '.tensors[].name' | sort)" \
		$'blk.0.attn_k.weight\nblk.0.attn_v.weight'
	refuses "no tensor matches nothing" tensor-dump "$model" nothing
	refuses "name one" tensor-dump "$model" 'blk.*' --to npy
}

@test "a terminal gets corners, no binary, and no control characters from a name" {
	run script -qec "tensor-dump '$TINY/llama.gguf' output.weight" /dev/null
	same "${#lines[@]}" 8
	contains "$output" ...
	run -2 script -qec "tensor-dump '$TINY/llama.gguf' output.weight --to png" /dev/null
	contains "$output" "is a terminal"
	mkdir folder
	printf 'BST1\0\0abcd' >folder/$'\e[2J\xc2\x9b.bin'
	contains "$(tensor-dump folder)" '\x1b[2J\xc2\x9b'
	contains "$(script -qec "tensor-dump folder --json" /dev/null)" '\u001B[2J\u009B'
}

@test "an output never replaces a file of the folder that it is read from" {
	mkdir folder
	printf 'BST1\1\2\0\0\0\0\0\0\0\3abcdefgh' | tee before >folder/x.bin
	refuses "will not be overwritten" tensor-dump folder x -s :1 -o folder/x.bin
	refuses "will not be overwritten" tet-pack folder -o folder/x.bin
	cmp before folder/x.bin
	tensor-dump folder x -o folder/x.npy
}

@test "a tap passes every byte on, and reports on the joined frames" {
	printf '1 2 3\n4\n' | layer-run "$TINY/llama.gguf" --layers :1 >stream
	tensor-dump --tap - --stats --json <stream 2>report >passed
	cmp passed stream
	same "$(jq -c '.tensors[] | [.name, .shape[0]]' report)" '["output",4]'
	tensor-dump --tap - -o tapped.npy <stream >passed
	cmp passed stream
	tensor-dump stream --to npy | cmp - tapped.npy
}

@test "a tap holds nothing back, so a generating loop runs through it" {
	local model=$TINY/llama.gguf
	mkfifo loop
	# shellcheck disable=SC2094 # it is a loop
	{ echo 1 2 && exec cat; } <loop | layer-run "$model" | tensor-dump --tap - 2>report |
		token-sample "$model" -n 3 --ignore-eos --feed 3 3>loop >ids
	same "$(wc -w <ids)" 3
}
