# shellcheck shell=bash
# Sourced by every CI step: strict mode, and installers that do nothing when the tool is there.
set -euo pipefail

tools=${XDG_CACHE_HOME:-$HOME/.cache}/shapegate-ci
mkdir -p "$tools"
export SHAPEGATE_BIN=${SHAPEGATE_BIN:-$PWD/target/debug/shapegate}
export DO_NOT_TRACK=1 NPM_CONFIG_FUND=false NPM_CONFIG_AUDIT=false NPM_CONFIG_UPDATE_NOTIFIER=false

# Steps run side by side, so the rest of this subshell waits for others that install the same.
# usage: lock NAME
lock() {
  exec 9>"$tools/$1.lock"
  flock 9
}

# usage: need_apt PACKAGE...
need_apt() (
  lock apt
  dpkg -s "$@" >/dev/null 2>&1 && return
  local sudo=()
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null 9>&-
)

# usage: need_conda NAME SPEC...   Puts the programs first on PATH.
need_conda() {
  local prefix=$tools/conda-$1
  shift
  (
    lock conda
    [[ $(cat "$prefix/specs" 2>/dev/null) == "$*" ]] && exit
    micromamba create -q -y -p "$prefix" -c conda-forge "$@" >/dev/null
    echo "$*" >"$prefix/specs"
  )
  PATH=$prefix/bin:$PATH
}

# usage: need_python NAME REQUIREMENTS_FILE   Puts a virtual environment first on PATH.
need_python() {
  local venv=$tools/venv-$1
  (
    lock "venv-$1"
    cmp -s "$2" "$venv/requirements.txt" && exit
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install -q --no-compile -r "$2"
    cp "$2" "$venv/requirements.txt"
  )
  PATH=$venv/bin:$PATH
}

# The providers' SDKs need Node 22.
need_node() {
  need_conda node 'nodejs=22'
}

# Puts eslint and tsc on PATH.
need_js_linters() {
  need_node
  (
    lock linters
    cmp -s .ci/lint/{,node_modules/}package-lock.json && exit
    npm ci --silent --prefix .ci/lint
    cp .ci/lint/{,node_modules/}package-lock.json
  )
  PATH=$PWD/.ci/lint/node_modules/.bin:$PATH
}

# The linters, with their settings. Run them from the repository's root.
eslint() { command eslint --config .ci/lint/eslint.config.js "$@"; }
ruff() { command ruff --config .ci/lint/ruff.toml "$@"; }

# usage: nothing_matches GREP_ARGUMENTS...   An error of grep's is no proof that nothing does.
nothing_matches() {
  local status=0
  grep "$@" || status=$?
  ((status == 1))
}
