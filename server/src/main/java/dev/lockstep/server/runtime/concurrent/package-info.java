/** Small tools for ordering, waking and bounding work. */
@NullMarked
package dev.lockstep.server.runtime.concurrent;

import org.jspecify.annotations.NullMarked;
