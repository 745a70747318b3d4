# shellcheck shell=bash
# Pipelines that may hold a loop, and that fail with the message of the stage at fault alone.
#
# Bash's own | cannot close a loop, and puts off signals until it ends. So each stage is a background
# job, joined to the next by a pipe without a name: not even kill -9 leaves a file behind.
#
#	stage sed p		# reads $link, or else standard input; its output is the new $link
#	last_stage wc		# writes to standard output
#	finish_stages

link='' keep='' hushed='' label='' stage_names=() stage_pids=() stage_faults=()
declare -A open_ends

# pipe READ WRITE: sets two variables to the ends of a new pipe.
# A short here-string is a pipe, and Linux opens the other end of one by its name under /dev/fd.
pipe() {
	local read_end write_end
	exec {read_end}<<<''
	exec {write_end}>"/dev/fd/$read_end" || die "needs /dev/fd"
	read -ru "$read_end" _
	open_ends[$read_end]=1 open_ends[$write_end]=1
	printf -v "$1" %d "$read_end"
	printf -v "$2" %d "$write_end"
}

close() {
	local end
	for end; do
		exec {end}>&-
		unset "open_ends[$end]"
	done
}

# A tool's last words go to a pipe of its own, until we know whether it only echoes a neighbour's
# fault. These variables may be set for one call:
#	keep	the pipe ends that the stage uses besides standard input and output
#	hushed	holds back all of its standard error until the end
#	label	its name in messages
last_stage() {
	local fault fault_end end
	pipe fault fault_end
	{
		trap '' INT QUIT USR1 # what Ctrl-C does is for the pipeline to say
		[[ ! $hushed ]] || exec 2>&"$fault_end"
		for end in "${!open_ends[@]}"; do
			[[ " $keep $fault_end " == *" $end "* ]] || exec {end}>&-
		done
		LAM_ERROR_FD=$fault_end exec "$@"
	} <&"${link:-0}" &
	stage_pids+=($!) stage_names+=("${label:-$1}") stage_faults+=("$fault")
	close "$fault_end" ${link:+"$link"}
	link=''
}

stage() {
	local next output
	pipe next output
	last_stage "$@" >&"$output"
	close "$output"
	link=$next
}

# Passes on what the latest stage, a hushed one, has said so far.
relay_notes() {
	local line
	while read -t 0 -u "${stage_faults[-1]}" && IFS= read -ru "${stage_faults[-1]}" line; do
		printf '%s\n' "$line" >&2
	done
}

# Sets statuses and words. A failure reaches the last stage as a cut stream, so that is the one to
# wait for first; the stages before a failure may be busy for long, and are stopped.
collect_stages() {
	local i
	for ((i = ${#stage_pids[@]} - 1; i >= 0; i--)); do
		wait "${stage_pids[i]}" || [[ $?,${stage_names[i]} == 1,token-sample ]] || break
	done
	if ((i >= 0)); then
		# ssh closes its output a moment before it knows how the far side ended.
		while ((i-- > 0)); do
			[[ ${stage_names[i]} != *' on '* ]] ||
				IFS= read -rd '' -t 1 -u "${stage_faults[i]}" 'words[i]'
		done
		stop_jobs
	fi
	for i in "${!stage_pids[@]}"; do
		wait "${stage_pids[i]}"
		statuses[i]=$?
		# What ssh leaves running may hold the pipe open.
		read -t 0 -u "${stage_faults[i]}" && IFS= read -rd '' -t 0.1 -u "${stage_faults[i]}"
		words[i]+=$REPLY REPLY=''
	done
} 2>/dev/null # where bash announces jobs that were killed

# blame NAME STATUS WORDS
blame() {
	local signal
	if (($2 > 128)) && signal=$(kill -l "$2" 2>/dev/null); then
		note "$1 was killed by SIG$signal"
	elif [[ $1 == *' on '* ]]; then
		signal=${3//$'\r'/} signal=${signal%$'\n'}
		note "$1 failed: ${signal:+${signal##*$'\n'}}"
	else
		printf %s "$3" >&2
	fi
	exit 2
}

# Waits for the stages. Exits 2 if one failed, and by SIGPIPE if standard output was closed;
# otherwise returns token-sample's verdict on its answer.
finish_stages() {
	local i statuses=() words=() verdict=0 REPLY=''
	collect_stages
	for i in "${!statuses[@]}"; do
		case ${statuses[i]},${stage_names[i]} in
		0,* | 140,*) ;; # stop_jobs
		141,*) verdict=PIPE ;;
		1,token-sample) verdict=${verdict/0/1} ;;
		*) blame "${stage_names[i]}" "${statuses[i]}" "${words[i]}" ;;
		esac
	done
	[[ $verdict != PIPE ]] || end_by_signal PIPE
	printf %s "${words[@]}" >&2
	close "${stage_faults[@]}"
	stage_names=() stage_pids=() stage_faults=()
	return "$verdict"
}
