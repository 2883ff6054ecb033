/** The node's own certificate, and what those of others say. */
@NullMarked
package dev.lockstep.server.runtime.tls;

import org.jspecify.annotations.NullMarked;
