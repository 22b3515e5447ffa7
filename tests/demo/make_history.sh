#!/usr/bin/env bash
# Makes the demo's git repository from commits.txt and the templates in tracker/, and puts a recipe at its root.
# Names and dates are fixed, so the commits' hashes are the same everywhere.
set -euo pipefail
export LC_ALL=C
shopt -s globstar dotglob

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
if (($# != 2)) || [[ ! $2 =~ ^(cpu|sm_[0-9]+)$ ]]; then
  echo "usage: make_history.sh NEW_FOLDER cpu|sm_NN" >&2
  exit 2
fi
repository=$1 target=$2
if [[ -e $repository ]]; then
  printf 'error: %s is there already\n  name a new folder\n' "$repository" >&2
  exit 2
fi

# render TEMPLATE STEPS sets `text` to the lines that these steps select:
#   @+STEP line      from STEP on            @if STEP ... [@else ...] @end      the same for several lines
#   @-STEP line      before STEP
render() {
  local line guard shown=1  # one digit for each open @if; a line shows when none is 0
  text=''
  while IFS= read -r line; do
    case $line in
      '@if '*) if [[ $2 == *" ${line#@if } "* ]]; then shown+='1'; else shown+='0'; fi ;;
      @else) shown=${shown%?}$((1 - ${shown: -1})) ;;
      @end) shown=${shown%?} ;;
      *)
        [[ $shown != *0* ]] || continue
        while [[ $line == @[+-]* ]]; do
          guard=${line%% *} line=${line#* }
          if [[ $2 == *" ${guard:2} "* ]]; then [[ $guard == @+* ]]; else [[ $guard == @-* ]]; fi || continue 2
        done
        text+=$line$'\n'
        ;;
    esac
  done <"$1"
}

data() { printf 'data %d\n%s\n' "${#1}" "$1"; }

# files STEPS NEW_STEPS: the files that the new steps touch, as `git fast-import` reads them.
files() {
  local template path step
  for template in "${!templates[@]}"; do
    for step in $2; do
      [[ $step == start || ${templates[$template]} == *"$step"* ]] || continue
      render "$template" "$1"
      path=${template#"$here/tracker/"}
      [[ -z $text ]] || { echo "M 644 inline ${path%.in}" && data "$text"; }
      break
    done
  done
}

commits() {
  local -A templates steps=([main]=' ')
  local template branch step tags subject new tag day=0
  for template in "$here"/tracker/**/*.in; do templates[$template]=$(<"$template"); done
  while read -r branch step tags subject; do
    [[ $branch != '#'* ]] || continue
    echo "commit refs/heads/$branch"
    echo "committer cubisect demo <> $((1735732800 + 86400 * day++)) +0000"
    data "$subject"$'\n'
    if [[ ! -v steps[$branch] ]]; then
      echo "from refs/heads/main"
      steps[$branch]=${steps[main]}
    fi
    new=$step
    if [[ $step == merge:* ]]; then
      echo "merge refs/heads/${step#merge:}"
      new=${steps[${step#merge:}]}
    fi
    steps[$branch]+="$new "
    files "${steps[$branch]}" "$new"
    for tag in ${tags//,/ }; do
      [[ $tag == - ]] || printf 'reset refs/tags/%s\nfrom refs/heads/%s\n' "$tag" "$branch"
    done
  done <"$here/commits.txt"
  # All of main after night-0 once more, as the one commit that a squashed pull request would be.
  echo "commit refs/tags/squashed"
  echo "committer cubisect demo <> $((1735732800 + 86400 * day)) +0000"
  data $'Harden the fit for release 1.0\n'
  echo "from refs/tags/night-0"
  files "${steps[main]}" start
}

# Inside a git hook these would point at another repository.
mapfile -t inherited < <(git rev-parse --local-env-vars)
unset "${inherited[@]}"
git init --quiet --initial-branch=main --template= -- "$repository"
commits | git -C "$repository" fast-import --quiet
git -C "$repository" reset --quiet --hard

if [[ $target == cpu ]]; then recipe=$(<"$here/recipe-cpu.json"); else recipe=$(<"$here/recipe-cuda.json"); fi
echo "${recipe/@ARCH@/$target}" >"$repository/cubisect.json"
cp -- "$here/flags.json" "$repository/"
