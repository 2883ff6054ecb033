/** Random faults against Lockstep under load. */
@NullMarked
package dev.lockstep.lab.chaos;

import org.jspecify.annotations.NullMarked;
