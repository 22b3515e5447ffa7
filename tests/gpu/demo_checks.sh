#!/usr/bin/env bash
# Checks cubisect's verdicts on the demo's history, on a real GPU. Each part starts from an empty database.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
all_parts=(demo planted quiet busy comments waits)

usage() {
  cat >&2 <<'END'
usage: demo_checks.sh BUNDLE OUTPUT_FOLDER [PART...]      all parts, unless some are named
  demo       the demo itself, as a newcomer sees it
  planted    a bisect names the planted commit and kernel, with registers and occupancy as reasons (REPEATS=3 times)
  quiet      a range without a slowdown gives no_change
  busy       the same commit is named while another process keeps the card busy
  comments   no compare of two commits that differ in a comment says slower (COMPARES=20 of them)
  waits      a commit that only adds waits between kernels is found
OUTPUT_FOLDER gets PART.json, with one result after another, and checks.log.
END
  exit 2
}

# measure NAME ARGUMENT...: runs cubisect on an empty database, and keeps its result. Builds are shared.
measure() {
  local name=$1 status=0
  shift
  rm -f "$scratch/results.db"
  echo "\$ cubisect $*" >&2
  "$bundle/bin/cubisect" "$@" --format json --repo "$scratch/tracker" --db "$scratch/results.db" \
    --work-dir "$scratch/work" >"$scratch/result.json" || status=$?
  cat "$scratch/result.json" >>"$output/$name.json"
  return "$status"
}

expect() { python3 "$here/expect_verdict.py" "$scratch/result.json" "$@"; }
hash_of() { git -C "$scratch/tracker" rev-parse "$1"; }

check_demo() {
  "$demo/run.sh" --cubisect "$bundle/bin/cubisect" --folder "$scratch/demo" >&2 && grep -q registers "$scratch/demo/verdict.txt"
}

check_planted() {
  local attempt failures=0
  for ((attempt = 0; attempt < ${REPEATS:-3}; ++attempt)); do
    measure planted bisect v0.1 v1.0 &&
      expect found --commit "$(hash_of planted)" --metric kernel/fit_tracks/time --reasons registers occupancy ||
      failures=$((failures + 1))
  done
  ((failures == 0))
}

check_quiet() { measure quiet bisect quiet-start quiet-end && expect no_change; }

check_busy() {
  local status=0
  make -s -j -C "$scratch/tracker" ARCH="$architecture" || return
  "$scratch/tracker/build/tracker" --events=2000000000 --tracks=1048576 >&2 &
  neighbour=$!
  measure busy bisect v0.3 v1.0 && expect found --commit "$(hash_of planted)" || status=1
  kill "$neighbour" || { echo "the other process ended before the bisect did" && status=1; }
  wait "$neighbour" || true
  neighbour=''
  return "$status"
}

check_comments() {
  local attempt failures=0
  for ((attempt = 0; attempt < ${COMPARES:-20}; ++attempt)); do
    # Exit status 3, undecided, is no false alarm; the result says which it was.
    measure comments compare comment-before comment-after || true
    expect not_slower || failures=$((failures + 1))
  done
  ((failures == 0))
}

# Untraced runs decide where the probe's cost could matter, and that depends on the card's speed.
check_waits() {
  measure waits bisect v1.0 waits && expect found --commit "$(hash_of planted-wait)" --metric gpu/span untraced/span
}

(($# >= 2)) || usage
bundle=$(realpath -e -- "$1") output=$2 parts=("${@:3}")
((${#parts[@]})) || parts=("${all_parts[@]}")
for part in "${parts[@]}"; do [[ " ${all_parts[*]} " == *" $part "* ]] || usage; done

demo=$bundle/share/cubisect/demo
# shellcheck source=../demo/target.sh
source "$demo/target.sh"
obstacle=$(why_no_gpu "$bundle/bin/cubisect")
[[ -z $obstacle ]] || { echo "error: cannot check on a GPU, since $obstacle" >&2 && exit 3; }
architecture=$(gpu_architecture)

mkdir -p -- "$output"
scratch=$(mktemp -d) neighbour=''
trap '[[ -z $neighbour ]] || kill "$neighbour"; rm -rf "$scratch"' EXIT
"$demo/make_history.sh" "$scratch/tracker" "$architecture"

status=0
for part in "${parts[@]}"; do
  rm -f -- "$output/$part.json"
  SECONDS=0
  if "check_$part" 2>>"$output/checks.log"; then outcome=passed; else outcome=FAILED status=1; fi
  echo "$part: $outcome in $SECONDS s"
  [[ $outcome == passed ]] || tail -n 15 "$output/checks.log"
done
((status == 0))
