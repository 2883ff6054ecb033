/** The small interface that scenarios are written against, once for each system. */
@NullMarked
package dev.lockstep.lab.rig;

import org.jspecify.annotations.NullMarked;
