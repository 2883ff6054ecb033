/** The Raft log of all Raft groups on a node: one writer, and one fsync for each sync batch. */
@NullMarked
package dev.lockstep.server.storage.journal;

import org.jspecify.annotations.NullMarked;
