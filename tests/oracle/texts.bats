load ../common

setup_file() {
	export WANT=$BATS_FILE_TMPDIR PROMPT="Alan Turing theorized that"
	head -c 6000 /usr/share/common-licenses/GPL-3 >"$WANT/text"
	"$PYTHON" -m oracle.texts "$WANT" "$PROMPT" "$WANT/text"
}

@test "GPT-2 and SmolLM2 write what transformers writes, from the folder and the GGUF" {
	for name in gpt2 smollm2; do
		for model in "$(real folder "$name")" "$(real gguf "$name" f32)"; do
			lamina generate "$model" "$PROMPT" --temp 0 --exact -n 40 </dev/null >got
			diff got "$WANT/$name.txt"
		done
	done
}

@test "stories260K tells the story that llama.cpp tells" {
	need_data
	model=$DATA/models/stories260K.gguf
	want=$("$(real llama_tool llama-completion)" -m "$model" -p "Once upon a time" --temp 0 -n 200 \
		-t 1 --no-display-prompt -no-cnv -ctk f32 -ctv f32 -fa off 2>/dev/null </dev/null)
	((${#want} > 400))
	for arithmetic in --exact --no-draft; do
		same "$(lamina generate "$model" Once upon a time --temp 0 -n 200 $arithmetic </dev/null)" "$want"
	done
}

@test "three turns with SmolLM2 are those of transformers" {
	jq -r '.[] | select(.role == "user").content' "$WANT/chat.json" |
		lamina chat "$(real folder smollm2)" --temp 0 --exact -n 40 -c got.json
	diff <(jq . got.json) <(jq . "$WANT/chat.json")
}

@test "GPT-2's perplexity agrees with transformers' to five digits" {
	lamina perplexity "$(real folder gpt2)" "$WANT/text" --exact --json >got
	jq -c . got "$WANT/perplexity" | sed 's/^/# /' >&3
	jq -se '.[0].tokens == .[1].tokens and (.[0].perplexity / .[1].perplexity - 1 | fabs) < 1e-5' \
		got "$WANT/perplexity"
}
