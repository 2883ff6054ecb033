/**
 * What each gRPC call passes first: authentication, its caller's limits, and the charge for its
 * bytes.
 */
@NullMarked
package dev.lockstep.server.listener.grpc.admission;

import org.jspecify.annotations.NullMarked;
