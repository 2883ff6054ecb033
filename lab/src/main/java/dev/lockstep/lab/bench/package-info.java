/** The benchmark: its workloads, the records that both systems get, and the order of the runs. */
@NullMarked
package dev.lockstep.lab.bench;

import org.jspecify.annotations.NullMarked;
