#!/bin/bash
# lint.sh [--format] CACHE [FILE...]
# Runs every linter on the files, or on the whole project. With --format, rewrites them instead.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

format=false
if [[ $1 == --format ]]; then
  format=true
  shift
fi
cache=$1
shift
bin=$cache/lint-venv/bin

files=("$@")
if (($# == 0)); then
  listed=$(git ls-files --cached --others --exclude-standard) || exit
  while read -r file; do [[ -e $file ]] && files+=("$file"); done <<<"$listed"
fi

failed=()
# on PATTERN COMMAND...: runs the command on the files that match, if any do.
on() {
  local matches
  mapfile -t matches < <(printf '%s\n' "${files[@]}" | grep -E "$1")
  shift
  ((${#matches[@]} == 0)) || "$@" "${matches[@]}" || failed+=("${*##*/}")
}

if [[ $format == true ]]; then
  on '\.(cc|h)$' clang-format-14 -i
  on '\.py$' "$bin/ruff" check --quiet --select I --fix
  on '\.py$' "$bin/ruff" format --quiet
else
  on '\.(cc|h)$' clang-format-14 --dry-run --Werror
  on '\.(cc|h|inc)$' "$bin/python" tools/check_layers.py
  on '\.sh$|^\.ci/run$' shellcheck
  on '\.py$' "$bin/ruff" check --quiet
  on '\.py$' "$bin/ruff" format --quiet --check
  on '^(tools|bench|examples|bindings/python/wick)/.*\.pyi?$' "$bin/mypy" --no-error-summary
  on '\.(cc|h)$' "$bin/python" tools/tidy.py --cache "$cache/tidy"
fi

if ((${#failed[@]} > 0)); then
  printf 'failed: %s\n' "${failed[@]}" >&2
  exit 1
fi
