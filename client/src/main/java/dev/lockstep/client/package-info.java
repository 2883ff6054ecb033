/** The Java client. Start at {@link dev.lockstep.client.Lockstep}. */
@NullMarked
package dev.lockstep.client;

import org.jspecify.annotations.NullMarked;
