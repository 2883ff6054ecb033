#!/bin/sh
# Usage: backup.sh DIRECTORY KEEP DEADLINE-SECONDS [OPTION...]
# Takes a backup, and only then deletes all but the newest KEEP.
set -eu
directory=$1 keep=$2 deadline=$3
shift 3
mkdir -p "$directory"
cd "$directory"
export LC_ALL=C

# Those of a run that crashed. A newer one may be that of a run that was started by hand.
for partial in lockstep-backup-*.partial; do
  if [ -e "$partial" ] && [ "$(stat -c %Y "$partial")" -lt $(($(date +%s) - deadline)) ]; then
    rm "$partial"
  fi
done

earlier=$(printf '%s\n' ./*.backup | sed -En 's|^\./([0-9]{8}T[0-9]{6}Z\.backup)$|\1|p')
file=$(date -u +%Y%m%dT%H%M%SZ).backup
report=$(lockstep backup "$file" --json "$@")

# A cluster that was rebuilt after a loss must not push out the backups that would restore it.
if ! printf '%s\n' "$report" | grep -Eq '"records": ?[1-9]'; then
  rm "$file"
  echo 'The cluster has no records, so no backup was stored and none was deleted.'
  [ -z "$earlier" ] || exit 1
  exit 0
fi

echo "Wrote $directory/$file."

# Nor must one whose producers are back. So the largest stays while it is over twice the new one.
spared='' bytes=$((2 * $(stat -c %s "$file")))
for old in $earlier; do
  if [ "$(stat -c %s "$old")" -gt "$bytes" ]; then
    spared=$old bytes=$(stat -c %s "$old")
  fi
done

for old in $(printf '%s\n' "$earlier" | head -n "-$((keep - 1))"); do
  if [ "$old" = "$spared" ]; then
    echo "Kept $old, which is over twice as large."
    continue
  fi
  rm "$old"
  echo "Deleted $old."
done
