/** What a node exports to Prometheus. The packages that it watches know nothing of it. */
@NullMarked
package dev.lockstep.server.node.metrics;

import org.jspecify.annotations.NullMarked;
