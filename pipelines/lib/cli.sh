# shellcheck shell=bash
# What every pipeline does alike: messages, signals and options.
# A short answer takes tens of milliseconds and a fork takes one, so the usual path has no $(...).

set +o errexit +o nounset +o noclobber +o posix # whatever the environment asks for
unset TMOUT

program=${BASH_SOURCE[1]##*/}
program=${program/-/ }
parts=${BASH_SOURCE[0]%/*}
[[ $parts == /* ]] || parts=$PWD/$parts
bin=${parts%/../lib/lamina}
# Needlessly putting /usr/bin first would hide the python3 of the user's virtual environment.
hash layer-run 2>/dev/null
[[ ${BASH_CMDS[layer-run]-} -ef $bin/layer-run ]] || PATH=$bin:$PATH

# The folder of everything that Lamina keeps.
cache_home=${LAM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/lamina}

note() {
	local text=$*
	printf '%s: %s\n' "$program" "${text//[[:cntrl:]]/?}" >&2
}

die() {
	note "$@"
	give_up
}

usage() {
	die "$* (see --help)"
}

# For a failure that has been reported.
give_up() {
	stop_jobs
	exit 2
}

# Our jobs are ended by a signal that nobody else sends, so that their statuses tell our doing from
# a fault. It must not be one that we trap, or a job that has only just been forked would swallow it.
stop_signal=USR2

# The latest goes first: it would complain if its input were cut.
stop_jobs() {
	local pid running=()
	for pid in $(jobs -pr); do
		running=("$pid" "${running[@]}")
	done
	((${#running[@]} == 0)) || { kill -"$stop_signal" "${running[@]}"; wait "${running[@]}"; }
} 2>/dev/null

end_by_signal() {
	stop_jobs
	trap - "$1"
	kill -"$1" $$
	exit 2 # bash survives QUIT
}

for signal in HUP INT QUIT TERM; do
	# shellcheck disable=SC2064 # the name is wanted now
	trap "end_by_signal $signal" $signal
done

trap '' XFSZ # as in the tools, a limit on a file's size is an error to report

need_programs() {
	local name
	for name; do
		hash "$name" 2>/dev/null || die "needs $name, which is not installed"
	done
}

# need_file PATH: it can be read, or is "-".
need_file() {
	[[ $1 != - ]] || return 0
	[[ -e $1 ]] || die "$1: No such file or directory"
	[[ ! -d $1 ]] || die "$1: Is a directory"
	[[ -r $1 ]] || die "$1: Permission denied"
}

# Sets a variable to the path of a temporary file that ends with this process.
nameless_file() {
	local path fd
	path=$(mktemp) || give_up
	exec {fd}<>"$path"
	rm -- "$path"
	printf -v "$1" /dev/fd/%d "$fd"
}

((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)) || die "needs bash 5.1 or later"
[[ -e /dev/stdin ]] || exec </dev/null

# shellcheck source=pipelines/lib/options.sh
source "$parts/options.sh"
