# shellcheck shell=bash
# Listing a repository of a Hugging Face hub, and getting its files, whole and checked.

endpoint=${HF_ENDPOINT:-https://huggingface.co}
endpoint=${endpoint%/}
hf_home=${HF_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/huggingface}

# The listing: paths in order, and facts by path. A hash is LFS's SHA-256 or git's SHA-1.
paths=()
declare -A sizes hashes urls

authorization() {
	local token=${HF_TOKEN-} saved=${HF_TOKEN_PATH:-$hf_home/token}
	[[ $token || ! -r $saved ]] || read -r token <"$saved"
	token=${token//[[:space:]]/}
	[[ ! $token ]] || printf 'Authorization: Bearer %s\n' "$token"
}

# request URL OUTPUT OPTION...: returns curl's status, and sets next_page, and trouble on a failure.
# The token reaches curl on standard input, and curl keeps it from a host that it is redirected to.
request() {
	local status code message links
	{
		curl --disable --location --fail --globoff --silent --header @- \
			--proto-redir "=https,${endpoint%%:*}" --connect-timeout 20 \
			--speed-limit 1 --speed-time 60 --output "$2" "${@:3}" --url "$1" \
			--write-out '%{http_code}\t%{errormsg}.\t%header{link}' \
			<<<"$(authorization)" >"$scratch" &
		wait $!
	}
	status=$?
	IFS=$'\t' read -r code message links <"$scratch"
	next_page=''
	[[ $links =~ \<([^>]*)\>\;\ *rel=\"next\" ]] && next_page=${BASH_REMATCH[1]}
	case $code in
	401 | 403) trouble="it is gated, private or not there (HTTP $code); HF_TOKEN may give access" ;;
	404) trouble="not found at $endpoint" ;;
	*) trouble="$endpoint: ${message%.}" ;;
	esac
	return $status
}

# A line for each file whose name stays inside its folder and is plain text.
# shellcheck disable=SC2016 # jq's variables
listing_rows='.[] | select(.type == "file" and (.path | test("(^|/)[./]|^/|[[:cntrl:]]") | not))
	| "\(.size + 0)\t\(.lfs.oid // .oid | @uri)\t\(.path / "/" | map(@uri) | join("/"))\t\(.path)"'

# Sets trouble if the hub gives no listing.
list_repository() {
	local page size hash url path rows='' pages
	local next_page="$endpoint/api/models/$repository/tree/$revision?recursive=true"
	hub_cache=${HF_HUB_CACHE:-$hf_home/hub}/models--${repository/\//--}
	trouble="HF_HUB_OFFLINE is set"
	[[ ! ${HF_HUB_OFFLINE-} =~ ^(1|[Oo][Nn]|[Yy][Ee][Ss]|[Tt][Rr][Uu][Ee])$ ]] || return
	nameless_file scratch
	nameless_file page
	for ((pages = 0; pages < 100; pages++)); do
		request "$next_page" "$page" --max-filesize 64M || return
		trouble="$endpoint sent no list of files"
		rows+=$(jq -r "$listing_rows" "$page" 2>/dev/null)$'\n' || return
		[[ $next_page == "$endpoint"/* ]] || break
	done
	while IFS=$'\t' read -r size hash url path; do
		[[ $size =~ ^[0-9]{1,18}$ && $path ]] || continue
		paths+=("$path") sizes[$path]=$size hashes[$path]=$hash urls[$path]=$url
	done <<<"$rows"
}

size_of() {
	stat -L -c %s -- "$1" 2>/dev/null || echo 0
}

# is_whole FILE PATH: whether it has the size and hash that the listing gives for PATH.
is_whole() {
	local want=${hashes[$2]} got
	[[ -f $1 && $(size_of "$1") == "${sizes[$2]}" ]] || return
	if ((${#want} == 40)); then
		got=$({ printf 'blob %d\0' "${sizes[$2]}" && cat -- "$1"; } | openssl dgst -sha1 -r)
	else
		got=$(openssl dgst -sha256 -r <"$1")
	fi
	[[ ${got%% *} == "$want" ]]
}

# borrow PATH TO: links to a copy in the Hugging Face cache.
borrow() {
	local copy
	for copy in "$hub_cache/blobs/${hashes[$1]}" "$hub_cache"/snapshots/*/"$1"; do
		is_whole "$copy" "$1" || continue
		ln -fL -- "$copy" "$2" 2>/dev/null || ln -fs -- "$(realpath -- "$copy")" "$2"
		return
	done
	return 1
}

# transfer PATH TO: goes on from what TO holds, and tries again for as long as that gets further.
transfer() {
	local had has progress=()
	[[ ! -t 2 || ${sizes[$1]} -lt 4000000 ]] || progress=(--no-silent --progress-bar)
	: >>"$2" || exit 2
	for ((has = $(size_of "$2"); has < ${sizes[$1]}; )); do
		had=$has
		[[ ! ${progress-} ]] || note "$1, $((${sizes[$1]} / 1000000)) MB"
		# curl holds the body of a redirect to the limit too.
		request "$endpoint/$repository/resolve/$revision/${urls[$1]}" "$2" \
			--continue-at - --max-filesize $((${sizes[$1]} + 65536)) "${progress[@]}"
		case $? in
		0) return ;;
		23) die "$2: cannot be written; is the disk full?" ;;
		33) : >"$2" && had=-1 ;; # the server cannot resume
		esac
		has=$(size_of "$2")
		((has > had)) || die "$name: $1: $trouble"
	done
}

# Puts a file of the listing into the model's folder.
get() {
	local to=$folder/$1 part=$folder/.fetched/${hashes[$1]}.part resumed
	is_whole "$to" "$1" && return
	mkdir -p -- "${to%/*}" || exit 2
	[[ ! -e $record ]] || mv -- "$record" "$record.old" # the model is not whole while it changes
	borrow "$1" "$to" && return
	while
		resumed=$(size_of "$part")
		transfer "$1" "$part"
		! is_whole "$part" "$1"
	do
		rm -f -- "$part"
		((resumed)) || die "$name: $1: the download does not have the size and hash that the hub lists"
	done
	mv -f -- "$part" "$to" || exit 2
}
