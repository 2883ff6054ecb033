/** What every kind of replicated state shares: commands, progress and snapshots. */
@NullMarked
package dev.lockstep.statemachine.replica;

import org.jspecify.annotations.NullMarked;
