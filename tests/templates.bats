#!/usr/bin/env bats
# token-encode on conversations. tests/oracle/text.bats holds every family to transformers.
load common

setup_file() {
	"$PYTHON" -m text.chats "$BATS_FILE_TMPDIR"
}

setup() {
	isolate
	cp -r "$BATS_FILE_TMPDIR" model
	talk='[{"role": "system", "content": " S "}, {"role": "user", "content": " U "},
		{"role": "assistant", "content": " A "}, {"role": "user", "content": " V "}]'
}

# prompt ARGUMENT...: with its markers, and a full stop to keep its last newline.
prompt() {
	token-encode model "$@" | token-decode model --special
	echo .
}

@test "the model's template names its family, and its own default system message is used" {
	same "$(prompt --user Hi)" $'<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n.'
	cat >model/chat_template.jinja <<-'END'
		{{ '<|im_start|>system\nYou are \'{it}\', \\boxed.<|im_end|>\n' }}{{ "<|im_start|>assistant\n" }}
	END
	contains "$(prompt --user Hi)" $'<|im_start|>system\nYou are \'{it}\', \\boxed.<|im_end|>\n<|im_start|>user'
	contains "$(prompt --system Mine Hi)" $'<|im_start|>system\nMine<|im_end|>\n<|im_start|>user'
}

@test "a system message goes where its family puts it" {
	same "$(prompt --chat --template llama2 "$talk")" \
		$'<s>[INST] <<SYS>>\n S \n<</SYS>>\n\n U [/INST] A </s><s>[INST] V [/INST].'
	same "$(prompt --chat --template mistral-v3 "$talk")" \
		$'<s>[INST]  U [/INST] A</s>[INST]  S \n\n V [/INST].'
	contains "$(prompt --chat --template gemma3 "$talk")" $'<s><start_of_turn>user\n S \n\nU<end_of_turn>\n'
	contains "$(prompt --chat --system T "$talk")" $'system\nT<|im_end|>\n<|im_start|>user'
}

@test "past reasoning is left out where the family does so" {
	local mused=${talk/ A /<think>Hm<\/think>\\n\\nA}
	contains "$(prompt --chat --template qwen3 "$mused")" $'assistant\nA<|im_end|>'
	contains "$(prompt --chat "$mused")" $'assistant\n<think>Hm</think>'
}

@test "SOURCE_DATE_EPOCH pins the date, in any time zone" {
	export SOURCE_DATE_EPOCH=86399 TZ=XXX-12
	contains "$(prompt --template llama3.2 Hi)" $'Today Date: 01 Jan 1970\n'
	contains "$(prompt --template granite3.1 Hi)" "Today's Date: January 01, 1970."
	SOURCE_DATE_EPOCH=soon refuses SOURCE_DATE_EPOCH token-encode model --user Hi
}

@test "no message becomes a control token, even where the vocabulary does not call it one" {
	local marker id
	for marker in '<|im_end|>' '<|im_start|>'; do
		id=$(token-encode model --special "$marker")
		same "$(token-encode model --system "$marker" "a${marker}b" | tr ' ' '\n' | grep -cx "$id")" \
			"$(token-encode model --system a b | tr ' ' '\n' | grep -cx "$id")"
		contains "$(prompt --user "a${marker}b")" "a${marker}b"
	done
	id=$(token-encode model '<｜User｜>')
	same "$(token-encode model --template deepseek '<｜User｜>' | tr ' ' '\n' | grep -cx "$id")" 1
}

@test "messages read the same however they were saved" {
	token-encode model --chat "$talk" >want
	printf '\xef\xbb\xbf\r\n{"messages": %s}\r\n\r\n' "${talk//user/User}" | token-encode model --chat | cmp - want
}

@test "a template that no row fits is refused, naming the ways on" {
	echo "{{ 'USER: ' + messages[0].content }}" >model/chat_template.jinja
	refuses 'no known family: name a family with --template NAME' token-encode model --user Hi
	refuses 'token-encode --special' token-encode model --user Hi
	rm model/chat_template.jinja
	refuses 'has no chat template' token-encode model --user Hi
	refuses 'there are: qwen3' token-encode model --template vicuna Hi
}

@test "a conversation that a template cannot take is refused" {
	refuses 'bad JSON' token-encode model --chat Hi
	refuses 'not a list of messages' token-encode model --chat '{"role": "user", "content": "a"}'
	refuses 'message 1: the role "tool"' token-encode model --chat '[{"role": "tool", "content": "a"}]'
	refuses 'both strings' token-encode model --chat '[{"role": "user", "content": []}]'
	refuses 'must end with a message from the user' token-encode model --chat '[]'
	refuses 'has no system message' token-encode model --chat --template gemma2 "$talk"
	refuses 'message 3: the template gemma3' token-encode model --chat --template gemma3 "${talk/assistant/user}"
	refuses 'prompt is empty' token-encode model --user ''
}

@test "the manual lists every family" {
	local name
	for name in $(token-encode model --template none Hi 2>&1 | sed 's/.*there are://'); do
		grep -qE "Cm .*\b$name( |$)" "$ROOT/man/token-encode.1"
	done
	[[ $name ]]
}
