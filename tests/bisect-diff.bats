# Where two dumps part. ports/fixtures.py makes them.
load common

setup_file() {
	cd "$BATS_FILE_TMPDIR" && "$PYTHON" -m ports.fixtures
}

setup() {
	isolate
	ln -s "$BATS_FILE_TMPDIR"/* .
}

# says QUERY WANT ARGUMENT...: what jq finds in the report.
says() {
	same "$(bisect-diff --json "${@:3}" | jq -r "[$1] | map(tostring) | join(\" \")")" "$2"
}

first() {
	says '.verdict, (.first | .step, .layer, .label, .position)' "diverged $1" "${@:2}"
}

@test "the first divergence is named, and not the worst" {
	run -1 bisect-diff three-four three-zero
	contains "$output" "first divergence: step 0, layer 0, input, position 0: error 0.8;" # 4 / 5
	says '.worst[] | .layer, .error, .max_abs' "1 0.98 392 0 0.8 4" three-four three-zero
	first "0 1 input 0" three-four three-zero --threshold 0.9
}

@test "a prefill matches its decoding, a batch axis, another type and its packed form" {
	tet-pack decoded/ -o decoded.tet
	run -0 bisect-diff right decoded
	run -0 bisect-diff decoded.tet right
	run -0 bisect-diff right batched
	run -0 bisect-diff three-four three-four-f16
	says '.counts[]' "268 0 0 0 0" right decoded # 4 steps of 4 * 16 + 3 tensors
}

@test "one bad row is found and named, at the step that holds it" {
	first "0 1 ffn_up 17" right one-row
	says '.first | .bad_rows, .worst_rows[0].position' "1 17" decoded one-row
	run -0 bisect-diff right one-row --threshold 0.003
}

@test "the report tells introduced error from inherited, and --layer shows a chain" {
	says '.layers[].introduced_at' "null null q_rope null null" right base
	says '.chain[5:8][] | .label, .standing' "q_rope introduced k_rope introduced attn_mix inherited" \
		right base --layer 2
	refuses "--layer 7" bisect-diff right base --layer 7
}

@test "NaN, unequal infinities, other shapes and other tokens diverge at any threshold" {
	first "0 1 v 5" right nan --threshold 1000
	says '.nan[]' "0 1" right nan
	cp -r nan/ nan-too
	first "0 1 v 5" nan nan-too
	run -0 bisect-diff infinite infinite-too
	first "0 0 input 0" infinite negative --threshold 1000
	first "0 1 v 0" right narrow --threshold 1000
	first "0 1 v 0" right short
	first "0 1 v 0" decoded short
	first "0 0 input 0" right fewer
	first "0 0 tokens 30" right other-token --threshold 1000
}

@test "values whose squares a float cannot hold are measured all the same" {
	says .first.error 0.5 huge huge-doubled
	says .first.error 0.5 tiny tiny-doubled
}

@test "in the last layers, fewer rows are the last rows" {
	says '.verdict, .counts.rows_not_compared' "match 93" right tail # 46 + 47
	run -0 bisect-diff tail decoded
}

@test "candle's labels and axes are understood, in its order of execution" {
	run -0 bisect-diff right candle
	says '.verdict, .counts.only_in_a' "match 0" candle candle-decoded
	first "0 0 q_rope 0" candle candle-wrong
	first "0 0 q_rope 0" candle-wrong decoded
}

@test "unknown labels go in natural order, and --map translates them" {
	first "0 0 op9 0" strange strange-wrong
	printf '\xef\xbb\xbf# theirs, ours\r\n\r\nhidden\tinput' >map
	says '.verdict, .counts.matched' "match 1" three-four renamed --map map
	printf 'a q\rhidden input\rz k\r' >map
	says '.verdict, .counts.matched' "match 1" three-four renamed --map map
	printf 'hidden input\nhidden output\n' >map
	refuses "map: hidden stands for both" bisect-diff three-four renamed --map map
	echo '<!DOCTYPE html>' >map
	refuses "map: is an HTML page" bisect-diff three-four renamed --map map
	: >map
	refuses "map: is empty" bisect-diff three-four renamed --map map
	echo hidden >map
	refuses "map: line 1" bisect-diff three-four renamed --map map
}

@test "gradients are walked backwards, and a row that cancels to nothing is no divergence" {
	first "0 1 grad_v 0" gradients gradients-wrong
	run -0 bisect-diff certain certain-rounded # 0.001 of a usual 3.5
	first "0 0 grad_output 0" certain certain-wrong # 0.01 of it
}

@test "a gradient may inherit the rounding of a loss in f32, but that hides no fault of 1%" {
	run -0 bisect-diff loss loss-rounded
	run -1 bisect-diff loss loss-rounded --threshold 1e-4
	first "0 0 grad_output 0" loss loss-then-fault
	first "0 0 grad_output 0" loss fault-alone
}

@test "queries and keys may both be in GGUF's order, but not one alone" {
	run -0 bisect-diff right gguf-order
	contains "$output" "B has queries and keys alike in GGUF's order"
	first "0 0 q 0" right q-permuted
}

@test "nothing in common, a cut file and one dump twice are trouble" {
	refuses "no checkpoint in common" bisect-diff three-four renamed --json
	same "$(jq -r .verdict <<<"$output")" inconclusive
	refuses "no checkpoint in common" bisect-diff right only-tokens
	refuses "the same dump" bisect-diff right "$BATS_FILE_TMPDIR/right/"
	cp -r right/ cut
	truncate -s -1 cut/step0000_layer002_v.bin
	refuses "step0000_layer002_v.bin: truncated" bisect-diff right cut
	refuses "nowhere" bisect-diff right nowhere
	refuses "two dumps" bisect-diff right
}

@test "memory does not grow with a tensor" {
	first "0 0 input 1" wide wide-wrong
	need_plain_build
	(($(peak_kib bisect-diff wide wide-wrong --threshold 1) < 16384)) # each has 65536
}

@test "the page stands alone, and a stranger's labels stay text" {
	run -1 bisect-diff strange strange-wrong --html page --layer 0
	contains "$output" '<b>&\x1b'
	contains "$(<page)" '&#60;b&#62;&#38;\x1b'
	run ! grep -E '<script|src=|href=|url\(' page
}

@test "--model names a mistake once for all its layers, with the error that it leaves" {
	says '.first[("step", "layer", "label", "position")], (.findings[] | .label, .cause, .layers, .error_after < 1e-6)' \
		"0 2 q_rope 1 q_rope rope [2] true k_rope rope [2] true" --model "$TINY/llama" base
	run -1 bisect-diff --model "$TINY/llama.gguf" q-permuted --html page
	contains "$output" "layer 0, q, and 3 more layers: layout: "
	contains "$(<page)" "<b>layer 0, q</b> and 3 more"
}

@test "--model shows where an unknown error lies" {
	says '.findings[] | .cause, ([.worst_rows[].position] | sort), [.worst_heads[].head]' \
		"unknown [20,21,22] [2]" --model "$TINY/llama" noise
	says '.findings[] | .layer, .label, .cause' "1 v unknown" --model "$TINY/llama" nan
	first "0 1 v 0" --model "$TINY/llama" narrow
}

@test "--model takes a dump without tokens, candle's, and one with only last rows" {
	local dump
	for dump in no-tokens candle candle-decoded tail batched; do
		run -0 bisect-diff --model "$TINY/llama" $dump
	done
	says '.findings[0].label' q_rope --model "$TINY/llama" candle-wrong
	refuses "no checkpoint in common" bisect-diff --model "$TINY/llama" strange
	refuses "has a layer 3" bisect-diff --model "$TINY/qwen2" right
}

@test "--tokens finds a missing BOS, from the dump's ids or from its embedding" {
	local dump
	for dump in right no-tokens; do
		run -0 bisect-diff --model "$TINY/llama" $dump --tokens ids
		run -1 bisect-diff --model "$TINY/llama" $dump --tokens - <ids-with-bos
		contains "$output" "tokens: lacks the token 1 "
	done
}

@test "--model says what the run did not exercise" {
	run -0 bisect-diff --model "$TINY/mistral" window-unused
	contains "$output" "not exercised: the window, which takes more than 37 tokens"
	contains "$output" "not exercised: a decode step"
}

@test "an engine that crashes is trouble and no verdict, and its last words stay text" {
	printf 'raise ValueError("broken\\033[2J")\n' >torch.py
	PYTHONPATH=$PWD refuses "broken?[2J" lamina bisect "$TINY/llama" --engine transformers
}
