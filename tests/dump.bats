#!/usr/bin/env bats
# layer-run --dump.
load common

setup() {
	isolate
	set -o pipefail
	MODEL=$TINY/llama.gguf
}

# dump IDS OPTION...
dump() {
	printf '%b\n' "$1" | layer-run "$MODEL" --dump "${@:2}" >/dev/null
}

@test "every label of every tiny model equals the reference's" {
	"$PYTHON" -m arrays.dumps
}

@test "dumping changes no bit, and a .tet holds what a folder does" {
	printf '1 2 3\n4\n' >ids
	layer-run "$MODEL" <ids >want
	layer-run "$MODEL" --dump "new/a folder" <ids | cmp - want
	layer-run "$MODEL" --dump d.tet <ids | cmp - want
	layer-run "$MODEL" --dump few --dump-only ffn_up <ids | cmp - want
	tet-pack --verify d.tet
	same "$(tensor-dump d.tet)" "$(tensor-dump "new/a folder")"
	cat "new/a folder"/* | cmp - <(tensor-dump d.tet --to bst1)
}

@test "labels have the same numbers from a GGUF as from a folder" {
	dump 1 a
	MODEL=$TINY/llama dump 1 b
	same "$(ls a)" "$(ls b)"
}

@test "globs choose labels, and one that matches none is refused" {
	dump '1 2' d --dump-only 'layer001_*_[qk]_rope' --dump-only tokens
	same "$(cd d && echo *)" \
		"step0000_layer000_00_tokens.bin step0000_layer001_06_q_rope.bin step0000_layer001_07_k_rope.bin"
	refuses "no label that matches nothing" dump 1 d --dump-only nothing
}

@test "a dump removes the earlier one, and nothing else" {
	dump '1 2\n3' d
	touch d/notes.txt d/step1.bin d/step0009_layer000_cut.bin
	dump 5 d --dump-only logits
	same "$(cd d && echo *)" "notes.txt step0000_layer999_02_logits.bin step1.bin"
	echo mine >d/step0000_layer000_mine.bin
	refuses "is not BST1" dump 5 d
	[[ -s d/step0000_layer000_mine.bin && -s d/step0000_layer999_02_logits.bin ]]
	tet-pack "$TINY/llama.npy" -o arrays.tet
	refuses "is not a dump" dump 5 arrays.tet
}

@test "a rewind leaves the dump of the sequence that stands" {
	local to
	for to in d d.tet; do
		dump '1 2 3 4\n5\n6\n@2 7' $to
		dump '1 2\n7' want-$to
		diff -r $to want-$to
	done
}

@test "a killed run leaves only its own files, or the earlier .tet whole" {
	dump '1 2\n3' d
	dump '1 2\n3' d.tet
	cp d.tet before
	dump 9 want
	mkfifo ids
	local to pid
	for to in d.tet d; do
		layer-run "$MODEL" --dump $to <ids >"logits-$to" 3>&- &
		pid=$!
		exec 4>ids
		echo 9 >&4
		wait_until test -s "logits-$to"
		[[ $to == d.tet ]] || refuses "another run" dump 1 d
		kill -KILL $pid
		wait $pid || exec 4>&-
	done
	diff -r d want
	cmp d.tet before
}

@test "stages share a folder, but not with the layers of another run" {
	dump '1 2\n3' want
	dump '7 8 9\n3' d
	printf '1 2\n3\n' | layer-run "$MODEL" --layers :1 --dump d |
		layer-run "$MODEL" --layers 1: --dump d >/dev/null
	diff -r d want
	echo 4 | layer-run "$MODEL" --layers :1 --dump d >/dev/null
	echo 5 | layer-run "$MODEL" --layers :1 | layer-run "$MODEL" --layers 1: --dump d >/dev/null
	same "$(find d -name '*layer000*' -o -name '.lamina*')" ""
}
