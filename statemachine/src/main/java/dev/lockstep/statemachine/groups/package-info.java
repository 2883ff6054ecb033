/** Consumer groups: members, who reads what, and offsets. */
@NullMarked
package dev.lockstep.statemachine.groups;

import org.jspecify.annotations.NullMarked;
