#!/bin/bash
# venv.sh FOLDER REQUIREMENTS
# Makes a Python environment, or brings it up to date if the requirements have changed.
set -euo pipefail
folder=$1
requirements=$2

cmp -s "$requirements" "$folder/installed.txt" && exit
if [[ ! -x $folder/bin/pip ]]; then
  "$(dirname "$0")/need.sh" python3 python3-venv
  python3 -m venv "$folder"
fi
echo "Installing $requirements into $folder"
"$folder/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$requirements"
cp "$requirements" "$folder/installed.txt"
