# The layer cache never changes a bit, and computes only what it lacks.
# shellcheck disable=SC2030,SC2031,SC2154 # each test has its own model, and run sets stderr
load common

setup() {
	isolate
	model=$TINY/llama.gguf
	cp "$TINY/ids" ids
}

sessions() {
	"$PYTHON" -m cache.sessions "$@"
}

# cached OPTION...: runs $model on the file ids, holds it to an uncached run, and writes stats.
cached() {
	layer-run "$model" -t 1 --cache c --stats "$@" <ids >got 2>stats
	local word plain=()
	for word; do
		[[ $word == --cache-states ]] || plain+=("$word")
	done
	layer-run "$model" -t 1 "${plain[@]}" <ids | cmp - got
}

said() {
	contains "$(<stats)" "$1"
}

# Long enough for a file's times to be trusted.
settle() {
	[[ $(stat -f -c %T .) != tmpfs ]] || skip "times are never trusted on tmpfs"
	sleep 0.05
}

@test "every model has the same bits cold, warm and partial, whole, by layer and in stages" {
	single_threaded
	sessions every_model
}

@test "a prompt reuses exactly its longest prefix in common with any earlier one" {
	sessions prefixes
}

@test "after 100 kills at random moments, every answer has the right bits" {
	sessions kills
}

@test "flipped bits, cut files and swapped files change no answer" {
	sessions damage
}

@test "eight pipelines at once, evicting one another's entries, all have the right bits" {
	sessions crowd
}

@test "a damaged entry is dropped, and written anew" {
	cached
	echo damage >bytes
	find c -type f -size +8k -exec dd if=bytes of={} bs=1 seek=5000 conv=notrunc status=none \;
	cached
	said '3 damaged'
	cached
	said '148 tokens reused, 1 computed'
}

@test "a long prompt that was killed resumes near where it stopped" {
	yes 7 8 9 | head -n 1000 | xargs >ids
	mkfifo out
	layer-run "$model" --ctx 3000 --logits all --cache c <ids >out 3>&- &
	exec 5<out
	six_steps=$(layer-run "$model" --ctx 3000 --logits all <ids | wc -c)
	head -c $((six_steps / 3)) <&5 >/dev/null
	kill -9 $!
	cached --ctx 3000
	[[ $(<stats) =~ ([0-9]+)\ tokens\ reused ]]
	((BASH_REMATCH[1] >= 448 && BASH_REMATCH[1] < 2999))
}

@test "an answer is reused as well as its prompt" {
	printf '%s\n' '1 2 3' $(seq 10 99) >ids
	cached
	echo 1 2 3 $(seq 10 99) 5 6 >ids
	cached
	said '93 tokens reused, 2 computed'
}

@test "each stage reuses its own part, and not for hidden states that differ" {
	for first in --exact --exact -t1; do
		layer-run "$model" --layers :2 "$first" --cache c --stats <"$TINY/ids" >ids 2>"first$first"
		cached --layers 2:
		grep -o '[0-9]* tokens reused' stats >>counts
	done
	contains "$(<first--exact)" 'layers 0:2: cache: 149 tokens reused, 0 computed'
	same "$(cut -d ' ' -f 1 counts | xargs)" '0 148 0'
}

@test "--logits all and --dump give every row from a warm cache" {
	cached --cache-states
	cached --logits all
	cached --logits all --cache-states
	said 'layers 3:4: cache: 0 tokens reused, 149 computed'
	layer-run "$model" --cache c --dump warm <ids >/dev/null
	layer-run "$model" --dump plain <ids >/dev/null
	diff -r warm plain
}

@test "with --cache-states, only the layers from a changed one on are computed" {
	cp "$model" edited.gguf
	cached --cache-states
	model=edited.gguf
	cp got before
	"$PYTHON" -m cache.edit edited.gguf blk.3.ffn_down.weight
	cached --cache-states
	said 'layers 0:3: cache: 149 tokens reused, 0 computed'
	said 'layers 3:4: cache: 0 tokens reused, 149 computed'
	run -1 cmp -s got before
}

@test "edits through a mapping that stays open, which leave the file's times alone, are seen" {
	cp "$model" edited.gguf
	THEN='layer-run edited.gguf --cache c <ids | cmp - <(layer-run edited.gguf <ids)' \
		"$PYTHON" -m cache.edit edited.gguf blk.1.attn_v.weight{,,}
}

