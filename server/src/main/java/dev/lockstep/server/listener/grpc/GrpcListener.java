package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;
import static io.grpc.health.v1.HealthCheckResponse.ServingStatus.NOT_SERVING;
import static io.grpc.health.v1.HealthCheckResponse.ServingStatus.SERVING;

import com.google.common.net.HostAndPort;
import dev.lockstep.api.v1.AccessGrpc;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.BackupGrpc;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.RestoreGrpc;
import dev.lockstep.api.v1.TransactionsGrpc;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.coordinator.CoordinatorService;
import dev.lockstep.server.listener.grpc.admission.AdmissionInterceptor;
import dev.lockstep.server.listener.grpc.admission.CallDeadline;
import dev.lockstep.server.membership.MembershipService;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.server.runtime.config.ListenAddresses;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.runtime.tls.NodeTls;
import dev.lockstep.wire.ApiException;
import io.grpc.BindableService;
import io.grpc.InsecureChannelCredentials;
import io.grpc.InsecureServerCredentials;
import io.grpc.Metadata;
import io.grpc.Server;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.ServerInterceptors;
import io.grpc.ServerServiceDefinition;
import io.grpc.ServiceDescriptor;
import io.grpc.StatusRuntimeException;
import io.grpc.health.v1.HealthCheckResponse.ServingStatus;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.services.HealthStatusManager;
import io.grpc.protobuf.services.ProtoReflectionService;
import io.grpc.protobuf.services.ProtoReflectionServiceV1;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The gRPC port. It is bound at once, and says that the node is starting until it has a cluster.
 */
public final class GrpcListener implements AutoCloseable {
  private static final List<ServiceDescriptor> SERVICES =
      List.of(
          LogGrpc.getServiceDescriptor(),
          AdminGrpc.getServiceDescriptor(),
          BackupGrpc.getServiceDescriptor(),
          RestoreGrpc.getServiceDescriptor(),
          GroupsGrpc.getServiceDescriptor(),
          TransactionsGrpc.getServiceDescriptor(),
          AccessGrpc.getServiceDescriptor());

  private final HealthStatusManager health = new HealthStatusManager();
  private final Map<String, ServerCallHandler<?, ?>> handlers = new ConcurrentHashMap<>();
  private final Optional<NodeTls> tls;
  private final AdmissionInterceptor guard;
  private final ServerInterceptor meter;
  private final Server server;
  private @Nullable Forwarder forwarder;
  private @Nullable LogService log;

  /** The meter sees each call that a client makes, and none that another node forwards. */
  @SuppressWarnings("deprecation") // Many tools still speak only the alpha version of reflection.
  public GrpcListener(
      HostAndPort address,
      Optional<NodeTls> tls,
      AdmissionInterceptor guard,
      ServerInterceptor meter)
      throws IOException {
    this.tls = tls;
    this.guard = guard;
    this.meter = meter;
    setHealth(NOT_SERVING);
    List<InetSocketAddress> sockets = ListenAddresses.of(address);
    NettyServerBuilder port =
        NettyServerBuilder.forAddress(
                sockets.get(0),
                tls.map(NodeTls::serverCredentials).orElseGet(InsecureServerCredentials::create))
            .permitKeepAliveTime(5, TimeUnit.SECONDS)
            .permitKeepAliveWithoutCalls(true)
            // Frees what the streams of a client that has vanished are holding.
            .keepAliveTime(2, TimeUnit.MINUTES)
            .keepAliveTimeout(2, TimeUnit.MINUTES);
    sockets.stream().skip(1).forEach(port::addListenAddress);
    Stream<BindableService> standard =
        Stream.of(
            health.getHealthService(),
            ProtoReflectionServiceV1.newInstance(),
            ProtoReflectionService.newInstance());
    Stream.concat(SERVICES.stream().map(this::deferred), standard.map(BindableService::bindService))
        .map(guard::protect)
        .forEach(port::addService);
    server = guard.watch(port).build().start();
  }

  /** Begins to take calls. */
  public synchronized void serve(
      Cluster cluster,
      ReplicaVerifier verifier,
      MembershipService membershipService,
      CoordinatorService coordinators,
      Tuning tuning) {
    var deadline = CallDeadline.forRequestTimeout(tuning.requestTimeout());
    guard.enforce(deadline);
    forwarder =
        new Forwarder(
            cluster.routing(),
            tls.map(NodeTls::channelCredentials).orElseGet(InsecureChannelCredentials::create),
            deadline);
    log = new LogService(cluster, coordinators, forwarder, tuning);
    var coordinated = new CoordinatedCalls(coordinators, forwarder);
    for (var service :
        List.of(
            log.bindService(),
            new AccessService(cluster, forwarder).bindService(),
            new GroupsService(coordinated, coordinators, cluster.metadataCache()).bindService(),
            new TransactionsService(
                    coordinated, coordinators.transactionReports(), cluster.metadataCache())
                .bindService(),
            new AdminService(cluster, forwarder, verifier, membershipService).bindService(),
            new BackupService(cluster, forwarder, coordinated, coordinators).bindService(),
            new RestoreService(cluster, forwarder, coordinated).bindService())) {
      for (var method : ServerInterceptors.intercept(service, Forwarder.MARKER).getMethods()) {
        handlers.put(
            method.getMethodDescriptor().getFullMethodName(), method.getServerCallHandler());
      }
    }
  }

  public boolean isClosed() {
    return server.isShutdown();
  }

  /** The catalog must have caught up. */
  public void markReady(MetadataCache metadataCache) {
    guard.obey(metadataCache);
    setHealth(SERVING);
  }

  private void setHealth(ServingStatus status) {
    health.setStatus(HealthStatusManager.SERVICE_NAME_ALL_SERVICES, status);
    SERVICES.forEach(service -> health.setStatus(service.getName(), status));
  }

  /** The service, with each call passed to its handler once there is one. */
  private ServerServiceDefinition deferred(ServiceDescriptor service) {
    ServerServiceDefinition.Builder definition = ServerServiceDefinition.builder(service);
    service.getMethods().forEach(method -> definition.addMethod(method, this::startCall));
    return definition.build();
  }

  private <Q, A> ServerCall.Listener<Q> startCall(ServerCall<Q, A> call, Metadata headers) {
    @SuppressWarnings("unchecked") // A method's name fixes its types.
    var handler =
        (ServerCallHandler<Q, A>) handlers.get(call.getMethodDescriptor().getFullMethodName());
    if (handler != null) {
      return headers.containsKey(AdmissionInterceptor.FORWARDED_FOR)
          ? handler.startCall(call, headers)
          : meter.interceptCall(call, headers, handler);
    }
    StatusRuntimeException refusal =
        new ApiException(
                REASON_NODE_UNAVAILABLE,
                "The node is starting, or is waiting for a cluster. Its log says for what.")
            .withOutcome(OUTCOME_NOT_WRITTEN)
            .toGrpc();
    call.close(refusal.getStatus(), Objects.requireNonNull(refusal.getTrailers()));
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
    if (log != null) {
      log.close();
    }
    if (forwarder != null) {
      forwarder.close();
    }
  }
}
