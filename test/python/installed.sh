#!/bin/bash
# Installs the package with pip into new environments outside the checkout, from a wheel and from a git URL,
# and uses it there. With the release preset's CMAKE_ARGS, ccache has nearly all of the objects.
# shellcheck source-path=SCRIPTDIR source=../package/common.sh
source "$(dirname "$0")/../package/common.sh"
unset PYTHONPATH
export PIP_DISABLE_PIP_VERSION_CHECK=1

# check NAME: the environment NAME has the package, its stubs and the command, and needs only NumPy.
check() {
  local packages version
  packages=$("$1/bin/pip" freeze --exclude wick | cut -d= -f1)
  [[ $packages == numpy ]] || fail "$1 has installed these beside wick: $packages"
  version=$("$1/bin/python" -c 'import wick; print(wick.__version__)')
  [[ $("$1/bin/pip" show wick) == *"Version: $version"* ]] || fail "pip does not know $1's wick as $version"
  [[ $("$1/bin/wick" --version) == *"$version"* ]] || fail "the command in $1 is not of version $version"
  "$1/bin/wick" verify "$root/test/fixtures/mlp_xnnpack.bpte" >/dev/null
  "$1/bin/pip" install --quiet --constraint "$root/tools/python-requirements.txt" pytest
  "$1/bin/python" -m pytest --quiet --override-ini cache_dir="$work/pytest" "$root/test/python" --ignore "$root/test/python/export"
}

"$root/tools/need.sh" git python3 python3-venv
python3 -m venv from-wheel
python3 -m venv from-git

# A repository of the files as they are now, committed or not.
git init --quiet --initial-branch=main origin
git -C origin --work-tree="$root" add --all
git -C origin -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit --quiet -m Snapshot

echo "From a wheel:"
from-wheel/bin/pip wheel --quiet --no-deps --wheel-dir wheels "$root"
python3 -m zipfile --list wheels/wick-*.whl | cut -d' ' -f1 >listing
! grep -E '\.(h|a|cmake|pc|pyc)$' listing || fail "the wheel has those files, which only a C++ app needs"
for library in nanobind xnnpack; do
  grep -q "dist-info/licenses/$library/" listing || fail "the wheel lacks the licence of $library"
done
from-wheel/bin/pip install --quiet wheels/wick-*.whl
check from-wheel

echo "From a git URL:"
from-git/bin/pip install --quiet "git+file://${work// /%20}/origin"
check from-git

echo "The README's Python, with the exporter:"
from-wheel/bin/pip install --quiet --no-compile "$(echo wheels/wick-*.whl)[export]" torchvision
awk '/^```/ { is_python = $0 == "```python"; next } is_python' "$root/README.md" >readme.py
grep -q assert_close readme.py || fail "the README's Python no longer compares with PyTorch"
from-wheel/bin/python readme.py
