#!/usr/bin/env bats
# token-encode and token-decode on plain text.
# shellcheck disable=SC2094 # cmp only reads
load common

setup_file() {
	export FILES=$BATS_FILE_TMPDIR
	TOKENIZERS_PARALLELISM=false "$PYTHON" -m text.vocabularies "$FILES"
}

# edited KIND FILTER: makes the folder "edited", whose tokenizer.json went through jq.
edited() {
	mkdir -p edited
	jq -c "$2" "$FILES/$1/tokenizer.json" >edited/tokenizer.json
}

round_trip() {
	token-encode "$1" --no-bos | token-decode "$1" --whole
}

@test "every kind of tokenizer.json gives the ids that tokenizers gives" {
	for ids in "$FILES"/*/plain.ids; do
		token-encode "${ids%/*}" <"$FILES/text" | cmp - "$ids"
		token-encode "${ids%/*}" --special <"$FILES/text" | cmp - "${ids%/*}/special.ids"
	done
}

@test "so does each as a GGUF" {
	for name in gpt-2 mpt olmo starcoder refact smollm llama-bpe qwen2 gemma4; do
		token-encode "$FILES/$name.gguf" <"$FILES/text" | cmp - "$FILES/$name/plain.ids"
		token-encode "$FILES/$name.gguf" --special <"$FILES/text" | cmp - "$FILES/$name/special.ids"
	done
}

@test "a GGUF with scores gives the ids that sentencepiece gives" {
	token-encode "$FILES/scored.gguf" <"$FILES/text" | cmp - "$FILES/scored.ids"
}

@test "real vocabularies give the ids that llama.cpp's tests expect" {
	need_data
	"$PYTHON" -m text.expected "$DATA"/vocab/{gpt-2,llama-spm}.gguf
}

@test "decoding gives the normalized text back" {
	round_trip "$FILES/llama-bpe" <"$FILES/text" | cmp - "$FILES/text"
	round_trip "$FILES/olmo.gguf" <"$FILES/text" | cmp - "$FILES/nfc"
	for model in scored.gguf gemma4; do
		round_trip "$FILES/$model" <"$FILES/text" | cmp - <(sed 's/▁/ /g' "$FILES/text")
	done
	token-decode "$FILES/gpt-2" --special <"$FILES/gpt-2/special.ids" | cmp - "$FILES/text"
}

@test "every byte counts, even one that is not UTF-8" {
	printf '\xef\xbb\xbf a\r\n\0\xff\xe2\x82 e\xcc\xed\xa0\x80\xc3\xa9\x80\n\xf0\x9f' >bytes
	for model in qwen2 scored.gguf; do
		round_trip "$FILES/$model" <bytes >back
		cmp back bytes
	done
}

@test "a megabyte without spaces, of spaces, or of accents is no harder than any other" {
	head -c 1000000 /dev/zero | tr '\0' a >letters
	tr a ' ' <letters >spaces
	yes $'\u0323\u0301' | tr -d '\n' | head -c 1000000 >accents
	for model in qwen2.gguf scored.gguf; do
		for text in letters spaces accents; do
			timeout 100 token-encode "$FILES/$model" <$text >ids
			same "$(token-decode "$FILES/$model" <ids | wc -c)" 1000000
		done
	done
}

@test "a marker is a control token only with --special, and a control token prints only so" {
	same "$(token-encode "$FILES/gpt-2" --special '</s>')" 2
	same "$(round_trip "$FILES/gpt-2" <<<'</s>')" '</s>'
	same "$(token-decode "$FILES/gpt-2" <<<'1 2')" ''
	same "$(token-decode "$FILES/gpt-2" --special <<<'1 2')" '<s></s>'
}

@test "SentencePiece's first space is dropped where a text begins, and kept where it goes on" {
	local model=$FILES/scored.gguf
	same "$(token-encode "$model" sure | token-decode "$model")" sure
	same "$(token-encode "$model" --no-bos sure | token-decode "$model")" ' sure'
}

@test "legacy: false puts no space after a marker, as in transformers" {
	cp -r "$FILES/llama2" .
	same "$(token-encode llama2 --special 'a</s>b' | token-decode llama2 --special)" '<s>a</s> b'
	echo '{"legacy": false}' >llama2/tokenizer_config.json
	same "$(token-encode llama2 --special 'a</s>b' | token-decode llama2 --special)" '<s>a</s>b'
}

@test "token-decode prints each line at once, but never part of a character" {
	mkfifo ids
	token-decode "$FILES/scored.gguf" <ids >out 3>&- &
	exec 5>ids
	echo $((3 + 0x41)) $((3 + 0xe2)) $((3 + 0x82)) >&5 # byte tokens begin at 3
	wait_until test -s out
	same "$(cat out)" A
	echo $((3 + 0xac)) '?' $((3 + 0x42)) >&5
	exec 5>&-
	wait $!
	same "$(cat out)" A€
}

@test "a line of ids ends in LF, CRLF or CR" {
	local a=$((3 + 0x41)) b=$((3 + 0x42))
	same "$(token-decode "$FILES/scored.gguf" <<<"$a ? $b"$'\r'"@1 $a"$'\r\n'"$b")" AAB
	refuses "line 3" token-decode "$FILES/scored.gguf" <<<$'1\r\n2\rx'
}

@test "a setting's whole number may have a point" {
	cp -r "$FILES/gpt-2" .
	echo '{"vocab_size": 50000.0}' >gpt-2/config.json
	token-decode gpt-2 <<<49999
}

@test "--replace prints U+FFFD for what is no character" {
	same "$(token-decode "$FILES/scored.gguf" --replace <<<"$((3 + 0xe2)) $((3 + 0x41)) $((3 + 0xff))")" $'\ufffdA\ufffd'
}

@test "a model's text cannot steer a terminal" {
	ln -s "$FILES/gpt-2" model
	token-encode model $'a\e[2Jb' >ids
	same "$(script -qc "token-decode model <ids" /dev/null </dev/null)" $'a\\x1b[2Jb\r'
}

@test "tokenizer.json reads the same however it was saved" {
	mkdir 'a model'
	{
		printf '\xef\xbb\xbf'
		jq -a --tab '.model.merges |= map(join(" ")) | {model} + .' "$FILES/qwen2/tokenizer.json" | sed 's/$/\r/'
	} >'a model/tokenizer.json'
	token-encode 'a model' <"$FILES/text" | cmp - "$FILES/qwen2/plain.ids"
}

@test "what a tokenizer.json asks for and we lack is refused by name" {
	local cause filter
	while IFS='|' read -r cause filter; do
		edited qwen2 "$filter"
		refuses "$cause" token-encode edited a
	done <<-'END'
		"Lowercase"|.normalizer = {type: "Lowercase"}
		"Whitespace"|.pre_tokenizer = {type: "Whitespace"}
		"RobertaProcessing"|.post_processor = {type: "RobertaProcessing"}
		"Unigram"|.model = {type: "Unigram", vocab: [["a", 0]]}
		dropout|.model.dropout = 0.1
		end_of_word_suffix|.model.end_of_word_suffix = "</w>"
		single_word|.added_tokens[0].single_word = true
		Contiguous|.pre_tokenizer.pretokenizers[0].behavior = "Contiguous"
		nested class|.pre_tokenizer.pretokenizers[0].pattern.Regex = "[a&&[^b]]"
		back reference|.pre_tokenizer.pretokenizers[0].pattern.Regex = "(a)\\1"
		missing closing parenthesis|.pre_tokenizer.pretokenizers[0].pattern.Regex = "(a"
		more than 2097152 tokens|.model.vocab.a = 999999999
		not a list of pairs|.model.merges = [[1, 2]]
	END
}

@test "a pattern that would run for ever is stopped" {
	edited qwen2 '.pre_tokenizer.pretokenizers[0].pattern.Regex = "(a|aa)+[bc]"'
	refuses 'match limit' token-encode edited "$(printf 'a%.0s' {1..99})"
	# These go over all the rest from each byte, without ever turning back.
	head -c 200000 /dev/zero | tr '\0' a >long
	for pattern in '(?=a*+$)a' '(?>a*)(b|c)|a'; do
		edited qwen2 ".pre_tokenizer.pretokenizers[0].pattern.Regex = \"$pattern\""
		refuses 'match limit' token-encode edited <long
	done
}

@test "a pattern that we do not know splits as the same one that we do" {
	edited qwen2 '.pre_tokenizer.pretokenizers[0].pattern.Regex |= "(?:" + . + ")"'
	token-encode edited <"$FILES/text" | cmp - "$FILES/qwen2/plain.ids"
	head -c 1000000 /dev/zero | tr '\0' ' ' >spaces
	token-encode edited <spaces | cmp - <(token-encode "$FILES/qwen2" <spaces)
}

@test "--append puts a blank line in place of the final newlines, and then the file" {
	printf 'why?\n' >question
	same "$(token-encode "$FILES/gpt-2" $'a\r\n\n\n' --append question)" \
		"$(token-encode "$FILES/gpt-2" $'a\r\n\nwhy?\n')"
	same "$(echo | token-encode "$FILES/gpt-2" --append question)" \
		"$(token-encode "$FILES/gpt-2" <question)"
	refuses 'absent: No such file' token-encode "$FILES/gpt-2" a --append absent
}

@test "a GGUF that we cannot tokenize for is refused by name" {
	refuses 'pre-tokenizer "klingon"' token-encode "$FILES/unknown-pre.bad" a
	refuses 'tokenizer "bert"' token-encode "$FILES/wordpiece.bad" a
	refuses 'merges is missing' token-encode "$FILES/no-merges.bad" a
	refuses 'not two tokens' token-encode "$FILES/bad-merge.bad" a
	refuses 'no type for token 1' token-encode "$FILES/few-types.bad" a
	refuses 'longer than 4096' token-encode "$FILES/long-token.bad" a
}

@test "ordinary mistakes are named" {
	refuses 'prompt is empty' token-encode "$FILES/gpt-2" ''
	refuses 99999 token-decode "$FILES/gpt-2" <<<99999
	refuses UTF-16 token-decode "$FILES/gpt-2" < <(iconv -t utf-16 <<<'1 2')
	truncate -s 1025M long
	refuses 'more than 1024 MiB' token-encode "$FILES/gpt-2" <long
	refuses 'more than 64 MiB' token-encode "$FILES/gpt-2" --chat </dev/zero
	mkdir half
	head -c 9999 "$FILES/gpt-2/tokenizer.json" >half/tokenizer.json
	refuses 'cut short' token-encode half a
	printf 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n' >half/tokenizer.json
	refuses LFS token-encode half a
	mv half/{tokenizer,config}.json
	refuses 'no tokenizer.json' token-encode half a
}
