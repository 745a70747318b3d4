# shellcheck shell=bash
# A pipeline's command line: options of its own, and those that it passes on to the tools.

# shellcheck source=/dev/null # the build writes it: version and options_of
source "$parts/facts.sh"

# After parse, opt[NAME] holds an option's last value (1 for a flag), every[NAME] all its values, a
# line each, and operands the other words.
declare -A opt every
operands=()

# By an option's spelling: its [-x,]--name[=]. By its long name: the tools that it goes to.
declare -A known goes_to
help_rows=() tools=()

# option '[-x, ]--name[ VALUE]' HELP
option() {
	local word=${1/, /,}
	word=${word/ */=}
	learn "$word"
	help_rows+=("$1" "$2")
}

learn() {
	local names=${1%=}
	known[${names%,*}]=$1 known[${names#*,}]=$1
}

# forward TOOL EXCEPTION...: parse adds the tool's other options to the array that is named after
# it, such as layer_run.
forward() {
	local word name
	tools+=("$1")
	for word in ${options_of[$1]}; do
		name=${word#*,} name=${name%=}
		[[ " $* " != *" $name "* ]] || continue
		learn "$word"
		goes_to[$name]+=" $1"
	done
}

print_help() {
	local i tool row
	printf 'usage: %s [OPTION...] %s\n%s\n\n' "$program" "$1" "$2"
	help_rows+=('-h, --help' 'print this help' --version 'print the version')
	for ((i = 0; i < ${#help_rows[@]}; i += 2)); do
		printf '  %-23s %s\n' "${help_rows[i]/#--/    --}" "${help_rows[i + 1]}"
	done
	for tool in "${tools[@]}"; do
		printf '\npassed to %s:\n' "$tool"
		while IFS= read -r row; do
			[[ $row =~ ^\ +(-.,\ )?(--[a-z0-9-]+) ]] || continue
			[[ ${goes_to[${BASH_REMATCH[2]}]-} != *"$tool"* ]] || printf '%s\n' "$row"
		done < <("$tool" --help)
	done
}

# give SPELLING [VALUE]
give() {
	local tool name=${known[$1]#*,}
	name=${name%=}
	opt[${name#--}]=${2-1}
	every[${name#--}]+=${2-1}$'\n'
	for tool in ${goes_to[$name]-}; do
		local -n passed=${tool//-/_}
		passed+=("$name" "${@:2}")
	done
}

# parse OPERANDS SUMMARY WORD...: as in the tools, options and operands may mix until "--".
parse() {
	local synopsis=$1 summary=$2 word name
	shift 2
	while (($#)); do
		word=$1
		shift
		case $word in
		--) operands+=("$@") && break ;;
		-h | --help) print_help "$synopsis" "$summary" && exit ;;
		--version) echo "${program/ /-} (Lamina) $version" && exit ;;
		--*) name=${word%%=*} ;;
		-?*) name=${word:0:2} ;;
		*) operands+=("$word") && continue ;;
		esac
		if [[ ! ${known[$name]-} ]]; then
			usage "unknown option $word"
		elif [[ ${known[$name]} != *= ]]; then
			[[ $word == "$name" ]] || usage "$name takes no value"
			give "$name"
		elif [[ $word != "$name" ]]; then
			word=${word#"$name"}
			give "$name" "${word#=}"
		else
			(($#)) || usage "$name needs a value"
			give "$name" "$1"
			shift
		fi
	done
}

# spare NAME INPUT...: the file that this option writes is none of these. The tool that writes it
# knows only its own inputs.
spare() {
	local input
	[[ -f ${opt[$1]-} ]] || return 0
	for input in "${@:2}"; do
		[[ ! ${opt[$1]} -ef $input ]] || die "${opt[$1]}: is an input, and will not be overwritten"
	done
}

# need_count NAME LEAST MOST: the option, if it was given, is a whole number in that range.
need_count() {
	[[ ! -v opt[$1] ]] && return
	[[ ${opt[$1]} =~ ^[1-9][0-9]{0,8}$ ]] && ((${opt[$1]} >= $2 && ${opt[$1]} <= $3)) && return
	usage "--$1 ${opt[$1]}: expected a whole number from $2 to $3"
}
