# shellcheck disable=SC2154 # run sets stderr, and setup the model
load common
load pipelines/common

setup_file() {
	export WANT=$BATS_FILE_TMPDIR
	"$PYTHON" -m pipelines.expected "$WANT"
}

@test "generate prints the reference's continuation, in any number of stages" {
	for stages in 1 3; do
		generate the Software is --temp 0 --exact -n 16 --replace --stages "$stages" >got
		cmp got "$WANT/story"
	done
	generate "the Software is" --temp=0 --exact -n16 --json | jq -e --rawfile text "$WANT/story" \
		'.text == $text and .stop == "length" and .generated_tokens == 16'
	leaves_nothing
}

@test "the loop that a user writes by hand gives the same, and every stage exits 0" {
	mkfifo loop
	# shellcheck disable=SC2094 # that is the point
	{ token-encode "$model" "the Software is" && exec cat; } <loop |
		layer-run "$model" --exact --layers :1 | layer-run "$model" --exact --layers 1: |
		token-sample "$model" -n 16 --temp 0 --feed 5 5>loop | token-decode --replace "$model" >got
	same "${PIPESTATUS[*]}" "0 0 0 0 0"
	cmp got "$WANT/story"
}

@test "speculation changes no answer, greedy or sampled, up to the context's last token" {
	for how in '--temp 0' '--top-k 2 --temp 0.3' '--top-k 2 --repeat-penalty 1.02 --stages 2'; do
		read -ra flags <<<"$how --seed 5 --ignore-eos --ctx 600 --threads 1 --json"
		run -1 --separate-stderr generate a a a a a a a a a "${flags[@]}" --stats
		[[ $stderr =~ ([0-9]+)\ of\ ([0-9]+)\ drafts ]]
		((accepted += BASH_REMATCH[1], refused += BASH_REMATCH[2] - BASH_REMATCH[1], 1))
		same "$output" "$(generate a a a a a a a a a "${flags[@]}" --no-draft)"
	done
	((accepted > 0 && refused > 0))
}

@test "piped text comes first, less its final newlines, then a blank line and the prompt" {
	ask() { lamina generate "$model" --temp 0 -n 8 --json "$@"; }
	same "$(printf 'one\r\n\ntwo\n\n\n' | ask and more)" "$(ask --no-stdin $'one\r\n\ntwo\n\nand more')"
	same "$(printf 'alone\n\n' | ask)" "$(ask --no-stdin $'alone\n\n')"
	same "$(echo dash | ask -)" "$(ask --no-stdin $'dash\n')"
	same "$(: | ask word) $(echo | ask word)" "$(ask word </dev/null) $(ask word <&-)"
	same "$({ ask --no-stdin word >/dev/null && cat; } <<<unread)" unread
}

@test "a silent pipe gets a note, and is still waited for" {
	# shellcheck disable=SC2094 # it waits for the note
	{ wait_until grep -qs -- --no-stdin err && echo late; } |
		lamina generate "$model" word --temp 0 -n 4 >got 2>err
	generate $'late\n\nword' --temp 0 -n 4 | cmp - got
}

@test "a stage that fails does not wait for the end of the prompt" {
	mkfifo unfinished
	exec 5<>unfinished
	echo some >&5
	refuses "--threads 0" timeout 100 lamina generate "$model" --threads 0 <&5
}

@test "a cut answer is printed and exits 1; a prompt that does not fit is refused" {
	run -1 --separate-stderr generate a --ctx 9 --ignore-eos --json
	same "$(jq -c '[.stop, .generated_tokens]' <<<"$output")" '["context",9]'
	contains "$stderr" "the answer was cut"
	refuses "do not fit the context of 3" generate a b c d --ctx 3
	[[ ! $output ]]
}

@test "a stage that fails at the start is heard alone" {
	refuses "absent.gguf: No such file" lamina generate absent.gguf --no-stdin hello --stages 2
	refuses "token-sample: --temp hot" generate hello --temp hot
	refuses "layer-run: --threads 0" generate hello --threads 0 --stages 3 --json
	refuses "token-encode" lamina generate "$model" < <(:)
	refuses "No space left" bash -c '"$@" >/dev/full' - lamina generate "$model" --no-stdin a
	refuses "unknown option --layers" generate hello --layers :2
	refuses "missing PROMPT" generate
	refuses "unknown verb" lamina generat
	leaves_nothing
}

@test "a stage that is killed in mid-answer is named" {
	for victim in 'layer-run --layers 1/3' 'layer-run --layers 3/3' token-sample token-decode; do
		start_endless --stages 3
		kill -KILL "$(pgrep -P "$pipeline" -f "^${victim/ /.*}")"
		ends_with 2
		same "$(<err)" "lamina generate: $victim was killed by SIGKILL"
		leaves_nothing
		rm out
	done
}

@test "Ctrl-C, SIGTERM, SIGKILL and head end every stage, silently" {
	for signal in INT:- INT: TERM: TERM:- HUP:; do
		start_endless --stages 2
		kill -s "${signal%:*}" -- "${signal#*:}$pipeline"
		ends_with $((128 + $(kill -l "${signal%:*}")))
		same "$(<err)" ""
		leaves_nothing
		rm out
	done
	generate Once --ctx 1000000 --ignore-eos 2>err | head -c 5 >out
	same "${PIPESTATUS[0]} $(wc -c <out) $(<err)" "141 5 "
	leaves_nothing

	rm out
	start_endless
	kill -KILL "$pipeline"
	wait_until leaves_nothing
}

