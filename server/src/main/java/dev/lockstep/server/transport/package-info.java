/** The peer transport: ordered, batched, bounded connections between nodes, and who is up. */
@NullMarked
package dev.lockstep.server.transport;

import org.jspecify.annotations.NullMarked;
