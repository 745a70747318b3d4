#!/usr/bin/env bats
# tet-pack on models.
load common

# Frames name their model, so equal streams also show that the two count as one.
stream() {
	layer-run "$@" --threads 1 --logits all <<<$'5 6 7 8 9 10 11\n12'
}

# types FILE: prints "type:name" for each tensor.
types() {
	"$PYTHON" -c 'import sys; from containers.packed import read_manifest
for e in read_manifest(sys.argv[1])["contents"]: print(e.get("type"), e["name"], sep=":")' "$1"
}

@test "packing changes no bit of any logit, for any architecture, container or type" {
	while read -r path _; do
		[[ $path != *.old ]] || continue
		tet-pack "$TINY/$path" -o "$path.tet"
		stream "$TINY/$path" >want
		stream "$path.tet" | cmp - want
	done <"$TINY/index"
	stream "$TINY/llama-q4_k.gguf" --exact >want
	stream llama-q4_k.gguf.tet --exact | cmp - want
}

@test "a packed model carries its tokenizer, and needs nothing beside it" {
	for name in llama llama.gguf; do
		cp -r "$TINY/$name" origin
		tet-pack origin -o m.tet
		want=$(token-encode origin "naïve  text 123")
		rm -r origin
		same "$(token-encode m.tet "naïve  text 123")" "$want"
		same "$(token-decode m.tet <<<"$want")" "naïve  text 123"
	done
}

@test "a model without a tokenizer packs and runs" {
	mkdir bare
	cp "$TINY"/llama/{config.json,model.safetensors} bare
	tet-pack bare -o m.tet
	stream bare >want
	stream m.tet | cmp - want
	refuses "no tokenizer.json" token-encode m.tet text
}

@test "tet-py verifies a packed model, and by the manual reads back the GGUF's bytes" {
	pairs=()
	for name in llama-q6_k llama-odd-q4_0 llama-odd-f16 gpt2; do
		tet-pack "$TINY/$name.gguf" -o "$name.tet"
		pairs+=("$name.tet" "$TINY/$name.gguf")
	done
	"$PYTHON" -m containers.packed "${pairs[@]}"
	"$PYTHON" -m containers.values llama-q6_k.tet "$TINY/llama-q6_k.gguf"
}

@test "quantized weights are at least as close as gguf's own, from rows or columns" {
	pairs=()
	for job in llama-f16.gguf:{q8_0,q4_0,q4_k_m} gpt2:{q4_k,q6_k}; do
		origin=$TINY/${job%:*}
		tet-pack "$origin" --quant "${job#*:}" -o "$job.tet"
		stream "$job.tet" >/dev/null
		[[ -f $origin ]] || origin+=/model.safetensors
		pairs+=("$job.tet" "$origin")
	done
	"$PYTHON" -m containers.quantized "${pairs[@]}"
}

@test "q4_k_m gives more bits to the head and to late values, and leaves norms alone" {
	tet-pack "$TINY/llama-f32.gguf" --quant q4_k_m -o m.tet
	run -0 types m.tet
	last=$(($(layer-run m.tet --count-layers) - 1))
	for want in Q6_K:output.weight Q4_K:token_embd Q4_K:blk.0.attn_v Q6_K:blk.$last.attn_v \
		Q6_K:blk.$last.ffn_down Q4_K:blk.$last.ffn_up F32:output_norm; do
		contains "$output" "$want"
	done
}

@test "a tensor that the model does not use is kept, except by --quant" {
	cp -r "$TINY/gpt2" masked
	"$PYTHON" -c 'import numpy, safetensors.numpy as s
path = "masked/model.safetensors"
s.save_file(s.load_file(path) | {"mask": numpy.tri(4, dtype=bool)}, path)'
	tet-pack masked -o m.tet
	cmp <(tensor-dump m.tet mask --to npy) <(tensor-dump masked mask --to npy)
	tet-pack masked --quant q8_0 -o m.tet
	refuses mask tensor-dump m.tet mask
}

