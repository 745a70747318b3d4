load common

setup_file() {
	export STREAMS=$BATS_FILE_TMPDIR MODEL=$TINY/llama.gguf
	"$PYTHON" -m pipelines.streams "$STREAMS"
}

# sample STREAM OPTION...: prints the ids on one line.
sample() {
	local -
	set -o pipefail
	token-sample "$MODEL" "${@:2}" <"$STREAMS/$1.cbor" | xargs
}

# loop STREAM OPTION...: the same, keeping what was fed and reported.
loop() {
	sample "$@" --temp 0 --no-draft --feed 5 --report 6 5>fed 6>report
}

@test "--temp 0 takes the first of the largest logits, wherever it lies" {
	same "$(sample ties --temp 0)" "17 388"
}

@test "draws follow the distribution that llama.cpp's order of stages gives" {
	while IFS= read -r flags; do
		# shellcheck disable=SC2086 # several words
		sample many --seed 1 $flags >ids
		# No impossible token, and each count within five standard deviations.
		jq -se --arg flags "$flags" --slurpfile cases "$STREAMS/many.json" '
			$cases[0][$flags] as $want | length as $n
			| (group_by(.) | map({key: "\(.[0])", value: length}) | from_entries) as $got
			| $n == 3000 and ($got | keys - ($want | keys)) == [] and ($want | to_entries
				| all((($got[.key] // 0) - $n * .value | fabs) < 5 * ($n * .value | sqrt) + 1))' ids
	done < <(jq -r 'keys[]' "$STREAMS/many.json")
}

@test "a draw depends only on the seed, the position and the logits" {
	whole=$(sample many --seed 7 -n 150 | cut -d ' ' -f 101-)
	same "$(sample late --seed 7)" "$whole"
	same "$(LAM_ISA=scalar sample late --seed 7 --top-k 0)" "$(sample late --seed 7 --top-k 0)"
	[[ $(sample late --seed 8) != "$whole" && $(sample late) != "$(sample late)" ]]
}

@test "the report names a random seed, which repeats the draws" {
	first=$(sample late --report 6 6>report)
	same "$(sample late --seed "$(jq .seed report)")" "$first"
}

@test "a repeat divides a positive logit and multiplies a negative one, once" {
	same "$(sample repeats --temp 0 --repeat-penalty 1.4)" "20 5" # 3 / 1.4 > 2, -2.8 > -3
	same "$(sample repeats --temp 0 --repeat-penalty 1.6)" "21 6"
	same "$(sample repeats --temp 0 --repeat-penalty 1.6 --repeat-last-n 1)" "20 6"
	same "$(sample rewound --temp 0 --repeat-penalty 2 --repeat-last-n -1)" "22 21"
}

@test "only the last row of a line is drawn from, and drafts for as long as they hold" {
	same "$(sample batches --temp 0)" 11
	same "$(sample drafts --temp 0)" "10 11 99"
	same "$(sample drafts --temp 0 -n 2)" "10 11"
}

@test "the end of text ends a loop unprinted, and is an id like any other outside one" {
	same "$(loop ends)" "40 41"
	same "$(xargs <fed)" "@2 40 41"
	same "$(jq -c '[.stop, .prompt_tokens, .generated_tokens]' report)" '["end",2,2]'
	same "$(sample ends --temp 0)" "40 41 2 42"
	same "$(sample ends --temp 0 --ignore-eos)" "40 41 1 42" # the first of those left
}

@test "-n is a finished answer, and a full context a cut one" {
	same "$(loop full -n 3) $(jq .stop report)" '40 41 42 "length"'
	same "$(loop full -n 0) $(jq .stop report)" ' "length"'
	run -1 --separate-stderr loop full
	same "$output $(jq .stop report)" '40 41 42 "context"'
	same "$(xargs <fed)" "@2 40 41"
	# shellcheck disable=SC2154 # run sets it
	contains "$stderr" "the context of 4 tokens is full"
}

@test "--stop ends the text just before it, wherever tokens begin" {
	text="the Software without restriction"
	for ((at = 0; at < ${#text} - 4; at += 3)); do
		stop=${text:at:5}
		same "$(loop text --stop never --stop "$stop" | token-decode "$MODEL")" "${text%%"$stop"*}"
		contains "$(<report)" "\"text\": \"${text%%"$stop"*}\", \"stop\": \"stop\""
	done
	same "$(loop text --stop 'restrictions' --stop 'ware was' | token-decode "$MODEL")" "$text"
	same "$(loop marker --stop '<|im_start|>')" 40
}

@test "a stream without steps gives nothing" {
	run -0 loop empty
	[[ ! $output && ! -s report ]]
}

@test "token-sample refuses what it cannot draw from" {
	refuses "position 1: a logit is NaN" sample nan
	refuses "layer-run --layers 3: must come before" sample hidden
	refuses "another model" sample stranger
	refuses "no logits came for the step that was fed" loop batches -n 5
	refuses "layer-run must come before" token-sample "$MODEL" <<<"1 2 3"
	refuses "was cut" token-sample "$MODEL" < <(head -c 2000 "$STREAMS/many.cbor")
	refuses "--feed 9: the shell must open it" token-sample "$MODEL" --feed 9
	refuses "--stop needs some text" token-sample "$MODEL" --stop ''
}

@test "logit-score's figures are NumPy's, however the streams are batched" {
	cd "$STREAMS"
	logit-score p.cbor - --json <q.cbor | jq -e --slurpfile want pq.json '. as $got | $want[0]
		| ([paths] | sort) == ($got | [paths] | sort)
		and ([paths(numbers) as $at | getpath($at) / ($got | getpath($at)) - 1 | fabs] | max < 1e-5)'
	same "$(logit-score q.cbor --json | jq -c keys)" '["perplexity","perplexity_error","tokens"]'
	contains "$(logit-score p.cbor p.cbor)" "KL divergence         0 +/- 0"
}

@test "logit-score refuses streams that do not belong together" {
	cd "$STREAMS"
	refuses "the tokens differ at position 1" logit-score p.cbor r.cbor
	refuses "half.cbor ends before p.cbor does" logit-score p.cbor half.cbor
	refuses "--logits all" logit-score ends.cbor
	refuses "nothing to score" logit-score empty.cbor
	refuses "not logits" logit-score hidden.cbor
	refuses "missing.cbor: No such file" logit-score missing.cbor
}
