package dev.lockstep.lab.limits;

import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.support.Waiting;
import io.grpc.ManagedChannel;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.kafka.common.requests.AbstractResponse;

/** The node under a load, a partition that it leads, and all that the load holds open there. */
final class Target implements AutoCloseable {
  /** Without TLS a caller is an address. Other limits use those below 127.0.0.N. */
  private static final int FIRST_ADDRESS = 11;

  private static final Duration PATIENCE = Duration.ofSeconds(30);

  final LimitCluster cluster;
  final String node;
  final Position partition;

  private final Map<Integer, ManagedChannel> channels = new ConcurrentHashMap<>();
  private final Queue<Runnable> releases = new ConcurrentLinkedQueue<>();
  private final List<NodeProcess> paused = new ArrayList<>();
  private final Set<Long> acknowledged = ConcurrentHashMap.newKeySet();

  Target(LimitCluster cluster, String node, Position partition) {
    this.cluster = cluster;
    this.node = node;
    this.partition = partition;
  }

  static String nameOf(int caller) {
    return "127.0.0." + (FIRST_ADDRESS + caller);
  }

  /** Callers count from 0. */
  ManagedChannel channelOf(int caller) {
    return channels.computeIfAbsent(caller, this::newChannel);
  }

  ManagedChannel newChannel(int caller) {
    ManagedChannel channel = cluster.grpc.connectWithFixedWindow(node, FIRST_ADDRESS + caller);
    releases.add(channel::shutdownNow);
    return channel;
  }

  KafkaConnection newKafkaConnection(int caller) {
    KafkaConnection connection = cluster.kafka.connect(node, FIRST_ADDRESS + caller);
    releases.add(connection::close);
    return connection;
  }

  /** One small record, with no retry. Returns its offset. */
  long write(ManagedChannel channel) {
    ProduceRequest request = Topics.writeTo(partition).addRecords(Sizes.recordWith(1)).build();
    return noteAcknowledged(
        GrpcCalls.once(channel, LogGrpc.getProduceMethod(), request).getBaseOffset());
  }

  /** The same. Returns false if the node has closed the connection. */
  boolean write(KafkaConnection connection) {
    Optional<AbstractResponse> answer =
        connection.exchangeUnlessClosed(KafkaWrites.smallWriteTo(partition), KafkaWrites.VERSION);
    answer.map(KafkaWrites::offsetIn).ifPresent(this::noteAcknowledged);
    return answer.isPresent();
  }

  /** Why a write is refused, or nothing if it is not. */
  String refusalOfWrite(ManagedChannel channel) {
    try {
      write(channel);
      return "";
    } catch (StatusRuntimeException e) {
      return String.valueOf(e.getMessage());
    }
  }

  long noteAcknowledged(long offset) {
    Checks.expect(acknowledged.add(offset), "offset " + offset + " to be given once");
    return offset;
  }

  Set<Long> acknowledged() {
    return acknowledged;
  }

  /** Freezes other nodes, until only so many respond, this one included. */
  void leaveResponsive(int count) {
    cluster.nodes().stream()
        .filter(other -> other.isResponsive() && !other.name().equals(node))
        .skip(count - 1)
        .forEach(paused::add);
    paused.forEach(NodeProcess::pause);
  }

  void resumeNodes() {
    paused.forEach(NodeProcess::resume);
    paused.clear();
  }

  void await(String what, Callable<Boolean> condition) {
    Waiting.until(what, PATIENCE, NodeProcess.whileAlive(cluster.nodes(), condition));
  }

  /** Ends the load. A new one may follow. */
  void release() {
    channels.clear();
    for (Runnable next = releases.poll(); next != null; next = releases.poll()) {
      next.run();
    }
    resumeNodes();
  }

  @Override
  public void close() {
    release();
  }
}
