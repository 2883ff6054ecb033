/** Starts real Kafka, and drives it with its own clients. */
@NullMarked
package dev.lockstep.lab.driver.kafka;

import org.jspecify.annotations.NullMarked;
