# shellcheck shell=bash
# The model's part of a pipeline: finding it, and the stages of layer-run that it is split into.

# shellcheck source=pipelines/lib/stages.sh
source "$parts/stages.sh"
# shellcheck source=pipelines/lib/hub.sh
source "$parts/hub.sh"

layer_run=() token_sample=() ssh=()

# forward_stages EXCEPTION...: forward, for layer-run.
forward_stages() {
	option '--stages N' 'split the layers among N processes'
	option '--stage HOST:A:B' 'run layers A to B over ssh; may be repeated'
	option --no-cache 'neither read nor write the layer cache'
	option '--mem SIZE' 'bound on the memory of all the stages together'
	forward layer-run --mem --mem-total --layers --count-layers --from --tokens --backward --grad-weights "$@"
}

# Sets model to the path of MODEL, fetching it if need be. Call it before any stage starts.
find_model() {
	local repository revision file folder record printed
	model=$1
	[[ $model != - ]] || usage "MODEL cannot be standard input, since every stage reads it"
	[[ $model == hf:* ]] || return 0
	parse_hub_name "$model"
	find_fetched && return
	nameless_file printed
	last_stage lamina-fetch "$model" </dev/null >"$printed"
	finish_stages
	model=$(<"$printed")
}

# Fills hosts, ranges and paths with a row for each stage of MODEL. The layers that no --stage names
# run here.
plan_stages() {
	local i row layers next=0
	need_count stages 1 1000
	[[ ! -v opt[routes] || (${opt[stages]-1} == 1 && ! -v opt[stage]) ]] || usage "--routes needs a single stage"
	spare routes /dev/stdin "$1"/{tokenizer,{tokenizer,generation}_config}.json
	hosts=('') ranges=('') paths=("$1")
	for ((i = 0; i < ${opt[stages]-0}; i++)); do
		hosts[i]='' ranges[i]=$((i + 1))/${opt[stages]} paths[i]=$1
	done
	[[ -v opt[stage] ]] || return 0
	[[ ! -v opt[stages] ]] || usage "--stage and --stages exclude each other"

	read -ra ssh <<<"${LAM_SSH:-ssh}"
	need_programs "${ssh[0]}"
	layers=$(layer-run --count-layers -- "$1") || exit 2
	hosts=() ranges=() paths=()
	while IFS= read -r row; do
		[[ $row =~ ^([^=-][^=]*):([0-9]{0,6}):([0-9]{0,6})(=(.+))?$ ]] ||
			usage "--stage $row: expected HOST:A:B or HOST:A:B=PATH"
		local from=$((10#${BASH_REMATCH[2]:-0})) to=$((10#${BASH_REMATCH[3]:-$layers}))
		((from < to && to <= layers)) || usage "--stage $row: the model's layers are 0:$layers"
		((from >= next)) || usage "--stage $row: stages must be in order, and not overlap"
		((from == next)) || hosts+=('') ranges+=("$next:$from") paths+=("$1")
		hosts+=("${BASH_REMATCH[1]}") ranges+=("$from:$to")
		paths+=("${BASH_REMATCH[5]:-$(realpath -s -- "$1")}")
		next=$to
	done <<<"${every[stage]%$'\n'}"
	((next == layers)) || hosts+=('') ranges+=("$next:") paths+=("$1")
}

# remote_stage HOST ARGUMENT...: layer-run is looked for in the same folder as here, then on the PATH.
# The far shell outlives it, so that a signal comes back as a status.
remote_stage() {
	local word command=exec
	# shellcheck disable=SC2016 # for the far shell
	for word in sh -c 'PATH=$0:$PATH; layer-run "$@"; exit' "$bin" "${@:2}"; do
		command+=" '${word//\'/\'\\\'\'}'"
	done
	hushed=1 label="layer-run on $1" stage "${ssh[@]}" -T -o ServerAliveInterval=10 -- "$1" "$command"
}

# Adds the planned stages, from ids to logits. Any arguments go to each.
layer_stages() {
	local i words cache
	[[ ! -v opt[no-cache] || ! -v opt[cache] && ! -v opt[cache-states] ]] ||
		usage "--no-cache excludes --cache and --cache-states"
	[[ ! -v opt[mem] ]] || set -- --mem-total "${opt[mem]}" "$@"
	for i in "${!hosts[@]}"; do
		cache=$cache_home
		[[ ! ${hosts[i]} ]] || cache=${LAM_CACHE:-.cache/lamina} # ssh starts in the home folder
		[[ ! -v opt[no-cache] ]] || cache=''
		words=(${cache:+--cache "$cache"} "${layer_run[@]}" "$@")
		words+=(${ranges[i]:+--layers "${ranges[i]}"} -- "${paths[i]}")
		if [[ ${hosts[i]} ]]; then
			remote_stage "${hosts[i]}" "${words[@]}"
		else
			label=layer-run${ranges[i]:+ --layers ${ranges[i]}} stage layer-run "${words[@]}"
		fi
	done
}

# The loop: each line of $link is a prompt, and the ids of its answer come out. The first argument is
# stage or last_stage, and any others go to token-sample.
answer_stages() {
	local prompts=$link feed
	[[ ! -v opt[dump] && ! -v opt[routes] ]] || token_sample+=(--no-draft) # or they would hold wrong guesses
	pipe link feed
	layer_stages
	keep="$prompts $feed $keep" hushed=1 "$1" token-sample --prompts "$prompts" --feed "$feed" \
		"${token_sample[@]}" "${@:2}" -- "$model"
	close "$prompts" "$feed"
}
