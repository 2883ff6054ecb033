/** The same faults against Lockstep and Kafka, and what each kept. */
@NullMarked
package dev.lockstep.lab.compare;

import org.jspecify.annotations.NullMarked;
