/** The gRPC services. */
@NullMarked
package dev.lockstep.server.api;

import org.jspecify.annotations.NullMarked;
