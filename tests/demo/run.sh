#!/usr/bin/env bash
# Makes a git history with one planted slowdown, and has cubisect find it. Every figure is measured here and now.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
source "$here/target.sh"

usage() {
  cat <<'END'
usage: run.sh [OPTION...]
  --cpu              measure on the CPU even where there is a GPU
  --folder FOLDER    a new or empty folder for the repository, its builds and the database (a temporary one)
  --cubisect FILE    the program to show (the one installed with this script)
END
}

fail() {
  printf 'error: %s\n  %s\n' "$2" "$3" >&2
  exit "$1"
}

narrate() { printf '\n# %s\n' "$@"; }

# Prints a command as it would be typed.
announce() {
  local word line='$'
  for word; do
    if [[ $word =~ ^[[:alnum:]_.,/=~:%-]+$ ]]; then line+=" $word"; else line+=" \"$word\""; fi
  done
  echo "$line"
}

run() {
  announce "$@"
  "$@"
}

cubisect() { command "$binary" "$@"; }

# Whether the verdict in this file blames the planted commit, and no other, for fit_tracks.
blames_planted() {
  local planted blamed
  planted=$(git rev-parse planted)
  blamed=$(sed -nE 's/^([0-9a-f]{8})[0-9a-f]* ".*" made ([^ ]*\/)?([^ ]+) .*(slower|higher).*/\1 \3/p' "$1")
  [[ $blamed == "${planted:0:8} fit_tracks" ]]
}

binary=$here/../../../bin/cubisect folder='' why_cpu=''
while (($#)); do
  case $1 in
    --cpu) why_cpu='--cpu was given' ;;
    --folder | --cubisect)
      [[ -n ${2:-} ]] || fail 2 "$1 needs a value" "see --help"
      if [[ $1 == --folder ]]; then folder=$2; else binary=$2; fi
      shift
      ;;
    -h | --help) usage && exit ;;
    *) fail 2 "unknown option \"$1\"" "see --help" ;;
  esac
  shift
done
[[ -f $binary && -x $binary ]] || fail 2 "there is no cubisect at $binary" "run ./setup demo, or give --cubisect FILE"
binary=$(realpath -- "$binary")
for program in git make g++; do
  command -v "$program" >/dev/null || fail 2 "the demo needs $program, which is not on PATH" "install git, make and g++"
done
[[ -n $folder ]] || folder=$(mktemp -d -t cubisect-demo.XXXXXX)
mkdir -p -- "$folder"
[[ -z $(ls -A -- "$folder") ]] || fail 2 "$folder is not empty" "name a new folder, or leave out --folder"
folder=$(realpath -- "$folder")

[[ -n $why_cpu ]] || why_cpu=$(why_no_gpu "$binary")
if [[ -n $why_cpu ]]; then
  target=cpu
  # A shared CPU is far noisier than a GPU.
  threshold=(--threshold 25)
  query="SELECT subject, round(median) AS fit_tracks_us, runs
    FROM results JOIN commits USING (commit_sha) WHERE metric = 'output/fit_tracks' ORDER BY date"
  narrate "Measuring on the CPU, since $why_cpu. The kernels are built as plain loops and time themselves."
else
  target=$(gpu_architecture)
  threshold=()
  query="SELECT subject, round(time_ns / 1e6, 2) AS fit_tracks_ms, registers, occupancy
    FROM kernel_results JOIN commits USING (commit_sha) WHERE kernel = 'fit_tracks' ORDER BY date"
  narrate "Measuring on the GPU ($target), with a probe injected into the unmodified program."
fi

narrate "A small tracking code. Somewhere between v0.1 and v1.0 it got slower."
run "$here/make_history.sh" "$folder/tracker" "$target"
run cd "$folder/tracker"
run export CUBISECT_DB="$folder/tracker.db" CUBISECT_WORK_DIR="$folder/work"
run git rev-list --count v0.1..v1.0

narrate "Its options changed on the way. The flag table gives each commit the command that it understands."
run cubisect flags show v0.1
run cubisect flags show v1.0

narrate "Measure three commits. One does not compile: that is stored, and the sweep goes on."
run cubisect sweep sweep-start..sweep-end

narrate "Find the slowdown. --field-map makes more work on purpose, so its commit is listed and not blamed."
announce cubisect bisect v0.1 v1.0 "${threshold[@]}"
cubisect bisect v0.1 v1.0 "${threshold[@]}" | tee "$folder/verdict.txt"

narrate "Every measurement is in SQLite."
run cubisect query "$query"

blames_planted "$folder/verdict.txt" ||
  fail 1 "the verdict does not name the planted commit, $(git rev-parse --short=8 planted)" \
    "the verdict, the build logs and the database are in $folder"
narrate "That is right: the slowdown was planted in $(git log -1 --abbrev=8 --format='%h "%s"' planted)."

narrate "Had it come in a squashed pull request, the commit would say little. Narrow that one down to its lines."
announce cubisect explain squashed "${threshold[@]}"
cubisect explain squashed "${threshold[@]}" | tee "$folder/explanation.txt"
if ! grep -q '^One of its' "$folder/explanation.txt" || ! grep -q '^  + .*Joseph form' "$folder/explanation.txt"; then
  fail 1 "the explanation does not name just the planted hunk" "it, the build logs and the database are in $folder"
fi
narrate "That is the planted hunk."
echo "# The repository and the database stay in $folder, for you to explore."
