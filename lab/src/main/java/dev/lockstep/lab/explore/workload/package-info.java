/** What clients do to a cluster in one schedule, and how long they wait for it. */
@NullMarked
package dev.lockstep.lab.explore.workload;

import org.jspecify.annotations.NullMarked;
