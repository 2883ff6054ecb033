/** The peer link: ordered, batched, bounded connections between nodes, and who is up. */
@NullMarked
package dev.lockstep.server.peer;

import org.jspecify.annotations.NullMarked;
