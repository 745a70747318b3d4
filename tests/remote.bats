# Stages on another host, with a stand-in for ssh. system/ssh.bats has the real one.
# shellcheck disable=SC2154 # setup sets the model
load common
load pipelines/common

# As ssh does, it hands its last word to a shell in the home folder.
setup_file() {
	export LAM_SSH=$BATS_FILE_TMPDIR/ssh
	cat >"$LAM_SSH" <<-'END'
		#!/bin/bash
		cd "${0%/*}" && unset LAM_ERROR_FD && exec sh -c "${@: -1}"
	END
	chmod +x "$LAM_SSH"
}

@test "far stages give the same answer, whatever the model's path holds" {
	flags=(Once --seed 3 -n 40 --ignore-eos --json)
	want=$(generate "${flags[@]}")
	same "$(generate "${flags[@]}" --stage far:1:3)" "$want"
	same "$(generate "${flags[@]}" --stage far::2 --stage "far:2:=$TINY/llama.gguf")" "$want"
	leaves_nothing
}

@test "a far stage that is killed in mid-answer is named" {
	start_endless --stage far:1:3
	kill -KILL "$(pgrep -f "^layer-run .*1:3 -- $PWD/")"
	ends_with 2
	same "$(<err)" "lamina generate: layer-run on far was killed by SIGKILL"
	leaves_nothing
}

@test "a far stage that cannot start says why" {
	refuses "on far failed: layer-run: /absent: No such file" generate a --stage far:1:=/absent
	refuses "another model" generate a --stage "far:1:2=$TINY/qwen2.gguf"
	refuses "layers are 0:4" generate a --stage far:2:9
	refuses "in order" generate a --stage far:2:3 --stage far:1:2
	refuses "expected HOST:A:B" generate a --stage -oSomething:1:2
	LAM_SSH=no-such-ssh refuses "needs no-such-ssh" generate a --stage far:1:
}
