package dev.lockstep.server.listener.kafka.api;

import com.google.protobuf.Message;
import dev.lockstep.server.broker.Relay;
import dev.lockstep.server.security.Session;

/** A request as it arrived. */
record Call<Q>(
    Q request,
    short version,
    String clientId,
    Client client,
    Session session,
    RequestMemory charges,
    Relay.Factory relays) {
  /** For a native request that may belong at another node. */
  <R> Relay<R> relay(Message request) {
    return relays.of(session, request);
  }
}
