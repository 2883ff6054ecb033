# shellcheck shell=bash
# MirrorMaker 2, with the settings of docs/migration.md.
source lib/traffic.sh

# Takes the source's servers, the target's, and the target's replication factor.
start_mirror() {
  sed -e "s/^\(source.bootstrap.servers =\).*/\1 $1/" -e "s/^\(target.bootstrap.servers =\).*/\1 $2/" \
    -e "s/\(replication.factor =\).*/\1 $3/" ../examples/mirror-maker.properties >"$work/mirror.properties"
  spawn_java mirror mirror org.apache.kafka.connect.mirror.MirrorMaker "$work/mirror.properties"
}

has_offsets() {
  [[ $(admin "$1" offsets billing | wc -l) == 3 ]]
}

# Takes a member's name. A group that lost its offsets would skip nothing either, but begin again.
require_resumed() {
  ! grep -qx 1-1 "$work/member-$1.out" || fail "The group began again at the first record."
}
