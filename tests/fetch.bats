load common

setup_file() {
	local name
	export HUB=$BATS_FILE_TMPDIR
	mkdir -p "$HUB"/o/{two,split}
	cp -r "$TINY/llama.sharded" "$HUB/o/folder"
	echo pickle >"$HUB/o/folder/pytorch_model.bin"
	for name in one gated flaky rangeless rotten sneaky changing; do
		mkdir "$HUB/o/$name"
		head -c 50000 "$TINY/llama.gguf" >"$HUB/o/$name/m.gguf"
	done
	cp "$TINY/llama.gguf" "$HUB/o/two/a b#\$(c).gguf"
	cp "$TINY/gpt2.gguf" "$HUB/o/two/other.gguf"
	cp "$TINY"/llama.split-* "$HUB/o/split"

	"$PYTHON" "$ROOT/tests/pipelines/hub.py" "$HUB" >/dev/null 2>&1 3>&- &
	server=$!
	wait_until test -s "$HUB/port"
	HF_ENDPOINT=http://127.0.0.1:$(<"$HUB/port")
	export HF_ENDPOINT no_proxy=127.0.0.1
	unset HF_TOKEN HF_TOKEN_PATH HF_HUB_CACHE HF_HUB_OFFLINE
}

teardown_file() {
	kill "$server"
}

setup() {
	isolate
	export HF_HOME=$PWD/huggingface
	: >"$HUB/log"
}

@test "a folder comes with its shards and tokenizer, without pickles, and only once" {
	folder=$(lamina fetch hf:o/folder)
	diff -r -x .fetched "$folder" "$TINY/llama.sharded"
	: >"$HUB/log"
	same "$(lamina fetch hf:o/folder)" "$folder"
	[[ ! -s $HUB/log ]]
	rm "$folder/config.json"
	lamina fetch hf:o/folder
	same "$(grep -o 'resolve[^ ]*' "$HUB/log" | uniq)" resolve/main/config.json
}

@test "a pipeline fetches its model, and leaves standard input to the prompt" {
	want=$(lamina generate "$TINY/llama" --seed 1 -n 9 --json <<<Once)
	same "$(lamina generate hf:o/folder --seed 1 -n 9 --json <<<Once)" "$want"
	refuses "not found" lamina generate hf:o/absent --no-stdin Once
}

@test "a GGUF is found alone, by its name, or with all its parts" {
	cmp "$(lamina fetch hf:o/one)" "$HUB/o/one/m.gguf"
	cmp "$(lamina fetch "hf:o/two/a b#\$(c).gguf")" "$TINY/llama.gguf"
	first=$(lamina fetch hf:o/split/llama.split-00002-of-00003.gguf)
	same "${first##*/}" llama.split-00001-of-00003.gguf
	diff -r -x .fetched "${first%/*}" "$HUB/o/split"
}

@test "a broken download goes on from where it stopped" {
	cmp "$(lamina fetch hf:o/flaky)" "$HUB/o/flaky/m.gguf"
	same "$(awk '/^cdn/ { print $3 }' "$HUB/log" | xargs)" "None bytes=20000- bytes=40000-"
}

@test "a leftover part that is wrong, or cannot be resumed, is replaced" {
	hash=$(sha256sum <"$HUB/o/one/m.gguf")
	for name in one rangeless; do
		mkdir -p "$LAM_CACHE/models/o/$name/.fetched"
		echo wrong >"$LAM_CACHE/models/o/$name/.fetched/${hash%% *}.part"
		cmp "$(lamina fetch "hf:o/$name")" "$HUB/o/one/m.gguf"
	done
}

@test "bytes without the listed hash, and names outside the folder, are not kept" {
	refuses "size and hash" lamina fetch hf:o/rotten
	refuses "has no model" lamina fetch hf:o/sneaky
	refuses "has no ../x" lamina fetch hf:o/one/../x
	same "$(find . -name '*.gguf' -o -name '*.part')" ""
}

@test "HF_TOKEN opens a gated model, and goes to the hub alone" {
	refuses "HF_TOKEN" lamina fetch hf:o/gated
	cmp "$(HF_TOKEN=$'secret\r\n' lamina fetch hf:o/gated)" "$HUB/o/gated/m.gguf"
	same "$(grep ^cdn "$HUB/log")" "cdn /o/gated/resolve/main/m.gguf None None"
}

@test "what the Hugging Face cache holds is not downloaded, and serves offline" {
	held=$HF_HOME/hub/models--o--one
	mkdir -p "$held"/{refs,snapshots/abc}
	printf abc >"$held/refs/main"
	cp "$HUB/o/one/m.gguf" "$held/snapshots/abc"
	same "$(HF_HUB_OFFLINE=1 lamina fetch hf:o/one)" "$held/snapshots/abc/m.gguf"
	[[ ! -s $HUB/log ]]
	[[ $(lamina fetch hf:o/one) -ef $held/snapshots/abc/m.gguf ]]
	run -1 grep resolve "$HUB/log"
}

@test "--update follows a change on the hub" {
	file=$(lamina fetch hf:o/changing)
	echo more >>"$HUB/o/changing/m.gguf"
	lamina fetch hf:o/changing --update
	cmp "$file" "$HUB/o/changing/m.gguf"
}

@test "downloads of one model at once take turns" {
	lamina fetch hf:o/flaky >a 3>&- &
	lamina fetch hf:o/flaky >b
	wait $!
	cmp a b
	same "$(grep -c ^cdn "$HUB/log")" 3
}

@test "a name that gives no single model is refused" {
	refuses "expected hf:OWNER/NAME" lamina fetch gpt2
	refuses "not found at $HF_ENDPOINT" lamina fetch hf:o/absent
	refuses "other.gguf" lamina fetch hf:o/two
	HF_HUB_OFFLINE=1 refuses "HF_HUB_OFFLINE" lamina fetch hf:o/one
}
