/** What the nodes' clocks say together, and the time that a leader stamps on a group's commands. */
@NullMarked
package dev.lockstep.server.consensus.clock;

import org.jspecify.annotations.NullMarked;
