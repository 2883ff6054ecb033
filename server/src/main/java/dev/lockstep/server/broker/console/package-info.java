/**
 * What the console shows: bounded pages, put together from the broker's calls and the nodes'
 * reports.
 */
@NullMarked
package dev.lockstep.server.broker.console;

import org.jspecify.annotations.NullMarked;
