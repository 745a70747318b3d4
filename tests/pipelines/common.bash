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
