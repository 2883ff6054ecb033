/** Raft as the layers above see it: replicas, proposals, leadership and who leads what. */
@NullMarked
package dev.lockstep.server.consensus;

import org.jspecify.annotations.NullMarked;
