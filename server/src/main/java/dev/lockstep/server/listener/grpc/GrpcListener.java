package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;
import static io.grpc.health.v1.HealthCheckResponse.ServingStatus.NOT_SERVING;
import static io.grpc.health.v1.HealthCheckResponse.ServingStatus.SERVING;

import com.google.common.net.HostAndPort;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.Relay;
import dev.lockstep.server.listener.grpc.admission.AdmissionInterceptor;
import dev.lockstep.server.listener.grpc.admission.CallDeadline;
import dev.lockstep.server.runtime.config.ListenAddresses;
import dev.lockstep.server.runtime.tls.NodeTls;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.wire.ApiException;
import io.grpc.BindableService;
import io.grpc.ChannelCredentials;
import io.grpc.InsecureChannelCredentials;
import io.grpc.InsecureServerCredentials;
import io.grpc.Metadata;
import io.grpc.Server;
import io.grpc.ServerCall;
import io.grpc.ServerCredentials;
import io.grpc.ServerServiceDefinition;
import io.grpc.ServiceDescriptor;
import io.grpc.TlsChannelCredentials;
import io.grpc.TlsServerCredentials;
import io.grpc.health.v1.HealthCheckResponse.ServingStatus;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.services.HealthStatusManager;
import io.grpc.protobuf.services.ProtoReflectionService;
import io.grpc.protobuf.services.ProtoReflectionServiceV1;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The gRPC port. It is bound at once, and says that the node is starting until it has a cluster.
 */
public final class GrpcListener implements AutoCloseable {
  private final HealthStatusManager health = new HealthStatusManager();
  private final Optional<NodeTls> tls;
  private final AdmissionInterceptor admission;
  private final Server server;
  private @Nullable Forwarder forwarder;
  private volatile @Nullable GrpcServices services;

  @SuppressWarnings("deprecation") // Many tools still speak only the alpha version of reflection.
  public GrpcListener(
      HostAndPort address, Optional<NodeTls> tls, AccessControl access, int maxSockets)
      throws IOException {
    this.tls = tls;
    admission = new AdmissionInterceptor(access);
    setHealth(NOT_SERVING);
    List<InetSocketAddress> sockets = ListenAddresses.of(address);
    NettyServerBuilder port =
        NettyServerBuilder.forAddress(
                sockets.get(0),
                tls.map(GrpcListener::serverCredentials)
                    .orElseGet(InsecureServerCredentials::create))
            .permitKeepAliveTime(5, TimeUnit.SECONDS)
            .permitKeepAliveWithoutCalls(true)
            // Frees the memory of the streams of a client that has vanished.
            .keepAliveTime(2, TimeUnit.MINUTES)
            .keepAliveTimeout(2, TimeUnit.MINUTES);
    sockets.stream().skip(1).forEach(port::addListenAddress);
    Stream<BindableService> standard =
        Stream.of(
            health.getHealthService(),
            ProtoReflectionServiceV1.newInstance(),
            ProtoReflectionService.newInstance());
    Stream.concat(
            GrpcServices.DESCRIPTORS.stream().map(this::deferred),
            standard.map(BindableService::bindService))
        .map(admission::protect)
        .forEach(port::addService);
    try {
      server = admission.configure(port, maxSockets).build().start();
    } catch (IOException | RuntimeException e) {
      admission.close();
      throw e;
    }
  }

  private static ServerCredentials serverCredentials(NodeTls tls) {
    return TlsServerCredentials.newBuilder()
        .keyManager(tls.keys())
        .trustManager(tls.trust())
        .clientAuth(TlsServerCredentials.ClientAuth.OPTIONAL)
        .build();
  }

  private static ChannelCredentials channelCredentials(NodeTls tls) {
    return TlsChannelCredentials.newBuilder()
        .keyManager(tls.keys())
        .trustManager(tls.trust())
        .build();
  }

  /** Begins to take calls. */
  public synchronized void serve(Broker broker, Duration requestTimeout) {
    var deadline = CallDeadline.forRequestTimeout(requestTimeout);
    admission.enforce(deadline);
    forwarder =
        new Forwarder(
            broker.routes(),
            tls.map(GrpcListener::channelCredentials).orElseGet(InsecureChannelCredentials::create),
            deadline);
    services = new GrpcServices(broker, forwarder);
  }

  /** Call once it serves. */
  public synchronized Relay.Factory relays() {
    return new RequestRelays(Objects.requireNonNull(forwarder));
  }

  /** Lets health probes pass. */
  public void markReady() {
    setHealth(SERVING);
  }

  private void setHealth(ServingStatus status) {
    health.setStatus(HealthStatusManager.SERVICE_NAME_ALL_SERVICES, status);
    GrpcServices.DESCRIPTORS.forEach(service -> health.setStatus(service.getName(), status));
  }

  /** The service, with each call passed to its handler once there is one. */
  private ServerServiceDefinition deferred(ServiceDescriptor service) {
    ServerServiceDefinition.Builder definition = ServerServiceDefinition.builder(service);
    service.getMethods().forEach(method -> definition.addMethod(method, this::startCall));
    return definition.build();
  }

  private <Q, A> ServerCall.Listener<Q> startCall(ServerCall<Q, A> call, Metadata headers) {
    GrpcServices serving = services;
    if (serving != null) {
      return serving.handlerOf(call.getMethodDescriptor()).startCall(call, headers);
    }
    AdmissionInterceptor.refuse(
        call,
        new ApiException(
            REASON_NODE_UNAVAILABLE,
            "The node is starting, or is waiting for a cluster. Its log says for what."));
    return new ServerCall.Listener<>() {};
  }

  @Override
  public synchronized void close() {
    health.enterTerminalState();
    try {
      server.shutdownNow().awaitTermination(5, TimeUnit.SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    admission.close();
    if (forwarder != null) {
      forwarder.close();
    }
  }
}
