package dev.lockstep.lab.limits;

import com.google.common.collect.Maps;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.driver.lockstep.LockstepCluster;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.support.LabException;
import dev.lockstep.lab.support.Waiting;
import dev.lockstep.wire.GrpcErrors;
import io.grpc.Attributes;
import io.grpc.CallOptions;
import io.grpc.ConnectivityState;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.stub.ClientCalls;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;

/** Plain gRPC, with its default limit on an answer's size, to the first node that is up. */
final class GrpcCalls implements AutoCloseable {
  static final Duration TIMEOUT = Duration.ofMinutes(1);

  private final LockstepCluster cluster;
  private final Map<String, ManagedChannel> channels;

  GrpcCalls(LockstepCluster cluster) {
    this.cluster = cluster;
    channels = Maps.toMap(Cluster.NODES, node -> builderOf(cluster, node, 1).build());
  }

  /** Without TLS a caller is an address, so this comes from 127.0.0.N. Its user closes it. */
  ManagedChannel connect(String node, int caller) {
    return builderOf(cluster, node, caller).build();
  }

  /** The same, but an answer that is not read stays at the node, except for 64 KiB. */
  ManagedChannel connectWithFixedWindow(String node, int caller) {
    return builderOf(cluster, node, caller).flowControlWindow(64 << 10).build();
  }

  private static NettyChannelBuilder builderOf(LockstepCluster cluster, String node, int caller) {
    return NettyChannelBuilder.forTarget(
            cluster.addresses().get(Cluster.NODES.indexOf(node)),
            new NodePorts(cluster.node(node)).credentials())
        .proxyDetector(any -> null)
        .disableRetry()
        .localSocketPicker(
            new NettyChannelBuilder.LocalSocketPicker() {
              @Override
              public SocketAddress createSocketAddress(
                  SocketAddress remote, Attributes attributes) {
                return new InetSocketAddress("127.0.0." + caller, 0);
              }
            });
  }

  String liveNode() {
    return cluster.nodes().stream().filter(NodeProcess::isUp).findFirst().orElseThrow().name();
  }

  ManagedChannel channelTo(String node) {
    ManagedChannel channel = Objects.requireNonNull(channels.get(node), node);
    if (channel.getState(false) == ConnectivityState.TRANSIENT_FAILURE) {
      channel.resetConnectBackoff();
    }
    return channel;
  }

  <Q, A> A once(String node, MethodDescriptor<Q, A> method, Q request) {
    return once(channelTo(node), method, request);
  }

  static <Q, A> A once(ManagedChannel channel, MethodDescriptor<Q, A> method, Q request) {
    return ClientCalls.blockingUnaryCall(
        channel, method, CallOptions.DEFAULT.withDeadlineAfter(TIMEOUT), request);
  }

  <Q, A> A call(MethodDescriptor<Q, A> method, Q request) {
    return retried(() -> once(liveNode(), method, request));
  }

  /** Repeats it for as long as it fails in a way that invites a retry. */
  <A> A retried(Supplier<A> call) {
    try {
      return call.get();
    } catch (StatusRuntimeException first) {
      if (!isRetriable(first)) {
        throw first;
      }
    }
    var answer = new AtomicReference<A>();
    Callable<Boolean> attempt =
        () -> {
          answer.set(call.get());
          return true;
        };
    Optional<String> lastError =
        Waiting.poll(
            TIMEOUT,
            Duration.ofMillis(200),
            GrpcCalls::isRetriable,
            NodeProcess.whileAlive(cluster.nodes(), attempt));
    if (lastError.isPresent()) {
      throw new LabException(Waiting.timedOut("an answer", TIMEOUT) + lastError.get());
    }
    return Objects.requireNonNull(answer.get());
  }

  private static boolean isRetriable(Throwable failure) {
    return GrpcErrors.detailOf(failure)
        .map(ErrorDetail::getRetriable)
        .orElseGet(() -> Status.fromThrowable(failure).getCode() == Status.Code.UNAVAILABLE);
  }

  /** The refusal must state the limit. */
  <Q> void expectRefusal(MethodDescriptor<Q, ?> method, Q request, Reason reason, Object limit) {
    expectRefusal(() -> once(liveNode(), method, request), reason, limit);
  }

  void expectRefusal(Supplier<?> call, Reason reason, Object limit) {
    Checks.expectRefusal(() -> retried(() -> outcomeOf(call, limit.toString())), reason, limit);
  }

  /** In words. It is retried, unless it is refused with a message that states the limit. */
  <Q> String outcomeOf(MethodDescriptor<Q, ?> method, Q request, String limit) {
    return retried(() -> outcomeOf(() -> once(liveNode(), method, request), limit));
  }

  /** In words. It throws what is worth a retry, unless that is about the limit. */
  private static String outcomeOf(Supplier<?> call, String limit) {
    try {
      var unused = call.get();
      return "no refusal";
    } catch (StatusRuntimeException e) {
      if (isRetriable(e)
          && GrpcErrors.detailOf(e).filter(why -> why.getMessage().contains(limit)).isEmpty()) {
        throw e;
      }
      return reasonOf(e) + " " + e.getMessage();
    }
  }

  <Q> boolean succeedsUnless(Reason refusal, MethodDescriptor<Q, ?> method, Q request) {
    try {
      call(method, request);
      return true;
    } catch (StatusRuntimeException e) {
      if (reasonOf(e) != refusal) {
        throw e;
      }
      return false;
    }
  }

  private static Reason reasonOf(Throwable failure) {
    return GrpcErrors.detailOf(failure)
        .map(ErrorDetail::getReason)
        .orElse(Reason.REASON_UNSPECIFIED);
  }

  long registerProducer() {
    return call(LogGrpc.getRegisterProducerMethod(), RegisterProducerRequest.getDefaultInstance())
        .getProducerId();
  }

  @Override
  public void close() {
    channels.values().forEach(ManagedChannel::shutdownNow);
  }
}
