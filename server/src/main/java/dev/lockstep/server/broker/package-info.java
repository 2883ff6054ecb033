/**
 * Every call of the API, in terms of no protocol. Listeners enter through {@link
 * dev.lockstep.server.broker.Broker}.
 */
@NullMarked
package dev.lockstep.server.broker;

import org.jspecify.annotations.NullMarked;
