/** What a node tells Prometheus. The packages that it measures know nothing of it. */
@NullMarked
package dev.lockstep.server.metrics;

import org.jspecify.annotations.NullMarked;
