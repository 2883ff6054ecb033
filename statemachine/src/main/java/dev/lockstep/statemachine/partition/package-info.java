/** The state of a partition: what each operation does to it, and what readers see. */
@NullMarked
package dev.lockstep.statemachine.partition;

import org.jspecify.annotations.NullMarked;
