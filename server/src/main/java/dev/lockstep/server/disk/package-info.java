/** The data directory, and writing to it so that a power cut leaves it whole. */
@NullMarked
package dev.lockstep.server.disk;

import org.jspecify.annotations.NullMarked;
