# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Completes tensortap, on top of bash-completion. The commands and the options are read from --help,
# and the name of an option's value, such as FILE, says what to offer for it.

_tensortap_help() {
	local program=${words[0]}

	ARGP_HELP_FMT='' "${program/#\~\//$HOME/}" "$@" --help 2>/dev/null
}

# Prints a line for each option, such as "--pid= PID[,PID]", "-p PID[,PID]" or "--stacks".
_tensortap_options() {
	_tensortap_help "$@" | sed -nE '
		s/^  (-.), (--[a-z-]+=?)(\S*).*/\1 \3\n\2 \3/p
		s/^      (--[a-z-]+=?)(\S*).*/\1 \2/p'
}

_tensortap_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

# Completes the last of a list with commas.
_tensortap_offer_list() {
	mapfile -t COMPREPLY < <(compgen -P "${cur%"${cur##*,}"}" -W "$1" -- "${cur##*,}")
}

_tensortap_value() {
	case $1:$2 in
	--ops:*) _tensortap_offer 'none compute all' ;;
	--sample-rate:*) _tensortap_offer '19 99 999 none' ;;
	--folded-by:*) _tensortap_offer 'time cpu wall blocked live segments heap' ;;
	--trigger:*) _tensortap_offer_list 'oom exit double-free' ;;
	--cgroup:*) cur=${cur:-/sys/fs/cgroup/} && _filedir -d ;;
	*:FILE) _filedir ;;
	*:PID*) _tensortap_offer_list "$(cd /proc && echo [0-9]*)" ;;
	*:NAME) _pnames ;;
	esac
}

_tensortap_operand() {
	case $(_tensortap_help "$1" | sed -nE '/^(Usage|  or):/p') in
	*FILE.ttap*) _filedir ttap ;;
	*BEFORE*) _filedir '@(ttap|json)' ;;
	*FILE*) _filedir ;;
	*) return 1 ;;
	esac
}

_tensortap() {
	# shellcheck disable=SC2034
	local cur prev words cword split options name value index names=

	_init_completion -s || return
	for ((index = 2; index < COMP_CWORD; index++)); do
		if [[ ${COMP_WORDS[index]} == -- && $(_tensortap_help "${words[1]}") == *'-- COMMAND'* ]]; then
			_command_offset $((index + 1))
			return
		fi
	done
	if ((cword == 1)) && [[ $cur != -* ]]; then
		_tensortap_offer "$(_tensortap_help | sed -nE '/^ Commands:/,/^$/s/^  ([a-z]+).*/\1/p')"
		return
	fi

	options=$(_tensortap_options "${words[@]:1:cword > 1}")
	while read -r name value; do
		if [[ $value && ${name%=} == "$prev" ]]; then
			_tensortap_value "$prev" "$value"
			return
		fi
		[[ $name != --* ]] || names+=" $name"
	done <<<"$options"

	[[ $cur != -* ]] && _tensortap_operand "${words[1]}" && return
	_tensortap_offer "$names"
	[[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
}

complete -F _tensortap tensortap