@test "the pipelines pass on every option in their tools' --help, but those they set" {
	options() { "$@" --help | grep -oE '^ +(-., )?--[a-z0-9-]+' | grep -oE -- '--.*' | sort -u; }
	for tool in token-encode layer-run token-sample token-decode; do
		options "$tool"
	done | sort -u | comm -23 - <(options lamina generate) >withheld
	run -1 grep -vxE -- '--(user|append|layers|count-layers|logits|from|tokens|backward|grad-weights|mem-total|feed|prompts)' withheld
}

@test "a closed standard output ends a pipeline's own printing silently" {
	mkfifo closed
	# shellcheck disable=SC2094 # the reader lets it open, and then goes
	exec 5<>closed 6>closed 5<&-
	rm closed
	lamina generate --help >&6 2>err || lamina chat "$model" -n 1 --json <<<a >&6 2>>err || true
	same "$(<err)" ""
	wait_until leaves_nothing
}

@test "a link to lamina works from any folder" {
	ln -s "$LAM_BUILD/bin/lamina" link
	PATH=/usr/bin:/bin ./link generate "$model" --no-stdin a -n 1
}

@test "chat gives the reference's answers, computes no token twice, and resumes" {
	chat() { lamina chat "$model" --temp 0 --exact -n 6 "$@"; }
	printf '\xef\xbb\xbfWho?\r\n\r\nAnd why not?' | chat --system "Be brief." -c whole.json >got
	same "$(jq -c . whole.json)" "$(jq -c . "$WANT/chat.json")"
	jq -r '.[2, 4].content' whole.json | cmp - got

	echo "Who?" | chat --system "Be brief." --conversation parts.json
	echo "And why not?" | chat -c parts.json --json | jq -e '.stop == "length"'
	cmp whole.json parts.json
	jq '{title: "mine", messages: .[:3]}' whole.json >titled.json
	echo "And why not?" | chat -c titled.json
	jq '{title: "mine", messages: .}' whole.json | cmp - titled.json
	same "$(generate Who? --system "Be brief." --temp 0 --exact -n 6 --replace)" "$(jq -r '.[2].content' whole.json)"

	run -0 --separate-stderr chat --json --stats --no-draft --no-cache <<<$'Who?\nWhy?\nHow?'
	[[ $stderr =~ prefill:\ ([0-9]+)\ tokens ]]
	((BASH_REMATCH[1] <= $(jq -s '.[2].prompt_tokens' <<<"$output")))
	leaves_nothing
}

@test "chat stops at a full context, and at trouble, and keeps the saved conversation" {
	run -1 --separate-stderr lamina chat "$model" --ctx 30 --ignore-eos -c talk.json <<<$'a\nb'
	contains "$stderr" "the answer was cut"
	cp talk.json before
	refuses "do not fit" lamina chat "$model" --ctx 30 -c talk.json <<<c
	refuses "--top-k x" lamina chat "$model" --top-k x -c talk.json <<<c
	cmp talk.json before
	echo '{"precious": 1}' >other.json
	refuses "other.json: is not a list of messages" lamina chat "$model" -c other.json <<<c
	printf '[{"role": "user", "content": "caf\xe9"}]' >other.json
	refuses "other.json: line 1: bad JSON: unable to decode" lamina chat "$model" -c other.json <<<c
	jq -c '{messages: .}, {messages: .}' talk.json >other.json
	refuses "other.json: line 2: bad JSON" lamina chat "$model" -c other.json <<<c
	lamina chat "$model" --ctx 1000000 --ignore-eos 2>err <<<a | head -c 5 >out
	same "${PIPESTATUS[0]} $(<err)" "141 "
	leaves_nothing
}

@test "at a terminal, chat edits lines, takes a paste, and Ctrl-C ends one answer" {
	"$PYTHON" -m pipelines.terminal lamina chat "$model" --ctx 1000000 --ignore-eos -t 1 -c talk.json
	same "$(jq -c '[.[] | select(.role == "user").content]' talk.json)" \
		'["hello","hello again","one\ntwo\nthree"]'
	leaves_nothing
}

@test "perplexity is the reference's, from a file or a pipe, alone or against another model" {
	score() { lamina perplexity "$@" --ctx 50 --exact --json; }
	score "$model" "$WANT/text" --stages 2 >alone
	jq -se '.[0].tokens == .[1].tokens and (.[0].perplexity / .[1].perplexity - 1 | fabs) < 1e-5' \
		alone "$WANT/perplexity"
	score "$TINY/qwen2.gguf" - --against "$model" < <(cat "$WANT/text") >pair
	jq -se '.[0].perplexity == .[1].reference_perplexity and .[1].kl_divergence > 0.1' alone pair
	same "$(score "$model" "$WANT/text" --windows 2 | jq .tokens)" 98
	lamina perplexity "$model" "$WANT/text" --against-exact --json |
		jq -e '.kl_divergence > 0 and .kl_divergence < 1e-3'
	leaves_nothing
}

@test "perplexity names what is wrong" {
	printf a >short
	refuses "short: too short" lamina perplexity "$model" short
	refuses "absent: No such file" lamina perplexity "$model" absent
	refuses "absent: No such file" lamina perplexity absent "$WANT/text" --against "$model"
	refuses "do not fit" lamina perplexity "$model" "$WANT/text" --against "$TINY/llama-short.gguf"
	leaves_nothing
}
