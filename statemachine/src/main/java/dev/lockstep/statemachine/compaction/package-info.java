/** Key compaction: the gate, the steps of a round, and the index that they work from. */
@NullMarked
package dev.lockstep.statemachine.compaction;

import org.jspecify.annotations.NullMarked;
