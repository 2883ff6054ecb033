package dev.lockstep.server.transport;

import com.google.common.collect.Lists;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;

/** Calls between nodes. A call that a node addresses to itself goes straight to its handler. */
public final class PeerRpc {
  /** Runs on a connection's reading thread or on the caller's, so it must not block. */
  public interface Service {
    CompletableFuture<Frame.Builder> answer(Frame call) throws IOException;
  }

  private final PeerTransport transport;
  private final Map<Frame.BodyCase, Service> services = new ConcurrentHashMap<>();

  PeerRpc(PeerTransport transport) {
    this.transport = transport;
  }

  public void serve(Frame.BodyCase kind, Service service) {
    services.put(kind, service);
  }

  /**
   * Fails with a {@link TimeoutException}, with an {@link IOException} if another node is down or
   * rejects the call, or with whatever this node's own service throws.
   */
  public CompletableFuture<Frame> call(String member, Frame.Builder call, Duration timeout) {
    return Scheduler.orTimeout(Futures.attempt(() -> send(member, call)), timeout);
  }

  private CompletableFuture<Frame> send(String member, Frame.Builder call) throws IOException {
    return member.equals(transport.selfId())
        ? answer(call.build()).thenApply(Frame.Builder::build)
        : transport.peer(member).orElseThrow(() -> Peer.down(member)).call(call);
  }

  public <T> Answers<String, T> askAll(
      Iterable<String> members, Frame.Builder call, Duration timeout, Function<Frame, T> body) {
    return Answers.of(members, member -> call(member, call, timeout).thenApply(body));
  }

  /** Asks every node that is up, this one included. */
  public <T> Answers<String, T> askAll(
      Frame.Builder call, Duration timeout, Function<Frame, T> body) {
    return askAll(Lists.transform(transport.upMembers(), MemberIds::of), call, timeout, body);
  }

  CompletableFuture<Frame.Builder> answer(Frame call) throws IOException {
    Service service = services.get(call.getBodyCase());
    if (service == null) {
      throw new IOException("The peer transport serves no " + call.getBodyCase());
    }
    return service.answer(call);
  }
}
