/** What the leaders of coordinators and partitions do for consumer groups and transactions. */
@NullMarked
package dev.lockstep.server.coordinator;

import org.jspecify.annotations.NullMarked;
