# bisect-diff --model, on the mistakes of ports/mistakes.py. The oracle suite runs more variants.
load common

@test "each mistake gets its layer, label, cause and parameter" {
	"$PYTHON" -m ports.planted all-layers two
}

@test "so it does in one layer of an engine in bf16" {
	"$PYTHON" -m ports.planted bf16-one-layer
}

@test "so it does from the layers' inputs and outputs alone" {
	"$PYTHON" -m ports.planted sparse
}

@test "no rounding and no harmless habit is a finding" {
	"$PYTHON" -m ports.planted right
}

@test "our own default arithmetic matches, on every quantized model" {
	local model
	cut -d ' ' -f -40 "$TINY/ids" >ids
	echo 7 >>ids
	for model in "$TINY"/*-{q4_0,q8_0,q4_k}.gguf; do
		layer-run "$model" --dump dump <ids >/dev/null
		run -0 bisect-diff --model "$model" dump
	done
}

@test "bst1.h writes a dump that we read, from C99" {
	cat >engine.c <<-'.'
		#include "bst1.h"
		int main(void) { return bst1_dump(".", 7, 3, "q", (float[]){ 1, 2, 3, 4, 5, 6.5 }, 2, 3); }
	.
	cc -std=c99 -Wall -Wextra -pedantic -Werror -I "$ROOT/tools/capture" engine.c -o engine
	./engine
	same "$(tensor-dump . step0007_layer003_q --to csv | tr -d '\r')" $'1,2,3\n4,5,6.5'
}

# An engine's capture, played by layer-run on the model that ENGINE_MODEL names.
stand_in() {
	mkdir -p prefix/bin prefix/lib scratch
	cp "$LAM_BUILD/bin/lamina-bisect" prefix/bin
	ln -s "$LAM_BUILD/lib/lamina" prefix/lib
	cat >prefix/bin/lamina-capture-transformers <<-'.'
		#!/bin/bash
		tee ran | layer-run "$ENGINE_MODEL" --exact --dump "${@: -3:1}" >/dev/null
	.
	chmod +x prefix/bin/*
	export TMPDIR=$PWD/scratch
}

@test "lamina bisect prefills, decodes, diagnoses and leaves nothing behind" {
	stand_in
	ENGINE_MODEL=$TINY/llama-linear run -0 prefix/bin/lamina-bisect "$TINY/llama-linear" --engine transformers
	same "$(awk '{ printf "%d ", (NF > 1) }' ran)" "1 0 0 0 "
	ENGINE_MODEL=$TINY/llama-linear run -1 prefix/bin/lamina-bisect "$TINY/llama-llama3" --engine transformers \
		--json Once upon a time
	same "$(jq -r '.findings[0].cause' <<<"$output")" rope
	same "$(ls -A scratch)" ""
}

@test "lamina bisect removes its dump when it is told to end" {
	stand_in
	mkfifo silent
	prefix/bin/lamina-bisect "$TINY/llama" --engine transformers - <>silent &
	wait_until compgen -G 'scratch/*/ids'
	kill $!
	wait $! || same $? 143
	same "$(ls -A scratch)" ""
}

@test "lamina bisect --against a dump runs that dump's tokens" {
	stand_in
	printf '1 40 41\n42\n' | layer-run "$TINY/llama" --exact --dump 'a dump' >/dev/null
	ENGINE_MODEL=$TINY/llama.gguf run -0 prefix/bin/lamina-bisect "$TINY/llama" --engine transformers --against 'a dump'
	same "$(<ran)" $'1 40 41 \n42 '
}

@test "lamina bisect and the capture refuse bad input in one line" {
	refuses "--engine" lamina bisect "$TINY/llama"
	refuses nowhere lamina bisect nowhere --engine transformers
	refuses nowhere lamina-capture-transformers nowhere --dump dump </dev/null
	refuses "line 2" lamina-capture-transformers "$TINY/llama" --dump dump <<<$'1 2\nthree'
	refuses "too few" lamina-capture-transformers "$TINY/llama" --dump dump </dev/null
}
