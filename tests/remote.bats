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
	far_stages_agree
}

@test "a far stage that is killed in mid-answer is named" {
	killed_far_stage_is_named
}

@test "a far stage that cannot start says why" {
	refuses "on far failed: layer-run: /absent: No such file" generate a --stage far:1:=/absent
	refuses "another model" generate a --stage "far:1:2=$TINY/qwen2.gguf"
	refuses "layers are 0:4" generate a --stage far:2:9
	refuses "in order" generate a --stage far:2:3 --stage far:1:2
	refuses "expected HOST:A:B" generate a --stage -oSomething:1:2
	LAM_SSH=no-such-ssh refuses "needs no-such-ssh" generate a --stage far:1:
}
