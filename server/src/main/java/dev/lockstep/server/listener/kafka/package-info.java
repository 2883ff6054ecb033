/** Kafka's wire protocol: the port, its connections and their authentication. */
@NullMarked
package dev.lockstep.server.listener.kafka;

import org.jspecify.annotations.NullMarked;
