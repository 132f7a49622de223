# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Bash completion for tbverbs.

# A peer chooses its own name, so it is never expanded, and it goes on the line quoted.
_tbverbs_peers() {
	local name
	while IFS= read -r name; do
		printf -v name %q "$name"
		[[ $name != "$1"* ]] || COMPREPLY+=("$name")
	done < <(tbverbs status 2>/dev/null | sed -n 's/^peer //p')
}

_tbverbs_key() {
	case " ${COMP_WORDS[*]:1:COMP_CWORD-1} " in
	*' new '* | *' add '* | *' remove '*) _tbverbs_peers "$1" ;;
	*' load '* | *' accept '* | *' set '* | *' optional '*) ;;
	*) mapfile -t COMPREPLY < <(compgen -W 'new add remove load accept set optional' -- "$1") ;;
	esac
}

_tbverbs() {
	local current=${COMP_WORDS[COMP_CWORD]} command='' word
	local options='--help --json --version'

	COMPREPLY=()
	case ${COMP_WORDS[COMP_CWORD - 1]} in
	-i | --interval | -c | --count) return ;;
	esac
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		case $word in
		status | map | doctor | ping | hosts | watch | counters | explain | key) command=${command:-$word} ;;
		esac
	done

	case $command:$current in
	watch:*) mapfile -t COMPREPLY < <(compgen -W "$options --count --interval" -- "$current") ;;
	hosts:*) mapfile -t COMPREPLY < <(compgen -W "$options --mpi" -- "$current") ;;
	map:-*) mapfile -t COMPREPLY < <(compgen -W "$options --dot" -- "$current") ;;
	*:-*) mapfile -t COMPREPLY < <(compgen -W "$options" -- "$current") ;;
	:*) mapfile -t COMPREPLY < <(compgen -W 'status map doctor ping hosts watch counters explain key' -- "$current") ;;
	ping:*) _tbverbs_peers "$current" ;;
	key:*) _tbverbs_key "$current" ;;
	map:* | doctor:* | explain:*) compopt -o default ;;
	esac
}

complete -F _tbverbs tbverbs
