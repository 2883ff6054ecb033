/**
 * The records that both systems get, the ways of sending them, and the check that they came back.
 */
@NullMarked
package dev.lockstep.lab.load;

import org.jspecify.annotations.NullMarked;
