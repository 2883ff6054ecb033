/** What every gRPC call passes first: who it is from, whether it may, and whether there is room. */
@NullMarked
package dev.lockstep.server.listener.grpc.admission;

import org.jspecify.annotations.NullMarked;
