/** The read-only view of the cluster for a browser. */
@NullMarked
package dev.lockstep.server.listener.http.console;

import org.jspecify.annotations.NullMarked;
