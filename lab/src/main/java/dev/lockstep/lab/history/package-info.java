/** What clients did and saw in one run. Every checker reads this alone. */
@NullMarked
package dev.lockstep.lab.history;

import org.jspecify.annotations.NullMarked;
