# layer-run within a bound on memory.
load common

# moe.gguf has 8 layers of 64 experts, of which a token uses 4. The files are 23 to 125 MB.
setup_file() {
	"$PYTHON" -m wide_moe "$BATS_FILE_TMPDIR"
	cd "$BATS_FILE_TMPDIR" || return
	# A prompt, single tokens, drafts, a rewind and a second prompt.
	{ seq -s ' ' 100 && seq 7 9 97 && echo '5 ? 6 7' && echo @105 "$(seq -s ' ' 40)" && seq 3; } >ids
	layer-run moe.gguf <ids >want
	export SHADOW=0 # MiB that a sanitizer takes
	[[ ! ${LAM_INSTRUMENTED-} ]] || SHADOW=$(($(least moe.gguf) - 20))
}

setup() {
	isolate
	ln -s "$BATS_FILE_TMPDIR"/* .
	quarter=$(($(stat -Lc %s moe.gguf) / 4 + (SHADOW << 20)))
	tight=$((40 + SHADOW))M
}

# figure WORDS: the number before them in the file `stats`.
figure() {
	grep -oP "[0-9]+(?= $1)" stats
}

# least MODEL OPTION...: the bound that it asks for, in MiB.
least() {
	layer-run "$@" --mem 1M <ids 2>&1 >/dev/null | grep -oP '(?<=must be at least )[0-9]+(?=M)'
}

@test "with a quarter of the file, every policy and way of reading gives the bits of a run in RAM" {
	for options in '' '--policy lru --io-threads 1 -t 1' '--policy wtinylfu --io-threads 3 --prefetch 0'; do
		# shellcheck disable=SC2086
		layer-run moe.gguf --mem "$quarter" --stats $options <ids 2>stats | cmp - want
		(($(figure slots) < 128 && $(figure misses) > 128))
	done
}

@test "peak memory stays under the bound, also as keys and values take the slots' room" {
	need_plain_build
	(($(peak_kib layer-run moe.gguf <ids) * 1024 > 2 * quarter))
	(($(peak_kib layer-run moe.gguf --mem "$quarter" <ids) * 1024 <= quarter))
	{ seq 5 && seq -s ' ' 250 && seq -s ' ' 250 && seq 5; } >long
	(($(peak_kib layer-run moe.gguf --mem "$quarter" <long) * 1024 <= quarter))
	layer-run moe.gguf --mem "$quarter" <long | cmp - <(layer-run moe.gguf <long)
}

@test "stages and packed models stream with the same bits" {
	layer-run moe.gguf --layers :3 --mem-total $((80 + 3 * SHADOW))M <ids |
		layer-run moe.gguf --layers 3: --mem-total $((80 + 3 * SHADOW))M --stats 2>stats | cmp - want
	(($(figure slots) < 320))
	tet-pack moe.gguf -o moe.tet
	layer-run moe.tet --mem "$quarter" <ids | cmp - want
}

@test "a bound that cannot work is refused with one that does, for every way to store weights" {
	for model in moe.gguf dense.gguf gemma.gguf one-by-one fused; do
		bound=$(least "$model")
		refuses "--mem must be at least" layer-run "$model" --mem $((bound - 3))M <ids
		layer-run "$model" --mem "$bound"M --stats <ids 2>stats | cmp - <(layer-run "$model" <ids)
		grep -q 'memory: bound' stats
	done
	refuses "--mem must be at least" layer-run moe.gguf --mem 0 </dev/null
}

@test "the least bound is kept, by a dense model too" {
	need_plain_build
	for model in moe.gguf dense.gguf; do
		bound=$(least "$model")
		((bound < 32 && $(peak_kib layer-run "$model" --mem "$bound"M <ids) <= bound * 1024))
	done
	(($(peak_kib layer-run dense.gguf --mem "$tight" <ids) <= 40 * 1024))
}

@test "a sequence that outgrows the bound ends with the bound that it needs" {
	for _ in 1 2 3 4 5 6 7; do seq -s ' ' 280; done >long
	refuses "for a sequence of" layer-run moe.gguf --mem "$(least moe.gguf)M" <long
}

@test "a long prompt reads each expert once at most" {
	{ seq 300 && seq 300; } | xargs | layer-run moe.gguf --logits all --mem $((60 + SHADOW))M --stats --routes routes 2>stats >/dev/null
	contains "$(<stats)" '600 tokens in 1 steps'
	same "$(figure misses)" "$(jq -s '[map(.layers) | transpose[] | flatten | unique[]] | length' routes)"
	(($(figure 'bytes read') < 4 * quarter * 21 / 20)) # reads are of whole blocks
}

@test "route-sim replays the recorded routes to the run's own hits, with or without prefetch" {
	for options in '--policy lru' '--policy wtinylfu' '--policy adaptive --prefetch 0' '--policy adaptive'; do
		# shellcheck disable=SC2086
		seq 40 | layer-run moe.gguf --mem "$tight" --stats --routes routes $options 2>stats >/dev/null
		read -r _ policy _ <<<"$options"
		same "$(route-sim routes -n "$(figure slots)" -j | jq ".$policy * 40 * 8 * 4 | round")" "$(figure hits)"
	done
	(($(figure 'of them prefetched') > 0 && $(figure wasted) > 0))
}

@test "routes list each token's experts as the reference chooses them, and none for a dense layer" {
	layer-run "$TINY/qwen3moe-some-dense" --exact --routes routes <<<$'1 2 3\n4' >/dev/null
	"$PYTHON" - <<-END
		import json, numpy, tiny
		trace = tiny.models()["qwen3moe-some-dense"].run([1, 2, 3, 4])
		weights = [trace.get((i, "router_weights"), numpy.zeros((4, 1))) for i in range(6)]
		want = [{"tok": t, "layers": [w[t].nonzero()[0].tolist() for w in weights]} for t in range(4)]
		assert [json.loads(line) for line in open("routes")] == want
	END
	refuses "no experts" layer-run dense.gguf --routes routes <<<1
}

@test "--prefer-cached reads less, and changes nothing when all is in memory" {
	seq 40 | layer-run moe.gguf --mem "$tight" --stats 2>stats >/dev/null
	plain=$(figure misses)
	seq 40 | layer-run moe.gguf --mem "$tight" --stats --prefer-cached 0.2 2>stats >/dev/null
	(($(figure misses) < plain * 9 / 10))
	layer-run moe.gguf --prefer-cached 0.2 <ids | cmp - want
}

@test "a file cut short in mid-run is one clear line" {
	cp moe.gguf cut.gguf
	feed() {
		echo 1
		wait_until grep -q logits out
		truncate -s "$quarter" cut.gguf
		seq 2 40
	}
	: >out
	refuses "cut.gguf: cut short while in use" sh -c "layer-run cut.gguf --mem $tight >out" < <(feed)
}

@test "with the layer cache a streamed model keeps its bits and its bound, and is not hashed" {
	for states in '' --cache-states; do
		for reused in 0 '[1-9][0-9]*'; do
			layer-run moe.gguf --mem "$quarter" --cache c $states --stats <ids 2>stats | cmp - want
			grep -E "cache: $reused tokens reused" stats
			contains "$(<stats)" ' 0.0 MB of weights hashed'
		done
	done
	need_plain_build
	{ seq -s ' ' 250 && seq 5; } >long
	(($(peak_kib layer-run moe.gguf --mem "$quarter" --cache c --cache-states <long) * 1024 <= quarter))
}

@test "--prefer-cached neither reads nor writes the layer cache" {
	layer-run moe.gguf --mem "$tight" --prefer-cached 0.2 --cache c <ids >/dev/null
	[[ ! -e c ]]
}

@test "a pipeline shares --mem among its stages" {
	generate() {
		lamina generate moe.gguf --no-stdin --no-cache --temp 0 -n 6 --ignore-eos "$@" "The software"
	}
	same "$(generate --mem $((64 + 3 * SHADOW))M --stages 2 --stats 2>stats)" "$(generate)"
	same "$(grep -oP '(?<=bound )[0-9.]+' stats | jq -s 'add | round')" $((64 + 3 * SHADOW))
}
