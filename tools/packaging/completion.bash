# shellcheck shell=bash
# Bash completion for all of Lamina's commands, from what their --help prints.

_lamina() {
	local command=("${1/#\~/$HOME}") word=$2 previous=$3 words=''
	[[ ${1##*/} != lamina ]] || ((COMP_CWORD == 1)) || command+=("${COMP_WORDS[1]}")

	if [[ $word == -* ]]; then
		words=$("${command[@]}" --help | sed -nE 's/^ +(-., )?(--[a-z0-9-]+).*/\2/p')
	elif [[ $previous =~ ^--[a-z0-9-]+$ ]]; then # A choice is shown as a|b.
		words=$("${command[@]}" --help | sed -nE "s/^ +(-., )?$previous ([a-z0-9_|-]+) .*/\2/p")
	elif [[ ${1##*/} == lamina && ($COMP_CWORD == 1 || $previous == help) ]]; then
		words=$("${command[0]}" --help | sed -nE '/^verbs/,$ s/^  ([a-z-]+).*/\1/p')
	fi 2>/dev/null </dev/null
	mapfile -t COMPREPLY < <(compgen -W "${words//|/ }" -- "$word")
}
