# Stages on another host, through a real sshd.
# shellcheck disable=SC2154 # setup sets the model
load ../common
load ../pipelines/common

# Its keys, its configuration and its client's all lie in this file's folder.
setup_file() {
	local port
	[[ -x /usr/sbin/sshd ]] || skip "there is no sshd"
	((EUID != 0)) || mkdir -p /run/sshd
	cd "$BATS_FILE_TMPDIR" || return
	ssh-keygen -q -t ed25519 -N '' -f host
	ssh-keygen -q -t ed25519 -N '' -f user
	port=$("$PYTHON" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
	/usr/sbin/sshd -D -f /dev/null -h "$PWD/host" -E log -o "ListenAddress 127.0.0.1:$port" \
		-o "AuthorizedKeysFile $PWD/user.pub" -o 'AuthenticationMethods publickey' \
		-o 'PidFile none' -o 'StrictModes no' -o "SetEnv HOME=$PWD" 3>&- &
	server=$!
	echo "far $(<host.pub)" >known
	cat >config <<-END
		Host stranger
			IdentityFile $PWD/host
		Host far
			IdentityFile $PWD/user
		Host *
			HostName 127.0.0.1
			Port $port
			HostKeyAlias far
			UserKnownHostsFile $PWD/known
			IdentityAgent none
			BatchMode yes
			KexAlgorithms curve25519-sha256
	END
	export LAM_SSH="ssh -F $PWD/config"
	wait_until grep -qs listening log
}

teardown_file() {
	[[ ! ${server-} ]] || kill "$server"
}

@test "stages over ssh give the same answer, whatever the model's path holds" {
	far_stages_agree
}

@test "GNU parallel spreads prompts over hosts" {
	ask=("$LAM_BUILD/bin/lamina" generate "$TINY/llama.gguf" --seed 1 -n 5 --json --)
	same "$(HOME=$PWD parallel -k -j1 --ssh "$LAM_SSH" -S 1/far,1/: -q "${ask[@]}" <<<$'one\nit\'s two')" \
		"$("${ask[@]}" one </dev/null && "${ask[@]}" "it's two" </dev/null)"
}

@test "a far stage that is killed in mid-answer is named" {
	killed_far_stage_is_named
}

@test "Ctrl-C ends a far stage too" {
	start_endless --stage far:2:
	kill -INT -- "-$pipeline"
	ends_with 130
	same "$(<err)" ""
	wait_until leaves_nothing
}

@test "a host that refuses us is named, with ssh's reason" {
	refuses "on stranger failed" generate a --stage stranger:1:
	contains "$stderr" "Permission denied"
}
