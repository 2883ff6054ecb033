#!/bin/sh
# The image's `lockstep`. It adds the class-data archive here, so that setting LOCKSTEP_JAVA_OPTS on
# a container does not lose it.
export LOCKSTEP_JAVA_OPTS="-XX:SharedArchiveFile=/opt/lockstep/lockstep.jsa ${LOCKSTEP_JAVA_OPTS:-}"
exec /opt/lockstep/bin/lockstep "$@"
