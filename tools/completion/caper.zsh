#compdef caper

local -a lines request offers keys
local line entry result=1
lines=("${(@f)$(${~${(Q)words[1]}} __complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2> /dev/null)}")
request=(${=lines[1]})

for line in "${(@)lines[2,-1]}"; do
  entry=${${line%%$'\t'*}//:/\\:}${${line#*$'\t'}:+:${line#*$'\t'}}
  if [[ ${line%%$'\t'*} == *= ]]; then keys+=("$entry"); else offers+=("$entry"); fi
done
_describe -t values caper offers -- keys -S '' && result=0

case $request[1] in
  program)
    shift $((request[2] + 1)) words
    ((CURRENT -= request[2] + 1))
    _normal && result=0
    ;;
  folders)
    compset -p $request[2]
    _files -/ && result=0
    ;;
  files)
    compset -p $request[2]
    if (($#request > 2)); then _files -g "*.(${(j:|:)request[3,-1]})(-.)"; else _files; fi && result=0
    ;;
esac
return result
