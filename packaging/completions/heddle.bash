# shellcheck shell=bash
# heddle names the candidates. Where it names none, bash offers files.
_heddle() {
    local line=${COMP_LINE:0:COMP_POINT} words
    read -ra words <<<"$line" # Unlike COMP_WORDS, not split at "=".
    [[ $line == *[[:space:]] ]] && words+=("")
    local last=${words[${#words[@]} - 1]} candidate
    local settled=${last%"$2"}
    COMPREPLY=()
    while IFS=$'\t' read -r candidate _; do
        COMPREPLY+=("${candidate#"$settled"}")
    done < <("${1/#\~/$HOME}" --complete "${words[@]:1}" 2>/dev/null)
}
complete -o default -o bashdefault -F _heddle heddle
