/** Translates each of Kafka's requests to calls of the broker, and the results back. */
@NullMarked
package dev.lockstep.server.listener.kafka.api;

import org.jspecify.annotations.NullMarked;
