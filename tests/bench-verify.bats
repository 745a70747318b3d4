#!/usr/bin/env bats
load common

setup() {
	isolate
	printf 'BST1\2\2\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\0\0\0\200\77\0\0\0\100' >x.bin # [[1], [2]]
	printf 'BST1\2\1\0\0\0\0\0\0\0\2\0\0\0\0\0\0\0\0\0\0\200\77\0\0\300\177' >nan.bin
}

# contract COUNT MEAN TOLERANCE
contract() {
	printf '\xef\xbb\xbf{"schema_version": 1,\r\n"cases": {"a b": {"element_count": %s, "mean": %s, "mean_tolerance": %s}}}' \
		"$@" >spec.json
}

@test "a case holds if the count is equal and the mean within the tolerance" {
	contract 2 1.25 0.25
	same "$(bench-verify spec.json "a b=x.bin")" "a b: ok: element_count=2 mean=1.5"
	contract 2 1.25 0.24
	run -1 bench-verify spec.json "a b=x.bin"
	same "$output" "a b: FAIL: mean is 1.5, not within 0.24 of 1.25"
	contract 3 1.5 1
	run -1 bench-verify --json spec.json "a b=x.bin"
	same "$(jq -c '[.ok, .cases[0].faults]' <<<"$output")" '[false,["element_count is 2, not 3"]]'
}

@test "a NaN fails, whatever the tolerance, and is not recorded" {
	contract 2 1 1e300
	run -1 bench-verify spec.json "a b=nan.bin"
	same "$output" "a b: FAIL: mean is NaN"
	refuses NaN bench-verify --write spec.json c=nan.bin
}

@test "a bad contract, case or file is trouble" {
	contract 2 1 1
	refuses "has no case c" bench-verify spec.json c=x.bin
	refuses "expected CASE=PATH" bench-verify spec.json x.bin
	refuses "missing CASE=PATH" bench-verify spec.json
	refuses "none is named data" bench-verify spec.json "a b=$TINY/llama.gguf"
	contract 2.5 1 1
	refuses "element_count must be" bench-verify --summary spec.json
	contract 2 1 null
	refuses "mean_tolerance must be" bench-verify --summary spec.json
	echo '{"schema_version": 2, "cases": {}}' >spec.json
	refuses "schema_version is not 1" bench-verify --summary spec.json
	refuses "bad JSON" bench-verify --write x.bin a=nan.bin
}

@test "--summary gives the digest of the contract's bytes" {
	bench-verify --write spec.json a=x.bin
	same "$(bench-verify --summary spec.json)" "schema_version=1
spec_sha256=$(sha256sum <spec.json | cut -c-64)
chunk_elems=16777216"
}

@test "a written contract pins arrays, any file's bytes, and folders" {
	mkdir model
	echo text | tee model/b >model/a
	bench-verify --write spec.json array=x.bin
	bench-verify --write --sha256 spec.json array=x.bin prompt=model/a model=model
	same "$(jq -r '.cases | .array.mean, .prompt.sha256, .model.sha256' spec.json)" "1.5
$(sha256sum <model/a | cut -c-64)
$(cd model && sha256sum a b | sha256sum | cut -c-64)"
	bench-verify spec.json array=<(cat x.bin) prompt=- model=model <model/a
	echo more >>model/b
	run -1 bench-verify spec.json prompt=model/a model=model
	contains "${lines[1]}" "model: FAIL: sha256"
}

@test "a mean has the same bits on every instruction set" {
	same "$(LAM_ISA=scalar bench-verify --fingerprint "$TINY/llama.gguf" output.weight)" \
		"$(bench-verify --fingerprint "$TINY/llama.gguf" output.weight)"
}
