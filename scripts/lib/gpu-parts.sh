#!/usr/bin/env bash
# The file `run` in the pack that scripts/gpu-check makes. It needs only what is beside it, a driver,
# compute-sanitizer, and a python3 with PyTorch and JAX.
#   run [--rehearse] [PART...]   by default, every part; each is stopped before 8 minutes are over
# shellcheck disable=SC2317 # The functions run in the shell that `timeout` starts.
set -uo pipefail

pack=$(cd "$(dirname "$0")" && pwd)
parts=(tests memcheck racecheck synccheck initcheck sweep-256 sweep-16 cnn-16)
most_seconds=470
# After what is there, so that the emulator's comes first.
export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$pack/nvrtc

# run_shard INDEX FILTER [LAUNCHER...]: compute-sanitizer may exit with 0 after its program has crashed.
run_shard() {
  local output status=0
  output=$(GTEST_SHARD_INDEX=$1 "${@:3}" "$pack/bin/covey_cuda_tests" --gtest_brief=1 \
    --gtest_filter="$2" 2>&1) || status=1
  echo "$output"
  [[ $status == 0 && $output == *'[  PASSED  ]'* && $output != *'[  FAILED  ]'* ]]
}

# run_tests FILTER [LAUNCHER...]: on a process for each core, since most time goes to compiling.
run_tests() {
  local shards
  shards=$(nproc)
  seq 0 $((shards - 1)) | GTEST_TOTAL_SHARDS=$shards xargs -P "$shards" -I '{}' \
    bash -c 'run_shard "$@"' shard '{}' "$@"
}

# Without the tests that start processes, only compile, or are too long at a hundredth of the speed.
# Tests have calls fail on purpose, and a copy from the card takes the gaps between results along.
sanitize() {
  local launcher=(compute-sanitizer --tool "$1" --error-exitcode 1 --report-api-errors no)
  [[ $1 == initcheck ]] && launcher+=(--check-api-memory-access no)
  if [[ -n $rehearse ]]; then
    # It runs no program without NVIDIA's driver, but it does check its options.
    "${launcher[@]}" --version >/dev/null || return
    launcher=()
  fi
  run_tests '-CudaCommand.*:CudaEmulator.*:*Fork*:*Workload*:*TwoBillion*:*Vgg*' "${launcher[@]}"
}

run_part() {
  case $1 in
    tests) run_tests '*' ;;
    *check) sanitize "$1" ;;
    *) PYTHONPATH=$pack/bench python3 -m gpu.compare "$pack/bin/covey" "$1" ${rehearse:+"$rehearse"} ;;
  esac
}

rehearse=
if [[ ${1:-} == --rehearse ]]; then
  rehearse=$1
  shift
fi
for part in "$@"; do
  if [[ " ${parts[*]} " != *" $part "* ]]; then
    echo "there is no part \"$part\"; choose from: ${parts[*]}" >&2
    exit 2
  fi
done
devices=$("$pack/bin/covey" devices) || exit
echo "$devices"
grep -q '^cuda:0' <<<"$devices" || exit 2
if [[ -z $rehearse && $devices == *[Ee]mulat* ]]; then
  echo "that is the emulator, whose times mean nothing; use --rehearse" >&2
  exit 2
fi

export pack rehearse
export -f run_part run_shard run_tests sanitize
# `timeout` starts a process group, which Ctrl-C does not reach.
trap 'kill $!; exit 130' INT TERM
status=0
for part in "${@:-${parts[@]}}"; do
  echo "== $part"
  began=$SECONDS
  timeout --kill-after 5 "$most_seconds" bash -o pipefail -c "run_part $part" &
  wait $!
  case $? in
    0) verdict=passed ;;
    124 | 137) verdict="RAN OUT OF TIME" status=1 ;;
    *) verdict=FAILED status=1 ;;
  esac
  echo "== $part: $verdict after $((SECONDS - began)) s${rehearse:+, in a rehearsal on the emulator}"
done
exit $status
