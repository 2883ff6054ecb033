/**
 * The Raft log of all groups on a node: one writer, and one fsync per sync batch for all of them.
 */
@NullMarked
package dev.lockstep.server.storage.journal;

import org.jspecify.annotations.NullMarked;
