#!/bin/bash
# workflow_check.sh CACHE
# Lints the GitHub Actions workflows, and the shell commands in them.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/need.sh shellcheck
tools/conda.sh "$1/actionlint" actionlint=1.7.12
"$1/actionlint/bin/actionlint" .github/workflows/*.yml
