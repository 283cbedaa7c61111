#!/bin/bash
# older_exporters.sh CACHE [RELEASE...]
# Exports the fixtures with older releases of ExecuTorch, and has api_test compare wick's results with PyTorch's.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
cache=$1
shift
(($# > 0)) || set -- 0.4.0 0.6.0 1.0.1

for release in "$@"; do
  folder=$cache/older/$release
  if [[ ! -e $folder/test/fixtures/manifest.txt ]]; then
    rm -rf "$folder"
    mkdir -p "$folder/test/fixtures"
    venv=$cache/venv-executorch-$release
    echo "executorch==$release" >"$folder/requirements.txt"
    tools/venv.sh "$venv" "$folder/requirements.txt"
    PATH=$venv/bin:$PATH PYTHONPATH=tools python -m wick_tools.fixtures.older "$folder/test/fixtures" \
      2>"$folder/export.log"
  fi
  echo "ExecuTorch $release: $(grep -v '^#' "$folder/test/fixtures/manifest.txt" | cut -d' ' -f1 | uniq | wc -l) programs"
  (cd "$folder" && "$root/build/test/api/api_test" --gtest_brief=1 --gtest_filter='*ResultsForEveryFixture*')
done
