/** What clients did and saw in one run. Every verdict of the lab rests on this alone. */
@NullMarked
package dev.lockstep.lab.history;

import org.jspecify.annotations.NullMarked;
