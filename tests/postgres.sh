#!/usr/bin/env bash
# Usage: tests/postgres.sh start|stop FOLDER
# A throwaway PostgreSQL server for the tests of both languages. It keeps its data and its only socket in FOLDER,
# which must be directly inside the temporary directory. `start` prints the URL; `stop` is as abrupt as a crash.
set -euo pipefail
PATH="$(cd "$(dirname "$0")/.." && pwd)/.tools/bin:$PATH"
folder="$2"
cd "$folder"

# PostgreSQL refuses to run as root.
run() {
  local program
  program="$(realpath "$(command -v "$1")")"
  if [ "$(id -u)" = 0 ]; then
    chown nobody "$folder"
    runuser -u nobody -- "$program" "${@:2}"
  else
    "$program" "${@:2}"
  fi >/dev/null
}

case "$1" in
  start)
    [ -d data ] || run initdb --no-sync --auth trust --username ebbline --encoding UTF8 --locale C data
    run pg_ctl start --wait --pgdata data --log log --options "-c listen_addresses= -k $folder"
    echo "postgresql://ebbline@/postgres?host=$folder"
    ;;
  stop) run pg_ctl stop --wait --pgdata data --mode immediate ;;
esac
