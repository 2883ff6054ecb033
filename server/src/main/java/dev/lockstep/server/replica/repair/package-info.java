/** Brings a replica that is behind the Raft log, or damaged, to the state of a trusted one. */
@NullMarked
package dev.lockstep.server.replica.repair;

import org.jspecify.annotations.NullMarked;
