# shellcheck shell=bash
# The bash kernel: the start-up file of an interactive shell, whose prompt reports the end of each cell.
exec 2>&9 9>&-
__glovebox_events=$3
set --
set +o history +o histexpand +o monitor
unset HISTFILE
PS1='' PS2=''
declare -A __glovebox_before=()
__glovebox_running='' __glovebox_last=0

# Takes the cell's variables as NAME=VALUE.
__glovebox_begin() {
    local __glovebox_pair __glovebox_name
    for __glovebox_pair; do
        __glovebox_name=${__glovebox_pair%%=*}
        [[ $__glovebox_name == [A-Za-z_]*([A-Za-z0-9_]) ]] || continue
        __glovebox_before[$__glovebox_name]=${!__glovebox_name+=}${!__glovebox_name-}
        export "${__glovebox_pair?}"
    done
    __glovebox_running=yes
    trap - INT
    echo '{"begun":true}' >&"$__glovebox_events"
}

# Under `set -e` a failure is to end the cell, not the shell. So each further command becomes a return.
__glovebox_fail() {
    [[ $- == *e* && $BASHPID == "$$" ]] || return 0
    set +ex
    __glovebox_failed=$1
    set -o functrace
    trap 'return 0 2>/dev/null' DEBUG
}

__glovebox_end() {
    local __glovebox_status=${__glovebox_failed:-$__glovebox_last} __glovebox_name __glovebox_error=null
    trap '' INT
    set +ex +o functrace
    PS1='' PROMPT_COMMAND=$__glovebox_prompt __glovebox_failed=''
    [[ $__glovebox_running ]] || return 0
    __glovebox_running=''
    for __glovebox_name in "${!__glovebox_before[@]}"; do
        unset "$__glovebox_name"
        [[ -z ${__glovebox_before[$__glovebox_name]} ]] ||
            export "$__glovebox_name${__glovebox_before[$__glovebox_name]}"
    done
    __glovebox_before=()
    if ((__glovebox_status != 0)); then
        printf -v __glovebox_error '{"name":"ExitStatus","message":"%d","traceback":"ExitStatus: %d"}' \
            "$__glovebox_status" "$__glovebox_status"
    fi
    echo "{\"done\":$__glovebox_error}" >&"$__glovebox_events"
}

set -o errtrace
trap '{ __glovebox_fail $?; } 2>/dev/null' ERR
__glovebox_prompt='{ __glovebox_last=$?; trap - DEBUG; __glovebox_end; } 2>/dev/null'
PROMPT_COMMAND=$__glovebox_prompt
