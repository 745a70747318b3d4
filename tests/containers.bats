#!/usr/bin/env bats
# GGUF, safetensors and saved streams, opened as tensor sources.
load common

setup_file() {
	export FILES=$BATS_FILE_TMPDIR
	"$PYTHON" -m containers.samples "$FILES"
	"$PYTHON" -m containers.damaged "$FILES" >"$FILES/causes"
}

# refuses_all GROUP: each of its files, for the right cause.
refuses_all() {
	local name cause count=0
	while IFS=$'\t' read -r name cause; do
		[[ $name == "$1"-* ]] || continue
		refuses "$cause" tensor-dump "$FILES/$name"
		# shellcheck disable=SC2154 # run sets stderr
		contains "$stderr" "$name"
		count=$((count + 1))
	done <"$FILES/causes"
	((count > 0))
}

@test "every block type and dtype decodes to the bits that gguf and safetensors give" {
	"$PYTHON" -m containers.values "$FILES/blocks.gguf" "$FILES/blocks.npz" \
		"$FILES/dtypes.safetensors" "$FILES/dtypes.npz"
}

@test "a split GGUF, version 2 and a sharded folder hold what the whole ones hold" {
	"$PYTHON" -m containers.values \
		"$TINY/llama.split-00002-of-00003.gguf" "$TINY/llama.gguf" \
		"$TINY/llama.v2.gguf" "$TINY/llama.gguf" \
		"$TINY/llama.sharded" "$TINY/llama/model.safetensors"
}

@test "a format is known by its content, through a pipe too" {
	cp "$TINY/llama.gguf" "odd name.safetensors"
	tensor-dump "$TINY/llama.gguf" output.weight --to npy >want
	tensor-dump "odd name.safetensors" output.weight --to npy | cmp - want
	tensor-dump <(cat "$TINY/llama.gguf") output.weight --to npy | cmp - want
}

@test "a missing or misplaced part of a split GGUF is named" {
	cp "$TINY"/llama.split-0000[12]-of-00003.gguf .
	refuses "part 3 of 3 is missing" tensor-dump llama.split-00001-of-00003.gguf
	cp llama.split-0000{2,3}-of-00003.gguf
	refuses "is not part 3 of 3" tensor-dump llama.split-00001-of-00003.gguf
}

@test "a pipe among a model's files is refused, and not waited for" {
	cp "$TINY"/llama.split-00001-of-00003.gguf .
	mkdir package
	mkfifo llama.split-00002-of-00003.gguf package/CURRENT
	refuses "not a regular file" timeout 60 tensor-dump llama.split-00001-of-00003.gguf
	refuses "holds no model" timeout 60 tensor-dump package
	refuses "not a regular file" timeout 60 bench-verify --write --sha256 spec.json a=package
}

@test "a type that Lamina only measures is listed, and refused by name when read" {
	contains "$(tensor-dump "$FILES/types.gguf")" IQ2_XXS
	refuses "cannot decode the type IQ2_XXS" tensor-dump "$FILES/types.gguf" IQ2_XXS --to npy
}

@test "ordinary mistakes are named" {
	refuses_all mistake
}

@test "a damaged GGUF, or one past a limit, is refused" {
	refuses_all gguf
}

@test "a damaged safetensors file or index is refused" {
	refuses_all safetensors
}

@test "a damaged stream is refused" {
	refuses_all stream
}
