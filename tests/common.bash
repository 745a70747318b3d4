# shellcheck shell=bash
# What every suite loads: the tools on PATH, an empty working folder, and a few assertions.
bats_require_minimum_version 1.5.0

ROOT=$(cd "${BASH_SOURCE[0]%/*}/.." && pwd)
export ROOT LAM_BUILD=${LAM_BUILD:-$ROOT/build}
export PATH=$LAM_BUILD/bin:$PATH
export DATA=$ROOT/../shared/data TINY=$LAM_BUILD/tiny
export PYTHON=${LAM_VENV:-$LAM_BUILD/venv}/bin/python
export PYTHONPATH=$ROOT/tests PYTHONPYCACHEPREFIX=$LAM_BUILD/pycache
export OPENBLAS_NUM_THREADS=1 LC_ALL=C.UTF-8
unset LAM_ISA

# Keeps a test away from the user's files. A suite with a setup of its own calls this first.
isolate() {
	cd "$BATS_TEST_TMPDIR" || return
	export LAM_CACHE=$BATS_TEST_TMPDIR/.cache
}

setup() {
	isolate
}

need_data() {
	[[ -d $DATA ]] || skip "there is no ../shared/data"
}

# For a test that limits or measures memory, or preloads a library: sanitizers upset those.
need_plain_build() {
	[[ ! ${LAM_INSTRUMENTED-} ]] || skip "this build is instrumented"
}

# For a slow test whose tools all run on one thread, where TSan has nothing to find.
single_threaded() {
	[[ ${LAM_INSTRUMENTED-} != thread ]] || skip "it starts no thread"
}

# same GOT WANT
same() {
	[[ $1 == "$2" ]] || {
		printf 'got:  %s\nwant: %s\n' "$1" "$2" >&2
		return 1
	}
}

# contains TEXT PART
contains() {
	[[ $1 == *"$2"* ]] || {
		printf 'no "%s" in: %s\n' "$2" "$1" >&2
		return 1
	}
}

# refuses CAUSE COMMAND...: it exits 2 with one line on standard error, which names the cause.
# shellcheck disable=SC2154 # run sets stderr and stderr_lines
refuses() {
	run -2 --separate-stderr "${@:2}"
	contains "$stderr" "$1"
	same "${#stderr_lines[@]} line: $stderr" "1 line: $stderr"
}

# wait_until COMMAND...: polls for up to 30 seconds.
wait_until() {
	local deadline=$((SECONDS + 30))
	until "$@"; do
		((SECONDS < deadline)) || return 1
		sleep 0.02
	done
}

# peak_kib COMMAND...: prints the command's largest resident size, and drops its output.
peak_kib() {
	command time -f %M -o "$BATS_TEST_TMPDIR/.peak" "$@" >/dev/null || return
	cat "$BATS_TEST_TMPDIR/.peak"
}

# real WHAT ARGUMENT...: for oracle suites, the path of a real model or a part of llama.cpp.
real() {
	"$PYTHON" -m oracle.real "$@"
}
