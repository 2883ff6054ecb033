/** Writing records. Start at {@link dev.lockstep.client.producer.Producer}. */
@NullMarked
package dev.lockstep.client.producer;

import org.jspecify.annotations.NullMarked;
