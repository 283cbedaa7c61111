#!/bin/bash
# conda.sh FOLDER PACKAGE=VERSION
# Installs a tool that Debian 12 lacks, or has too old, from conda-forge.
set -euo pipefail
folder=$1
package=$2

compgen -G "$folder/conda-meta/${package/=/-}*.json" >/dev/null && exit
if ! command -v micromamba >/dev/null; then
  echo "error: $folder lacks $package." >&2
  echo "       Install micromamba, or put that package of conda-forge there with conda." >&2
  exit 1
fi
echo "Installing $package into $folder"
micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "$package"