@test "the file is the same for any threads and kernels, and by way of a packed model" {
	tet-pack "$TINY/llama-bf16" --quant q4_k_m --threads 7 -o want.tet
	LAM_ISA=scalar tet-pack "$TINY/llama-bf16" --quant q4_k_m --threads 1 -o got.tet
	cmp got.tet want.tet
	tet-pack "$TINY/llama-bf16" -o - | tet-pack - --quant q4_k_m -o got.tet
	cmp got.tet want.tet
}

@test "a stage of a quantized model refuses the hidden state of its origin" {
	tet-pack "$TINY/llama-f32.gguf" --quant q8_0 -o m.tet
	stream "$TINY/llama-f32.gguf" --layers :1 >hidden
	refuses model layer-run m.tet --layers 1: <hidden
}

@test "a flipped bit fails --verify, naming the tensor, also once tet-py has rewritten the file" {
	tet-pack "$TINY/llama.gguf" --quant q8_0 -o m.tet
	cp m.tet rewritten.tet
	"$PYTHON" -c 'import numpy, tet
writer = tet.TetWriter.open_append("rewritten.tet")
writer.write_dataset("notes", numpy.ones(3))
writer.commit()'
	stream m.tet >want
	stream rewritten.tet | cmp - want
	for file in m.tet rewritten.tet; do
		contains "$(tet-pack --verify "$file")" "digests match"
	done
	"$PYTHON" -c 'import tet
for path in "m.tet", "rewritten.tet":
    summary = tet.open(path).summary()
    names = [d["name"] for d in summary["datasets"]]
    at = summary["chunks"][names.index("blk.2.ffn_up.weight")]["payload_offset"] + 99
    data = bytearray(open(path, "rb").read())
    data[at] ^= 4
    open(path, "wb").write(data)'
	for file in m.tet rewritten.tet; do
		run -1 tet-pack --verify "$file"
		contains "$output" "blk.2.ffn_up.weight: damaged"
	done
}

@test "a packed model of another version, or with a damaged manifest, is refused" {
	tet-pack "$TINY/llama.gguf" -o m.tet
	LC_ALL=C sed 's/gversion\x01/gversion\x02/' m.tet >newer.tet
	refuses "packed model of version 2" layer-run newer.tet </dev/null
	LC_ALL=C sed 's/dtypecF32/dtypecF16/' m.tet >damaged.tet
	refuses "but its shape takes" layer-run damaged.tet </dev/null
}

@test "what cannot be quantized is refused, and the old file stays" {
	echo old >m.tet
	refuses "already quantized" tet-pack "$TINY/llama-q8_0.gguf" --quant q4_0 -o m.tet
	cp -r "$TINY/llama-f32" bad
	tensor-dump bad model.norm.weight --to npy >array.npy
	refuses "not a model" tet-pack array.npy --quant q4_0 -o m.tet
	printf '\377\377\377\377\377\377\377\377' |
		dd of=bad/model.safetensors bs=1 seek=100000 conv=notrunc status=none
	refuses "has a NaN" tet-pack bad --quant q4_0 -o m.tet
	sed -i 's/"intermediate_size": 512/"intermediate_size": 256/' bad/config.json
	refuses "the settings call for" tet-pack bad -o m.tet
	same "$(cat m.tet)" old
}

@test "a model that Lamina cannot run, or with --zstd, becomes arrays, and says so" {
	cp -r "$TINY/llama" other
	run -0 tet-pack other --zstd -o compressed.tet
	contains "$output" "plain arrays"
	sed -i 's/"model_type": "llama"/"model_type": "mamba"/' other/config.json
	run -0 tet-pack other -o m.tet
	contains "$output" "mamba is not implemented"
	"$PYTHON" -m containers.values m.tet other/model.safetensors
}
