# shellcheck shell=bash
# Sourced by the packaging commands. It reads their arguments, builds shapegate unless one is given,
# and sets `binary`, `version`, `out` and the scratch folder `work`.
set -euo pipefail
umask 022

binary='' out=target/dist
while (($#)); do
  case $1 in
    --binary) binary=$(realpath -e "${2:?--binary needs a file}") ;;
    --out) out=$(realpath -m "${2:?--out needs a folder}") ;;
    *) sed -n '2,4s/^# //p' "$0" >&2 && exit 2 ;;
  esac
  shift 2
done
cd "$(dirname "$0")/../.."
hash jq

if [[ -z $binary ]]; then
  binary=$(cargo build --release --locked --bin shapegate --message-format json-render-diagnostics |
    jq -r '.executable // empty')
fi
# shellcheck disable=SC2034
version=$("$binary" --version | cut -d' ' -f2)
# Files are dated by the last commit, so that one binary always packs to the same bytes.
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
export SOURCE_DATE_EPOCH

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out"
