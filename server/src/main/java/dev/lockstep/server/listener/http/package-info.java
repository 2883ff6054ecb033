/** The HTTP port. */
@NullMarked
package dev.lockstep.server.listener.http;

import org.jspecify.annotations.NullMarked;
