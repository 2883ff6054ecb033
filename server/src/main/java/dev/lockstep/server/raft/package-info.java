/** Ratis, run on the journal and the peer link: one replica for each group on this node. */
@NullMarked
package dev.lockstep.server.raft;

import org.jspecify.annotations.NullMarked;
