package dev.lockstep.lab.limits;

import dev.lockstep.server.runtime.config.CallerLimits;
import dev.lockstep.server.runtime.config.DescriptorBudget;
import io.grpc.ManagedChannel;
import java.util.function.IntPredicate;

/** The connections of a node and of a caller. Each one writes a record. */
final class ConnectionLoads {
  private static final CallerLimits DEFAULTS = CallerLimits.DEFAULT;

  /** Other nodes and the lab have a few, and Kafka's event loops take descriptors too. */
  private static final int IN_OTHER_USE = 128;

  private static final String OVER_QUOTA = DEFAULTS.connections() + " connections";

  private ConnectionLoads() {}

  /** The nodes inherit the lab's limit on open files, and divide it between their protocols. */
  private static int socketsOfProtocol(Target target) {
    return DescriptorBudget.ofProcess().ofEachProtocol(NodePorts.of(target).servesKafka());
  }

  /** One address gets half. A second fills the node, and then a third gets none. */
  static void ofGrpc(Target target) {
    int sockets = socketsOfProtocol(target);
    int limit = Math.min(DEFAULTS.nodeConnections(), DescriptorBudget.grpcConnectionsIn(sockets));
    int half = limit / 2;
    fill(target, half, half, number -> connectsGrpc(target, 0));
    fill(target, half - IN_OTHER_USE, limit - half, number -> connectsGrpc(target, 1));
    fill(target, 0, 1, number -> connectsGrpc(target, 2));
  }

  /** Beyond its caller's quota a connection stays open, though its calls are refused. */
  private static boolean connectsGrpc(Target target, int caller) {
    ManagedChannel channel = target.newChannel(caller);
    String refusal = target.refusalOfWrite(channel);
    boolean isOpen = refusal.isEmpty() || refusal.contains(OVER_QUOTA);
    if (!isOpen) {
      channel.shutdownNow();
    }
    return isOpen;
  }

  static void ofKafka(Target target) {
    target.cluster.kafka.disconnect(target.node);
    int limit = Math.min(DEFAULTS.kafkaConnections(), socketsOfProtocol(target));
    int callers = 3 + limit / DEFAULTS.connections();
    fill(
        target,
        limit - IN_OTHER_USE,
        limit,
        number -> target.write(target.newKafkaConnection(number % callers)));
  }

  /** Both protocols count towards one quota. */
  static void ofCaller(Target target) {
    int limit = DEFAULTS.connections();
    fill(
        target,
        limit,
        limit,
        number ->
            number % 2 == 0
                ? target.write(target.newKafkaConnection(0))
                : target.refusalOfWrite(target.newChannel(0)).isEmpty());
    Checks.expectRefusal(() -> target.refusalOfWrite(target.newChannel(0)), OVER_QUOTA);
    target.write(target.channelOf(1));
  }

  /** Connects until one is refused, which must be after the least and no later than the most. */
  private static void fill(Target target, int least, int most, IntPredicate connects) {
    // The node may still be closing those of the load before.
    Parallel.forEach(
        least,
        number -> {
          if (!connects.test(number)) {
            target.await("room for connection " + number, () -> connects.test(number));
          }
        });
    for (int open = least; connects.test(open); open++) {
      Checks.expect(open < most, "a refusal after " + most + " connections");
    }
  }
}
