/** The state of the metadata group: members, topics and placements. */
@NullMarked
package dev.lockstep.statemachine.metadata;

import org.jspecify.annotations.NullMarked;
