/** Runs each documented limit at its value, with writes, a node's death and a restart. */
@NullMarked
package dev.lockstep.lab.limits;

import org.jspecify.annotations.NullMarked;
