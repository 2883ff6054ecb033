/** What a node tells of its own process, for a debug bundle. */
@NullMarked
package dev.lockstep.server.runtime.diagnostics;

import org.jspecify.annotations.NullMarked;
