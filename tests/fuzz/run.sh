#!/usr/bin/env bash
# Fuzzes the parsers under AddressSanitizer and UBSan; see docs/checks.md.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
source "$root/cmake/setup/packages.sh"
source "$root/cmake/setup/cuda.sh"
source "$root/cmake/setup/build.sh"

folder=$build/fuzz
fuzzer=${CUBISECT_FUZZER:-$build/sanitize/tests/fuzz/cubisect_fuzz}
short_runs=10000

usage() {
  cat <<END
usage: tests/fuzz/run.sh short [TARGET...]          $short_runs inputs each, from a fixed seed
       tests/fuzz/run.sh long SECONDS [TARGET...]   so much processor time each, going on from the last corpus
       tests/fuzz/run.sh build                      only build, and list the targets

Logs, corpora and findings go to build/fuzz/.
environment: CUBISECT_SHARED_DATA=FOLDER, CUBISECT_JOBS=N, CUBISECT_FUZZER=PROGRAM (run that one, and build none)
END
}

build_fuzzer() {
  [[ -z ${CUBISECT_FUZZER:-} ]] || return 0
  provide test
  (cd "$root" && "$(python_with sqlite3)" -m tests.fuzz.samples "$folder/samples")
  build_sanitized cubisect_fuzz
}

# seeds TARGET: the folders of its first inputs, which need not exist. They are read in place, and never written to.
seeds() {
  local public=${CUBISECT_SHARED_DATA:-/nonexistent}
  printf '%s\n' "$root/tests/fuzz/seeds/$1" "$folder/samples/$1" "$public/formats/$1"{,-*}
  case $1 in
    recipe) echo "$root/flags/presets" ;;
    trace) echo "$root/tests/fixtures/traces" ;;
    pc-samples) echo "$root/tests/fixtures/traces/stalls" ;;
    device) echo "$root/tests/fixtures/device" ;;
    cubin) echo "$root/tests/fixtures/cubins" ;;
    ncu) echo "$public/gpu" ;;
    nsys) echo "$root/tests/fixtures/reports" ;;
  esac
}

# words TARGET: a dictionary of the plain ASCII string literals in its parser.
words() {
  local sources=("$root"/probes/{readers,trace}/"${1//-/_}"*.cpp)
  case $1 in
    recipe) sources=("$root"/flags/{load,read_*}.cpp "$root"/flags/places.hpp) ;;
    build-files) sources=("$root"/flags/{build_files,starter}.cpp) ;;
    timers) sources=("$root"/probes/timers/record.cpp) ;;
    device) sources=("$root"/probes/device/{output,health}.cpp) ;;
    patch) sources=("$root"/harness/git/patch.cpp) ;;
  esac
  { grep -ohsP '"([^"\\]|\\.)*"' "${sources[@]}" || true; } | LC_ALL=C sed -n '/^"[] -[^-~]\{1,40\}"$/p' | sort -u
}

# fuzz TARGET CORPUS OPTION...: prints one line of totals, or the finding.
fuzz() (
  target=$1 corpus=$2 log=$folder/logs/$1.log max_size=16384 status=0
  shift 2
  [[ $target != cubin ]] || max_size=65536
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  mkdir -p "$corpus" "$folder/logs" "$folder/findings"
  words "$target" >"$scratch/words"
  [[ ! -s $scratch/words ]] || set -- "$@" -dict="$scratch/words"
  while read -r seed; do
    [[ ! -d $seed ]] || set -- "$@" "$seed"
  done < <(seeds "$target")

  TIMEFORMAT='%U %S'
  { time TMPDIR=$scratch UBSAN_OPTIONS=print_stacktrace=1 "$fuzzer" --target="$target" "$corpus" "$@" \
    -max_len=$max_size -timeout=0 -report_slow_units=1000000 -reload=0 -print_funcs=0 -print_final_stats=1 \
    -artifact_prefix="$folder/findings/$target-" >"$log" 2>&1; } 2>"$scratch/time" || status=$?
  if ((status)); then
    grep -av '^#[0-9]' "$log" | tail -n 80 | cut -c1-300 >&2
    fail "fuzzing $target found a fault" "repeat it with $fuzzer --target=$target FILE, on the file named above"
  fi
  awk -v target="$target" 'NR == 1 { seconds = $1 + $2 } $3 == "cov:" { edges = $4 } /executed_units/ { inputs = $2 }
    END { printf "%-12s %5d s %10d inputs %6d edges\n", target, seconds, inputs, edges }' "$scratch/time" "$log"
)

# fuzz_each FUNCTION [TARGET...]
fuzz_each() {
  local each=$1 targets=("${@:2}") target running=0 status=0
  build_fuzzer
  ((${#targets[@]})) || mapfile -t targets < <("$fuzzer")
  ((${#targets[@]})) || fail "$fuzzer lists no targets" "run it, and mend what it reports"
  for target in "${targets[@]}"; do
    if ((running++ >= jobs)); then wait -n || status=1; fi
    "$each" "$target" &
  done
  for ((running = running < jobs ? running : jobs; running > 0; running--)); do wait -n || status=1; done
  return $status
}

short() {
  rm -rf "$folder/short/$1"
  fuzz "$1" "$folder/short/$1" -seed=1 -runs=$short_runs
}

long() { fuzz "$1" "$folder/corpus/$1" --cpu-seconds="$seconds" -entropic_scale_per_exec_time=1; }

if [[ ${1:-} == short ]]; then
  fuzz_each short "${@:2}"
elif [[ ${1:-} == long && ${2:-} =~ ^[0-9]+$ ]]; then
  seconds=$2
  fuzz_each long "${@:3}"
elif [[ $* == build ]]; then
  build_fuzzer
  "$fuzzer"
else
  usage >&2
  exit 2
fi
