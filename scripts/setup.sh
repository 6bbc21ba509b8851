#!/bin/sh
# Installs what the Makefile's targets need into $RALPH_DEV_CACHE. With `test`, also what only the tests need.
set -eu
cache=$RALPH_DEV_CACHE
mkdir -p "$cache/hosts"

wanted="$(pwd) $(cksum <pyproject.toml)"
if [ "$(cat "$cache/venv/installed" 2>/dev/null)" != "$wanted" ]; then
  echo "Installing Ralph and its development tools in $cache/venv"
  [ -x "$cache/venv/bin/pip" ] || python3 -m venv "$cache/venv"
  "$cache/venv/bin/pip" install --quiet --editable '.[dev]'
  echo "$wanted" >"$cache/venv/installed"
fi

if ! cmp -s tests/rig/package.json "$cache/hosts/installed.json"; then
  echo "Installing the pinned hosts, agents and test runners in $cache/hosts"
  cp tests/rig/package.json "$cache/hosts"
  (cd "$cache/hosts" && npm install --silent --no-audit --no-fund)
  cp tests/rig/package.json "$cache/hosts/installed.json"
fi

[ "${1:-}" = test ] || exit 0

missing=
command -v tmux >/dev/null || missing=tmux
command -v gh >/dev/null || missing="$missing gh"
command -v go >/dev/null || missing="$missing golang-go"
command -v cargo >/dev/null || missing="$missing cargo"
PATH=$PATH:/usr/sbin:/sbin command -v ip >/dev/null || [ "$(uname)" != Linux ] || missing="$missing iproute2"
command -v bwrap >/dev/null || [ "$(uname)" != Linux ] || missing="$missing bubblewrap"
command -v chromium >/dev/null || command -v chromium-browser >/dev/null || command -v google-chrome >/dev/null ||
  missing="$missing chromium"
if [ -n "$missing" ]; then
  command -v apt-get >/dev/null || { echo "The tests need $missing. Install that, and try again." >&2; exit 1; }
  [ "$(id -u)" = 0 ] && root= || root=sudo
  echo "Installing $missing"
  $root apt-get update -qq
  # shellcheck disable=SC2086
  $root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing >/dev/null
fi

# The workflow in the docs is checked with actionlint, which Debian does not have.
if [ ! -x "$cache/actionlint/bin/actionlint" ]; then
  echo "Installing actionlint in $cache/actionlint"
  if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$cache/actionlint" --channel conda-forge actionlint=1.7
  else
    GOBIN="$cache/actionlint/bin" go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.1
  fi
fi

# The hook path is tested on the oldest Python that it supports.
is_oldest() { [ "$("$1" -c 'import sys; print(sys.version_info[:2])' 2>/dev/null)" = "(3, 9)" ]; }
if ! is_oldest "$cache/python3.9"; then
  found=
  for python in python3.9 /usr/bin/python3 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.9*/bin/python; do
    if is_oldest "$python"; then found=$python; fi
  done
  if [ -z "$found" ]; then
    echo "Installing Python 3.9 in $cache/pythons"
    export UV_PYTHON_INSTALL_DIR="$cache/pythons"
    "$cache/venv/bin/uv" python install --no-bin 3.9
    found=$("$cache/venv/bin/uv" python find --no-project --system 3.9)
  fi
  ln -sf "$("$found" -c 'import sys; print(sys.executable)')" "$cache/python3.9"
fi
