/** Small tools for ordering, waking and bounding work. */
@NullMarked
package dev.lockstep.server.flow;

import org.jspecify.annotations.NullMarked;
