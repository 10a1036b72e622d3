# Completes `caper` in bash, with or without the bash-completion package.
# shellcheck shell=bash

# Bash also splits words at = and :. This joins the pieces, up to the cursor, into the caller's
# `words`, and notes in `starts` the piece that each word begins with.
_caper_join_words() {
  local line=${COMP_LINE:0:COMP_POINT} index piece
  for ((index = 0; index <= COMP_CWORD; index++)); do
    if ((index == 0)) || [[ $line == [[:space:]]* ]]; then
      line=${line#"${line%%[![:space:]]*}"}
      words+=("")
      starts+=("$index")
    fi
    piece=${line:0:${#COMP_WORDS[index]}}
    line=${line:${#piece}}
    words[-1]+=$piece
  done
}

# _caper_paths files|folders BEFORE NAME [EXTENSION...]
_caper_paths() {
  local kind=$1 before=$2 name=$3 paths extension
  shift 3
  mapfile -t paths < <(
    if [[ $kind == files && $# == 0 ]]; then
      compgen -f -- "$name"
    else
      compgen -d -- "$name"
      for extension; do compgen -f -X "!*.$extension" -- "$name"; done
    fi
  )
  ((${#paths[@]} == 0)) || compopt -o filenames
  COMPREPLY+=("${paths[@]/#/"$before"}")
}

_caper() {
  local words=() starts=() kind place extensions offer
  _caper_join_words
  local word=${words[-1]#[\"\']}
  COMPREPLY=()
  {
    read -r kind place extensions
    while IFS=$'\t' read -r offer _; do COMPREPLY+=("$offer"); done
  } < <("${1/#\~\//$HOME/}" __complete "${words[@]:1:${#words[@]}-2}" "$word" 2> /dev/null)

  if [[ $kind == files || $kind == folders ]]; then
    read -ra extensions <<< "$extensions"
    _caper_paths "$kind" "${word:0:place}" "${word:place}" "${extensions[@]}"
  elif [[ $kind == program ]]; then
    if declare -F _command_offset > /dev/null; then
      _command_offset "${starts[place + 1]}"
    elif ((place + 2 == ${#words[@]})); then
      compopt -o filenames
      mapfile -t COMPREPLY < <(compgen -c -d -- "$word")
    else
      compopt -o default
    fi
    return
  fi
  # Bash replaces only its own last piece, $2.
  COMPREPLY=("${COMPREPLY[@]#"${word%"$2"}"}")
  if [[ ${COMPREPLY[0]-} == *= ]]; then compopt -o nospace; fi
}

complete -F _caper caper
