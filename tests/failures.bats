# What the machine can do to a sound run: a file that shrinks, a full disk, too little memory.
load common

# A usual run of each tool.
COMMANDS='token-encode model.gguf "Once upon a time"
token-encode model --chat <chat.json
token-decode model <ids
layer-run model.gguf -t 2 <ids
layer-run model --layers 2: -t 1 <hidden
layer-run model --layers 2: -t 1 --from dump --cache cache --cache-states
layer-run model.gguf --backward --grad-weights -t 1 <ids
layer-run moe.gguf --routes new-routes --dump new.tet -t 1 <ids
cache-trim . --json
token-sample model.gguf --seed 1 --stop x <logits
logit-score logits logits --json
tensor-dump model.gguf --json
tensor-dump logits logits --stats
tensor-dump model.tet output.weight --to npy
tet-pack dump --zstd -o -
tet-pack --verify model.tet
bench-verify --fingerprint --sha256 --json model.gguf output.weight
gguf-inspect model.gguf --json
gguf-inspect model.tet --check --against model
bisect-diff dump dump.tet --json
bisect-diff --model model.gguf dump --json
gradcheck silu route --seeds 1 -t 1
route-sim routes --slots 3 --json'

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cp "$TINY/llama.gguf" model.gguf
	cp "$TINY/olmoe.gguf" moe.gguf
	cp -r "$TINY/llama" model
	echo 40 41 42 >ids
	echo '[{"role": "user", "content": "Hello"}]' >chat.json
	printf '{"tok": %d, "layers": [[0, 1], [2, 3]]}\n' 0 1 >routes
	layer-run model --layers :2 <ids >hidden
	layer-run model.gguf --logits all --dump dump <ids >logits
	tet-pack model.gguf -o model.tet
	tet-pack dump -o dump.tet
}

setup() {
	isolate
	cp -r "$BATS_FILE_TMPDIR"/* .
}

# Runs a command on a disk where a file may have 4 KiB.
cramped() (
	ulimit -f 4
	"$@"
)

@test "a model that is cut short in mid-run gives one line that names it" {
	local file status
	for file in model.gguf model/model.safetensors model.tet; do
		rm -f steps out && mkfifo steps
		layer-run "${file%/*}" -t 2 <steps >out 2>err &
		exec 4>steps
		echo 1 2 3 >&4
		wait_until test -s out
		truncate -s 4096 "$file"
		echo 4 5 6 >&4
		exec 4>&-
		wait $! && status=0 || status=$?
		same "$status $(<err)" "2 layer-run: $file: cut short or unreadable while in use"
	done
}

@test "a full standard output gives one line, from every tool" {
	local command
	while read -r command; do
		refuses "No space left on device" bash -c "$command >/dev/full" </dev/null
	done <<<"$COMMANDS
lamina generate model.gguf Once -n 8 --ignore-eos --no-cache
lamina generate model.gguf Once -n 8 --json --no-cache"
}

@test "a full disk gives one line, and leaves the old output as it was" {
	[[ ${LAM_INSTRUMENTED-} != coverage ]] || skip "the counts would not fit either"
	echo old | tee old.tet old.npy old.png >old.html
	printf '[{"role": "system", "content": "%4096s"}]' a >long.json
	before=$(ls -A -I 'separate-stderr-*')
	refuses "File too large" cramped tet-pack model.gguf -o old.tet
	refuses "File too large" cramped tet-pack dump -o old.tet
	refuses "File too large" cramped tensor-dump model.gguf output.weight -o old.npy
	refuses "File too large" cramped tensor-dump model.gguf output.weight -o old.png
	refuses "File too large" cramped bisect-diff dump dump.tet --html old.html
	refuses "File too large" cramped layer-run model.gguf --dump dump.tet <ids
	refuses "long.json: cannot be written" cramped lamina chat model.gguf --ctx 9999 -n 1 --no-cache -c long.json <<<a
	same "$(jq length long.json)" 1
	cmp dump.tet "$BATS_FILE_TMPDIR/dump.tet"
	same "$(cat old.*)" $'old\nold\nold\nold'
	same "$(ls -A -I 'separate-stderr-*')" "$before"
}

@test "no output overwrites its own input" {
	ln -s model.tet link.tet
	refuses model.tet tet-pack model.tet -o model.tet
	refuses link.tet tet-pack model.tet -o link.tet
	refuses model.tet tensor-dump model.tet output.weight --to npy -o model.tet
	refuses model.tet layer-run model.tet --dump model.tet <ids
	echo theirs input >map
	local input moe=$TINY/olmoe
	for input in model.tet dump/*layer001*_q.bin ids map; do
		refuses "$input: is" bisect-diff --model model.tet dump --tokens ids --map map --html "$input"
	done
	refuses "model.gguf: is an input" \
		lamina bisect model.gguf --engine transformers --against dump --html model.gguf
	cmp model.tet "$BATS_FILE_TMPDIR/model.tet"

	for input in dump.tet ids; do
		refuses "$input: is an input" layer-run "$moe" --from dump.tet --tokens ids --routes $input
	done
	refuses "is part of dump" layer-run "$moe" --from dump --routes dump/*layer001*_q.bin
	refuses "both name new.tet" layer-run "$moe" --dump new.tet --routes new.tet <ids
	# shellcheck disable=SC2094 # that is the point
	refuses "ids: is an input" lamina generate "$moe" --routes ids <ids
	refuses "ids: is an input" lamina perplexity "$moe" ids --routes ids
	refuses "chat.json: is an input" lamina chat "$moe" -c chat.json --routes chat.json <<<Hello
}

# LAM_ALLOCATIONS=100000 tries every one.
@test "a failed allocation gives one line or the right answer, in every tool" {
	need_plain_build
	"$PYTHON" -m failures.allocations "${LAM_ALLOCATIONS:-40}" <<<"$COMMANDS"
}

@test "any limit on the address space gives one line or the right answer" {
	need_plain_build
	local mib
	layer-run model.gguf <ids >want
	for mib in 16 20 24 32 48 64 128; do
		run --separate-stderr bash -c "ulimit -v $((mib << 10)); layer-run model.gguf -t 7 <ids >got"
		# shellcheck disable=SC2154 # run sets it
		if ((status)); then same "$status ${#stderr_lines[@]}" "2 1"; else cmp got want; fi
	done
}
