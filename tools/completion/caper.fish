# Completes `caper` in fish.

function __caper_offers
    set -l words (commandline --tokenize --cut-at-cursor --current-process)
    set -l word (commandline --cut-at-cursor --current-token)
    set -l command (string replace --regex '^~/' $HOME/ -- $words[1])
    set --erase words[1]
    set -l lines ($command __complete $words "$word" 2>/dev/null)
    or return
    set -l request (string split --no-empty ' ' -- $lines[1])
    string join \n -- $lines[2..]

    switch $request[1]
        case program
            set -l earlier (string escape -- $words[(math $request[2] + 1)..])
            complete --do-complete (string join ' ' -- $earlier "$word")
        case files folders
            set -l before (string sub --length $request[2] -- "$word")
            set -l name (string sub --start (math $request[2] + 1) -- "$word")
            set -l wanted (string join '|' -- '/$' '\.'$request[3..]'$')
            test "$request" = "files $request[2]"; and set wanted .
            # The arguments of a command that fish doesn't know are files.
            for path in (complete --do-complete "__caper_unknown $name" | string match --entire --regex -- $wanted)
                printf '%s%s\n' "$before" $path
            end
    end
end

complete --command caper --no-files --arguments '(__caper_offers)'
