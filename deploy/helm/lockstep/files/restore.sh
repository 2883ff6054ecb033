#!/bin/sh
# Usage: restore.sh FILE-OR-DIRECTORY [OPTION...]
# Of a directory, restores the newest backup.
set -eu
file=$1
shift
if [ -d "$file" ]; then
  file=$(printf '%s\n' "$file"/[0-9]*Z.backup | LC_ALL=C sort | tail -n 1)
fi
exec lockstep restore "$file" "$@"
