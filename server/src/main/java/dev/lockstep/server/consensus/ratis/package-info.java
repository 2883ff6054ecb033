/** Everything that touches Ratis, which runs here on the journal and the peer transport. */
@NullMarked
package dev.lockstep.server.consensus.ratis;

import org.jspecify.annotations.NullMarked;
