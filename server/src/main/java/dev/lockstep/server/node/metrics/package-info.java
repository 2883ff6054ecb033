/** What a node tells Prometheus. The packages that it measures know nothing of it. */
@NullMarked
package dev.lockstep.server.node.metrics;

import org.jspecify.annotations.NullMarked;
