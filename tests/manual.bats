# The manual is true, and every command keeps the conventions that it states.
load common

teardown() {
	[[ ! ${hub-} ]] || kill "$hub"
}

# Whichever models the examples name, this hub has a tiny one.
start_hub() {
	local name
	while read -r name; do
		mkdir -p "hub/${name%/*}" && cp -r "$TINY/llama" "hub/$name"
	done < <(grep -ohP 'hf:\K[\w.-]+/[\w.-]+' "$ROOT"/man/* | sort -u)
	"$PYTHON" "$ROOT/tests/pipelines/hub.py" "$PWD/hub" >/dev/null 2>&1 3>&- &
	hub=$!
	wait_until test -s hub/port
	HF_ENDPOINT=http://127.0.0.1:$(<hub/port)
	export HF_ENDPOINT HF_HOME=$PWD/huggingface no_proxy=127.0.0.1
	unset HF_TOKEN HF_TOKEN_PATH HF_HUB_CACHE HF_HUB_OFFLINE
}

@test "every page's examples run as they are written" {
	start_hub
	mkdir start && cd start
	cp "$TINY/llama.gguf" model.gguf
	cp -r "$TINY/llama" model
	cp "$ROOT/LICENSE" report.txt
	PATH=${PYTHON%/*}:$PATH LAM_SSH=false "$PYTHON" -m manual examples
}

@test "every command has a page, which describes the options that --help lists and no others" {
	"$PYTHON" -m manual options
}

@test "pages refer only to pages that exist" {
	"$PYTHON" -m manual references
}

@test "every command answers --help and --version, and refuses an option that it lacks" {
	local program
	for program in "$LAM_BUILD"/bin/*; do
		run -0 --separate-stderr "$program" --help
		contains "${lines[0]}" "usage: "
		contains "$("$program" --version)" "$(sed -n 's/^VERSION = //p' "$ROOT/Makefile")"
		refuses "(see --help)" "$program" --no-such-option </dev/null
	done
}
