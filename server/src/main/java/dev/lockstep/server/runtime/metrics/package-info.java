/** Counters and histograms that any layer can keep. */
@NullMarked
package dev.lockstep.server.runtime.metrics;

import org.jspecify.annotations.NullMarked;
