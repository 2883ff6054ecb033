/** The benchmark's workloads, and the order in which they run. */
@NullMarked
package dev.lockstep.lab.bench;

import org.jspecify.annotations.NullMarked;
