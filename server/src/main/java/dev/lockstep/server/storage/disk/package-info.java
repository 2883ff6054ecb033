/** The data directory, and writing to it so that a power cut leaves it whole. */
@NullMarked
package dev.lockstep.server.storage.disk;

import org.jspecify.annotations.NullMarked;
