# Bash completion for spotter and spotterd. The words come from the programs' own help.
_spotter() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} program=("$1") choices
  [[ $1 == *spotterd ]] || ((COMP_CWORD == 1)) || program+=("${COMP_WORDS[1]}")
  local help=$("${program[@]}" --help 2>/dev/null)

  if [[ $word == -* ]]; then
    choices=$(grep -E '^ {1,10}-' <<<"$help" | grep -oE -- '--[a-z][a-z0-9-]*' | sort -u)
  elif ((COMP_CWORD == 1)); then
    choices=$(sed -nE '/^Subcommands:/I,$ s/^  ([a-z]+) .*/\1/p' <<<"$help")
  elif [[ $before =~ ^--[a-z-]+$ ]]; then
    choices=$(grep -oE -- "$before [a-z0-9-]+(\|[a-z0-9-]+)+" <<<"$help" | cut -d' ' -f2 | tr '|' ' ')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _spotter spotter spotterd
