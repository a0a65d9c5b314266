#!/bin/sh
# The `run` script of a folder made by `./dev pack`.
set -eu

usage() {
  cat >&2 <<'END'
usage: run test [GTEST_OPTION...]            the CUDA tests
       run sanitize TOOL [GTEST_OPTION...]   under compute-sanitizer's memcheck, racecheck,
                                             initcheck or synccheck
       run bench [PATTERN] [OPTION...]       the benchmark; $PYTHON, by default python3, needs
                                             PyTorch, ONNX and ONNX Runtime
END
  exit 2
}

pack=$(cd "$(dirname "$0")" && pwd)
python=${PYTHON:-python3}
launcher=
export LD_LIBRARY_PATH="$pack/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"

run_tests() {
  recordings=$(mktemp -d)
  trap 'rm -rf "$recordings"' EXIT
  tar -xzf "$pack/recordings.tar.gz" -C "$recordings"
  export FLUORITE_TEST_REPLAY="$recordings" FLUORITE_TEST_CASES="$pack/cases"
  status=0
  for program in "$pack"/tests/*; do
    $launcher "$program" --gtest_filter='*/cuda*' --gtest_brief=1 "$@" || status=1
  done
  return $status
}

evaluate() {
  "$python" -c "import numpy, sysconfig; print($1)"
}

build_extension_if_missing() {
  extension=$pack/python/fluorite/_native$(evaluate "sysconfig.get_config_var('EXT_SUFFIX')")
  [ ! -e "$extension" ] || return 0
  echo "Building the extension for $("$python" --version)" >&2
  sources=$pack/extension
  "${CXX:-c++}" -std=c++20 -O2 -DNDEBUG -DFMT_HEADER_ONLY -shared -fPIC -fvisibility=hidden \
    -fno-strict-aliasing -I"$sources" -I"$(evaluate "sysconfig.get_path('include')")" \
    -I"$(evaluate "numpy.get_include()")" "$sources"/loader/*.cc "$sources"/python/*.cc \
    "$sources/src/nb_combined.cpp" -ldl -o "$extension"
}

run_benchmark() {
  build_extension_if_missing
  case ${1:--} in
    -*) set -- "/($(ls "$pack/libraries" | paste -sd'|'))\$" "$@" ;;
  esac
  export PYTHONPATH="$pack/python${PYTHONPATH:+:$PYTHONPATH}" ORT_DISABLE_TELEMETRY=1
  exec "$python" "$pack/bench/compare.py" --target cuda --libraries "$pack/libraries" "$@"
}

[ $# -gt 0 ] || usage
action=$1
shift
case $action in
  test) run_tests "$@" ;;
  sanitize)
    [ $# -gt 0 ] || usage
    launcher="compute-sanitizer --error-exitcode 1 --tool $1"
    shift
    run_tests "$@"
    ;;
  bench) run_benchmark "$@" ;;
  *) usage ;;
esac
