/** Consumer groups: members, partition assignments, and offsets. */
@NullMarked
package dev.lockstep.statemachine.groups;

import org.jspecify.annotations.NullMarked;
