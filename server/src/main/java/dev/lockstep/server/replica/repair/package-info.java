/** Brings a replica that is behind the Raft log, or wrong, to the state of one that is trusted. */
@NullMarked
package dev.lockstep.server.replica.repair;

import org.jspecify.annotations.NullMarked;
