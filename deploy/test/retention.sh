#!/bin/bash
# Checks which files the chart's backup script deletes, with a `lockstep` that does as it is told.
set -euo pipefail

here=$(cd "$(dirname -- "$0")" && pwd)
. "$here/common.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cat >"$work/lockstep" <<'END'
#!/bin/sh
[ "$RECORDS" != none ] && touch "$2" && echo "{\"records\":$RECORDS}"
END
chmod +x "$work/lockstep"

# expect RECORDS KEEP STATUS FILES [OLDEST]: the new backup is called NEW in FILES. The oldest has the text OLDEST.
expect() {
  local status=0 found
  rm -rf "$work/backups"
  mkdir "$work/backups"
  touch "$work"/backups/{2001010{1,2}T000000Z.backup,by-hand.backup,lockstep-backup-running.partial}
  printf %s "${5-}" >"$work/backups/20010101T000000Z.backup"
  touch -t 200101010000 "$work/backups/lockstep-backup-crashed.partial"
  RECORDS=$1 PATH=$work:$PATH "$here/../helm/lockstep/files/backup.sh" "$work/backups" "$2" 3600 >/dev/null || status=$?
  found=$(cd "$work/backups" && printf '%s\n' * | sed 's/^2001\(....\).*/\1/; s/^2.*/NEW/' | xargs)
  [[ $status == "$3" && $found == "$4 by-hand.backup lockstep-backup-running.partial" ]] ||
    fail "A backup of $1 records that keeps $2 ended with code $status, and left: $found"
}

expect 10 3 0 '0101 0102 NEW'
expect 10 2 0 '0102 NEW'
expect 10 1 0 NEW
expect 10 1 0 '0101 NEW' 'what a rebuilt cluster lacks'
expect none 1 1 '0101 0102'
expect 0 1 1 '0101 0102'
