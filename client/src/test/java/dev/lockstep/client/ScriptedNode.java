package dev.lockstep.client;

import static dev.lockstep.api.v1.Reason.REASON_NOT_LEADER;

import com.google.common.net.InetAddresses;
import dev.lockstep.api.v1.NodeAddress;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.GrpcErrors;
import io.grpc.Server;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/** One server of a {@link ScriptedCluster}. */
final class ScriptedNode {
  /** No port is used twice, or another test could answer in place of a node that was killed. */
  private static final Set<Integer> USED_PORTS = ConcurrentHashMap.newKeySet();

  final ScriptedCluster cluster;
  final String name;
  final List<ScriptedReader> readers = new ArrayList<>();
  final AtomicLong bytesFed = new AtomicLong();

  /** Whether it has lost touch with the metadata, and so cannot tell which topics exist. */
  volatile boolean unsure;

  /** If set, its replicas are damaged, and refuse reads with this reason. */
  volatile Reason repairing;

  /** It sends readers no part that reaches past this offset, as if it were slow. */
  volatile long feedsUpTo = Long.MAX_VALUE;

  /** If set, it announces a pause of this length with each message of a produce stream. */
  volatile long throttleMs;

  final AtomicLong unsureAnswers = new AtomicLong();
  private volatile boolean frozen;
  private volatile int port;
  private volatile int relayPort;
  private Server server;

  ScriptedNode(ScriptedCluster cluster, String name) {
    this.cluster = cluster;
    this.name = name;
  }

  void start() {
    listen();
    while (port == 0) {
      if (USED_PORTS.add(server.getPort())) {
        port = server.getPort();
      } else {
        kill();
        listen();
      }
    }
  }

  private void listen() {
    try {
      server =
          NettyServerBuilder.forAddress(
                  new InetSocketAddress(InetAddresses.forString("127.0.0.1"), port))
              .addService(new ScriptedLog(this))
              .addService(new ScriptedAdmin(this))
              .build()
              .start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  void kill() {
    try {
      server.shutdownNow().awaitTermination();
    } catch (InterruptedException e) {
      throw new AssertionError(e);
    }
  }

  /** From now on it keeps its connections and answers nothing. */
  void freeze() {
    frozen = true;
  }

  /** What a new connection meets when the process is stopped: the kernel accepts it, no more. */
  ServerSocket replaceWithMuteSocket() throws IOException {
    kill();
    return new ServerSocket(port, 50, InetAddresses.forString("127.0.0.1"));
  }

  /** Clients that connect from now on reach it through the link. */
  SlowLink moveBehindSlowLink(int bytesPerSecond) throws IOException {
    var link = new SlowLink(port, bytesPerSecond);
    relayPort = link.port();
    return link;
  }

  boolean isFrozen() {
    return frozen;
  }

  NodeAddress address() {
    return NodeAddress.newBuilder()
        .setNode(name)
        .setAddress("127.0.0.1:" + (relayPort == 0 ? port : relayPort))
        .build();
  }

  void checkLeads(ModelPartition partition) {
    if (!partition.leader.equals(name)) {
      var refusal = ApiException.describe(REASON_NOT_LEADER, name + " does not lead.");
      if (!partition.leader.isEmpty()) {
        refusal.setLeader(cluster.node(partition.leader).address());
      }
      throw new ApiException(refusal.build());
    }
  }

  <A> void answer(StreamObserver<A> caller, Supplier<A> answer) {
    synchronized (cluster) {
      if (frozen) {
        return;
      }
      try {
        caller.onNext(answer.get());
        caller.onCompleted();
      } catch (ApiException e) {
        caller.onError(GrpcErrors.toGrpc(e));
      }
    }
  }

  void feedReaders() {
    if (!frozen) {
      readers.removeIf(ScriptedReader::isCancelled);
      readers.forEach(ScriptedReader::feed);
    }
  }
}
