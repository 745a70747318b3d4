# shellcheck shell=bash
# Where fetched models lie. A record under .fetched is written once a model is whole: its path, and
# then each of its files.

# Takes hf:OWNER/NAME[@REVISION][/FILE] apart, into repository, revision, file, folder and record.
parse_hub_name() {
	local word='[A-Za-z0-9_][A-Za-z0-9._-]*'
	[[ $1 =~ ^hf:($word/$word)(@($word))?(/(.*))?$ ]] ||
		die "$1: expected hf:OWNER/NAME or hf:OWNER/NAME/FILE"
	repository=${BASH_REMATCH[1]} revision=${BASH_REMATCH[3]:-main} file=${BASH_REMATCH[5]%/}
	folder=$cache_home/models/$repository${BASH_REMATCH[2]}
	record=$folder/.fetched/model${file:+:${file//\//:}}
}

# Sets model to the path of a model that was fetched and is still there.
find_fetched() {
	local names name
	[[ -r $record ]] && mapfile -t names <"$record" || return
	for name in "${names[@]}"; do
		[[ -e $folder/$name ]] || return
	done
	model=$folder${names[0]:+/${names[0]}}
}
