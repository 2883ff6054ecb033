/** The gRPC port: it decodes each call for the broker, encodes the answer, and forwards calls. */
@NullMarked
package dev.lockstep.server.listener.grpc;

import org.jspecify.annotations.NullMarked;
