# heddle names the candidates. Where it names none, fish offers files.
function __heddle_candidates
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l current (commandline --current-token --cut-at-cursor)
    $words[1] --complete $words[2..] "$current" 2>/dev/null
end
complete -c heddle -n '__heddle_candidates | string length --quiet' -f -a '(__heddle_candidates)'
