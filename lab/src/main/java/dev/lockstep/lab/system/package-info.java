/** Lockstep and Kafka behind one small interface. */
@NullMarked
package dev.lockstep.lab.system;

import org.jspecify.annotations.NullMarked;
