/** Ratis, run on the journal and the peer transport: one replica for each group on this node. */
@NullMarked
package dev.lockstep.server.consensus;

import org.jspecify.annotations.NullMarked;
