#!/bin/bash
# python_check.sh [--build-only] CACHE [PYTEST_ARG...]
# Builds the Python package as build/python/wick, from the objects of the release preset, and tests it.
# It needs no PyTorch. The tests that do are skipped.
set -euo pipefail
cd "$(dirname "$0")/.."

build_only=false
if [[ $1 == --build-only ]]; then
  build_only=true
  shift
fi
python=$1/python-venv/bin/python
tools/need.sh cmake ninja g++ python3 --optional ccache
command -v python3-config >/dev/null || tools/need.sh python3-dev
tools/venv.sh "$1/python-venv" tools/python-requirements.txt
shift

read -ra cmake_args <<<"${CMAKE_ARGS:-}"
cmake --preset release --log-level=WARNING -DWICK_PYTHON=ON -DPython_EXECUTABLE="$python" "${cmake_args[@]}"
cmake --build --preset release --target wick_python

# Links, so that an edit of the Python code needs no new build.
rm -rf build/python
mkdir build/python
cp -Rs "$PWD/bindings/python/wick" build/python/
cp build/bindings/python/_native.*.so build/python/wick/

[[ $build_only == true ]] || PYTHONPATH=build/python "$python" -m pytest --quiet --ignore test/python/export "$@"
