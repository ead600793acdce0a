#!/usr/bin/env bash
# Installs a3c on a node, from the source that `ray up` has copied beside this script.
# usage: install.sh EXTRAS [OTHER_PACKAGE...]
set -euo pipefail
cd "$(dirname "$0")/.."
venv=~/.a3c/venv

python=${A3C_PYTHON:-python3}
if ! "$python" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 14))'; then
    echo "$(hostname) needs Python 3.14 with its venv module. Install it, or name one" \
        "as A3C_PYTHON in ~/.a3c/env." >&2
    exit 2
fi
[ -x "$venv/bin/python" ] || "$python" -m venv "$venv"

# The constraints hold Ray at the version that the tests ran on.
install() { "$venv/bin/python" -m pip install --quiet --constraint constraints.txt "$@"; }
# PyPI's torch brings several GB of CUDA libraries.
install --index-url "${A3C_TORCH_INDEX:-https://download.pytorch.org/whl/cpu}" torch
install ".${1:+[$1]}" "${@:2}"

# `ray exec`, `ray attach` and `ray down` look for Ray in an interactive shell.
line='. ~/.a3c/source/cluster/activate.sh'
grep -qsxF "$line" ~/.bashrc || printf '\n%s\n' "$line" >>~/.bashrc
