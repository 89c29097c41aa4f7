# Bash completion for simrun. Commands, options, settings and models come from the command itself.

_simrun_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@")
}

_simrun() {
    local simrun=${1/#\~/$HOME} typed=$2 last=$3 help word verb='' operands=0
    help=$("$simrun" --help 2>/dev/null)
    local commands options settings
    commands=$(sed -n 's/^ *simrun \([a-z]*\( | [a-z]*\)*\) .*/\1/p' <<<"$help" | tr -d '|')
    options=$(grep -- '^  --' <<<"$help" | grep -o -- '--[a-z-]*')
    settings=$(sed -n '/^settings/,$s/^  \([a-z_]*\) .*/\1=/p' <<<"$help")

    local before=
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ $word != -* && $before != --out ]]; then
            if [[ ! $verb && $operands == 0 && " ${commands//$'\n'/ } " == *" $word "* ]]; then
                verb=$word
            else
                operands=$((operands + 1))
            fi
        fi
        before=$word
    done

    # Bash parts key=value into three words.
    local key=
    [[ $last == = ]] && key=${COMP_WORDS[COMP_CWORD - 2]}
    [[ ${COMP_WORDS[COMP_CWORD]} == = ]] && key=$last typed=

    COMPREPLY=()
    case $key in
    method) _simrun_offer -W 'euler heun rk4 rush-larsen adaptive stiff' -- "$typed" ;;
    precision) _simrun_offer -W 'single double' -- "$typed" ;;
    format) _simrun_offer -W 'csv hdf5' -- "$typed" ;;
    device) _simrun_offer -W 'auto gpu cpu all' -- "$typed" ;;
    ?*) compopt -o default 2>/dev/null ;;
    *)
        if [[ $typed == -* ]]; then
            _simrun_offer -W "$options" -- "$typed"
        elif [[ $last == --out || $verb == plot ]]; then
            compopt -o dirnames 2>/dev/null
        elif ((operands > 0)); then
            compopt -o nospace 2>/dev/null
            [[ $verb == @(new|convert) ]] || _simrun_offer -W "$settings" -- "$typed"
        elif [[ $verb != @(models|devices) ]]; then
            compopt -o filenames -o plusdirs 2>/dev/null
            [[ $verb ]] || _simrun_offer -W "$commands" -- "$typed"
            _simrun_offer -W "$("$simrun" models 2>/dev/null | cut -d' ' -f1)" -- "$typed"
            for word in cfg model cellml ode; do
                _simrun_offer -f -X "!*.$word" -- "$typed"
            done
        fi
        ;;
    esac
}

complete -F _simrun simrun
