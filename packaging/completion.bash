# Completion for ramet. It reads the commands and their options from --help.
# shellcheck shell=bash
_ramet() {
    local word=${COMP_WORDS[COMP_CWORD]} choices
    if ((COMP_CWORD == 1)); then
        choices="$("$1" --help | sed -n 's/^  \([a-z-]*\) .*/\1/p') --help --version"
    elif [[ $word == -* ]]; then
        choices="$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z_-]*[a-z]\b') --help"
    elif [[ $COMP_CWORD == 2 && ${COMP_WORDS[1]} == cluster ]]; then
        choices="up status down"
    fi
    mapfile -t COMPREPLY < <(compgen -W "${choices:-}" -- "$word" | sort -u)
}
complete -o default -F _ramet ramet
