/** The leaders' background tasks: settings, retention, digest comparison and compaction. */
@NullMarked
package dev.lockstep.server.replica.maintenance;

import org.jspecify.annotations.NullMarked;
