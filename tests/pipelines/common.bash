# shellcheck shell=bash
# For suites that run pipelines. The model has a name of its own in each test, and an awkward one.

setup() {
	isolate
	export TMPDIR=$PWD/tmp
	mkdir tmp
	model="$PWD/it's a \"model\" \$(echo).gguf"
	ln -s "$TINY/llama.gguf" "$model"
}

teardown() {
	[[ ! ${pipeline-} ]] || kill "$pipeline" 2>/dev/null || true
}

generate() {
	lamina generate "$model" --no-stdin "$@"
}

# Starts an answer that never ends, in a process group of its own, and waits for its first text.
start_endless() {
	env --default-signal setsid lamina generate "$model" --no-stdin --threads 1 --ctx 1000000 \
		--ignore-eos "$@" Once >out 2>err 3>&- &
	pipeline=$!
	wait_until test -s out
}

# ends_with STATUS
ends_with() {
	local status=0
	wait "$pipeline" || status=$?
	pipeline=''
	same "$status" "$1"
}

leaves_nothing() {
	same "$(pgrep -af -- "$PWD/")$(find . -type p -o -path './tmp/*')" ""
}

# These two take the host `far`, however LAM_SSH reaches it.
far_stages_agree() {
	local flags want
	flags=(Once --seed 3 -n 40 --ignore-eos --json)
	want=$(generate "${flags[@]}")
	same "$(generate "${flags[@]}" --stage far:1:3)" "$want"
	same "$(generate "${flags[@]}" --stage far::2 --stage "far:2:=$TINY/llama.gguf")" "$want"
	leaves_nothing
}

killed_far_stage_is_named() {
	start_endless --stage far:1:3
	kill -KILL "$(pgrep -f "^layer-run .*1:3 -- $PWD/")"
	ends_with 2
	same "$(<err)" "lamina generate: layer-run on far was killed by SIGKILL"
	leaves_nothing
}
