/** The gRPC services. */
@NullMarked
package dev.lockstep.server.listener.grpc;

import org.jspecify.annotations.NullMarked;