@test "a file changed in place, with its size and mtime as before, is not its old self" {
	cp -r "$TINY/llama" folder
	model=folder
	settle
	cached
	cp -p folder/model.safetensors old
	printf '\0\0' | dd of=folder/model.safetensors bs=1 seek=300002 conv=notrunc status=none
	touch -r old folder/model.safetensors
	settle
	cached
	said ' 0 tokens reused'
	cp old folder/model.safetensors
	cached
	said '148 tokens reused'
	jq '.rms_norm_eps = 0.01' "$TINY/llama/config.json" >folder/config.json
	cached
	said ' 0 tokens reused'
}

@test "a model that changes during a run leaves nothing in the cache" {
	cp "$model" edited.gguf
	mkfifo in
	layer-run edited.gguf --cache c --stats <in >got 2>stats 3>&- &
	{ echo 1 2 && wait_until test -s got && touch edited.gguf && cat ids; } >in
	wait $!
	said '0.0 MB written'
	said 'edited.gguf: has changed while in use'
}

@test "a large model is hashed only for a long prompt, and once; then a copy shares its entries" {
	cp "$model" large.gguf
	truncate -s 17M large.gguf
	cp large.gguf copy.gguf
	model=large.gguf
	settle
	cached
	said '0.0 MB of weights hashed'
	cat ids ids ids ids | xargs >long && mv long ids
	cached --ctx 600
	said '149 tokens reused'
	said '0.6 MB of weights hashed'
	cached --ctx 600
	said '0.0 MB of weights hashed'
	model=copy.gguf
	cached --ctx 600
	said '595 tokens reused'
}

@test "a folder that cannot be made, or a limit on file size, costs only speed" {
	touch c
	cached
	said 'stopped writing: c/layer-cache: Not a directory'
	rm c
	(ulimit -f 20 && cached)
	said 'stopped writing: c/layer-cache: File too large'
	same "$(find c -size +8k)" ''
	run -0 --separate-stderr layer-run "$model" --cache /dev/null/c <ids
	same "$stderr" ''
}

@test "a disk that is full or read-only costs only speed" {
	mkdir c
	unshare -rm mount -t tmpfs none c || skip "cannot mount a small disk"
	export -f cached said contains
	model=$model unshare -rm bash -ec '
		mount -t tmpfs -o size=60k none c
		LAM_CACHE_MAX=1G cached
		said "No space left on device"
		mount -o remount,ro c
		cached
		said "64 tokens reused"
		said "Read-only file system"'
}

@test "the cache is its owner's alone, whatever the umask" {
	umask 0
	layer-run "$model" --cache new/c <ids >/dev/null
	same "$(find new -perm /077)" ''
	chmod 755 new/c/layer-cache
	layer-run "$model" --cache new/c <ids >/dev/null
	same "$(find new -perm /077)" ''
}

@test "the cap holds, and the least recently used go first, a prompt's end before its start" {
	export LAM_CACHE_MAX=400K
	for first in 1 2 3 4 5 6; do
		echo "$first $(<"$TINY/ids")" >ids
		cached
		(($(cache-trim c --json | jq .bytes) <= 400 * 1024))
		echo "1 $(<"$TINY/ids")" >ids
		cached
		said '149 tokens reused'
	done
	cache-trim c --max 45K
	cached
	said '64 tokens reused'
	echo "2 $(<"$TINY/ids")" >ids
	cached
	said ' 0 tokens reused'
}

@test "cache-trim clears what the cache wrote, and nothing else" {
	cached
	mine=(c/notes c/layer-cache/notes "c/layer-cache/$(printf '%040d' 1)")
	touch "${mine[@]}"
	same "$(cache-trim c --json | jq .entries)" 5 # three pages, and two names
	cache-trim c --max 0
	same "$(find c -type f | sort)" "$(printf '%s\n' "${mine[@]}" | sort)"
	refuses 'absent: No such file' cache-trim absent
	LAM_CACHE_MAX=lots refuses 'LAM_CACHE_MAX=lots: expected a size' layer-run "$model" --cache c
	refuses 'needs --cache' layer-run "$model" --cache-states
}

@test "the pipelines use the cache unless told not to, and lamina cache shows and clears it" {
	ask() { lamina generate "$model" --no-stdin --temp 0 -n 8 'the Software is' "$@"; }
	ask --no-cache >want
	same "$(lamina cache --json | jq .entries)" 0
	ask | cmp - want
	ask --stats 2>stats | cmp - want
	[[ $(<stats) =~ \ [1-9][0-9]*\ tokens\ reused ]]
	contains "$(lamina cache)" "$LAM_CACHE/layer-cache: 3 entries"
	contains "$(lamina cache trim 4K)" ': 1 entries'
	contains "$(lamina cache clear)" ': 0 entries'
	refuses 'expected show, trim SIZE or clear' lamina cache trim
}
