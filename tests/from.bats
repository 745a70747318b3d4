# layer-run --from: stages that meet on disk.
# shellcheck disable=SC2030,SC2031 # each test has its own model
load common

setup() {
	isolate
	model=$TINY/llama.gguf
	layer-run "$model" --logits all --dump d <"$TINY/ids" >want
}

@test "from any layer of any architecture's dump, the logits have the same bits" {
	local -A seen
	for path in "$TINY"/*.gguf; do
		kind=${path##*/} kind=${kind%%[-.]*}
		[[ ! ${seen[$kind]-} ]] || continue
		seen[$kind]=1
		cut -d ' ' -f -40 "$TINY/ids" | layer-run "$path" -t 1 --dump d.tet >want
		for ((layer = $(layer-run "$path" --count-layers) - 1; layer >= 0; layer--)); do
			layer-run "$path" -t 1 --layers "$layer": --from d.tet | cmp - want
		done
	done
	((${#seen[@]} >= 4))
}

@test "a dump of many steps is one line, and stages can go from dump to dump" {
	xargs -n 50 <"$TINY/ids" | layer-run "$model" --layers :1 --dump a >/dev/null
	layer-run "$model" --layers 1:3 --from a --dump b >/dev/null
	layer-run "$model" --layers 3: --from b --logits all | cmp - want
}

@test "shared keys and each layer's own embedding go from dump to dump too, also a second time" {
	model=$TINY/gemma4-edge.gguf
	layers=$(layer-run "$model" --count-layers)
	for lines in 50 60; do
		xargs -n "$lines" <"$TINY/ids" | layer-run "$model" --layers :1 --dump 1 >/dev/null
		for ((at = 1; at < layers - 1; at++)); do
			layer-run "$model" --layers $at:$((at + 1)) --from $at --dump $((at + 1)) >/dev/null
		done
		layer-run "$model" --layers $at: --from $at | cmp - <(layer-run "$model" <"$TINY/ids")
	done
}

@test "an edited hidden state is run on, and not mistaken for the old one in the cache" {
	layer-run "$model" --layers 2: --from d --cache c >before
	input=(d/*layer002_*input.bin)
	printf '\0\0\200\77' | dd of="${input[0]}" bs=1 seek=$((22 + 100 * 64 * 4)) conv=notrunc status=none
	layer-run "$model" --layers 2: --from d >after
	run -1 cmp -s before after
	layer-run "$model" --layers 2: --from d --cache c --stats 2>stats | cmp - after
	contains "$(<stats)" '100 tokens reused'
}

@test "another engine's dump may have a batch axis, other numbers, and no tokens" {
	mkdir other
	input=(d/*layer002_*input.bin)
	{
		printf 'BST1\3\1\0\0\0\0\0\0\0'
		tail -c +6 "${input[0]}"
	} >other/step0000_layer002_00_input.bin
	refuses 'other: has no tokens; --tokens' layer-run "$model" --layers 2: --from other
	layer-run "$model" --layers 2: --from other --tokens - --logits all <"$TINY/ids" | cmp - want
	echo 1 2 >two
	refuses "has 149 rows of layer 2's input, for 2 tokens" \
		layer-run "$model" --layers 2: --from other --tokens two
	refuses 'has no input of layer 1' layer-run "$model" --layers 1: --from other --tokens two
}

@test "a dump that does not fit is refused, and one that is being read is not replaced" {
	refuses "is 64 wide, where the model's is 256" layer-run "$TINY/llama-f16.gguf" --from d
	refuses 'd: 149 tokens do not fit the context of 100' layer-run "$model" --from d --ctx 100
	refuses './d/: is an input' layer-run "$model" --from d --dump ./d/
	printf '\0\0\0\77' | dd of=d/step0000_layer000_00_tokens.bin bs=1 seek=14 conv=notrunc status=none
	refuses 'token 0 is 0.5' layer-run "$model" --from d
	xargs -n 50 <"$TINY/ids" | layer-run "$model" --dump d >/dev/null
	rm d/step0050_layer000_*_input.bin
	refuses 'starts at position 100, but 50 rows come before it' layer-run "$model" --from d
}
