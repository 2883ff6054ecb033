/** Reading records. Start at {@link dev.lockstep.client.consumer.Consumer}. */
@NullMarked
package dev.lockstep.client.consumer;

import org.jspecify.annotations.NullMarked;
