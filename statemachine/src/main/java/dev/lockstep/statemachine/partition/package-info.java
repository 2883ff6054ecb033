/** The state of a partition: its batches and its producers. */
@NullMarked
package dev.lockstep.statemachine.partition;

import org.jspecify.annotations.NullMarked;
