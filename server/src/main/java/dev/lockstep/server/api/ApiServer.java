package dev.lockstep.server.api;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;
import static io.grpc.health.v1.HealthCheckResponse.ServingStatus.NOT_SERVING;
import static io.grpc.health.v1.HealthCheckResponse.ServingStatus.SERVING;

import com.google.common.net.HostAndPort;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.ProduceStreamRequest;
import dev.lockstep.api.v1.RestoreGrpc;
import dev.lockstep.api.v1.TransactionsGrpc;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.config.Tuning;
import dev.lockstep.server.coordination.Coordinators;
import dev.lockstep.server.flow.Threads;
import dev.lockstep.server.inspect.Witnesses;
import dev.lockstep.server.membership.Supervision;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Limits;
import io.grpc.InsecureServerCredentials;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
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
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The gRPC port. It is bound at once, and says that the node is starting until it has a cluster.
 */
public final class ApiServer implements AutoCloseable {
  /** Above the API's limit, so that a request somewhat too large gets an error that explains. */
  private static final int MAX_INBOUND_BYTES = 2 * Limits.MAX_GRPC_MESSAGE_BYTES;

  private static final int MAX_CALLS_PER_CONNECTION = 1024;

  private final ExecutorService pool =
      Threads.pool("call", Math.max(4, 2 * Runtime.getRuntime().availableProcessors()));
  private final HealthStatusManager health = new HealthStatusManager();
  private final Map<String, ServerCallHandler<?, ?>> handlers = new ConcurrentHashMap<>();
  private final ServerInterceptor meter;
  private final Server server;
  private @Nullable Forwarder forwarder;
  private @Nullable LogService log;

  /** The meter sees each call that a client makes, and none that another node forwards. */
  @SuppressWarnings("deprecation") // Many tools still speak only the alpha version of reflection.
  public ApiServer(HostAndPort address, ServerInterceptor meter) throws IOException {
    this.meter = meter;
    setHealth(NOT_SERVING);
    server =
        NettyServerBuilder.forAddress(
                new InetSocketAddress(address.getHost(), address.getPort()),
                InsecureServerCredentials.create())
            .executor(pool)
            .addStreamTracerFactory(CallReset.OFFER)
            .maxInboundMessageSize(MAX_INBOUND_BYTES)
            .flowControlWindow(Limits.MAX_GRPC_MESSAGE_BYTES)
            .maxConcurrentCallsPerConnection(MAX_CALLS_PER_CONNECTION)
            .permitKeepAliveTime(5, TimeUnit.SECONDS)
            .permitKeepAliveWithoutCalls(true)
            // Frees what the streams of a client that has vanished are holding.
            .keepAliveTime(2, TimeUnit.MINUTES)
            .keepAliveTimeout(2, TimeUnit.MINUTES)
            .addService(deferred(LogGrpc.getServiceDescriptor()))
            .addService(deferred(AdminGrpc.getServiceDescriptor()))
            .addService(deferred(RestoreGrpc.getServiceDescriptor()))
            .addService(deferred(GroupsGrpc.getServiceDescriptor()))
            .addService(deferred(TransactionsGrpc.getServiceDescriptor()))
            .addService(health.getHealthService())
            .addService(ProtoReflectionServiceV1.newInstance())
            .addService(ProtoReflectionService.newInstance())
            .build()
            .start();
  }

  /** Begins to take calls. */
  public synchronized void serve(
      Cluster cluster,
      Witnesses witnesses,
      Supervision supervision,
      Coordinators coordinators,
      Tuning tuning) {
    forwarder = new Forwarder(cluster.routing());
    log = new LogService(cluster, coordinators.enlistments(), forwarder, tuning, pool);
    var coordinated = new CoordinatedCalls(coordinators, forwarder, tuning);
    for (var service :
        List.of(
            log.bindService(),
            new GroupsService(coordinated, coordinators, cluster.catalog()).bindService(),
            new TransactionsService(coordinated, cluster.catalog()).bindService(),
            new AdminService(cluster, forwarder, witnesses, supervision).bindService(),
            new RestoreService(cluster, forwarder, tuning).bindService())) {
      for (var method : ServerInterceptors.intercept(service, Forwarder.MARKER).getMethods()) {
        handlers.put(
            method.getMethodDescriptor().getFullMethodName(), method.getServerCallHandler());
      }
    }
  }

  public boolean isClosed() {
    return server.isShutdown();
  }

  public void markReady() {
    setHealth(SERVING);
  }

  private void setHealth(ServingStatus status) {
    for (String service :
        List.of(
            HealthStatusManager.SERVICE_NAME_ALL_SERVICES,
            LogGrpc.SERVICE_NAME,
            RestoreGrpc.SERVICE_NAME,
            GroupsGrpc.SERVICE_NAME,
            TransactionsGrpc.SERVICE_NAME,
            AdminGrpc.SERVICE_NAME)) {
      health.setStatus(service, status);
    }
  }

  /** The service, with each call passed to its handler once there is one. */
  private ServerServiceDefinition deferred(ServiceDescriptor service) {
    List<MethodDescriptor<?, ?>> methods = new ArrayList<>(service.getMethods());
    var produce = LogGrpc.getProduceStreamMethod();
    var aliasing =
        new AliasingMarshaller<>(produce.getRequestMarshaller(), ProduceStreamRequest.parser());
    methods.replaceAll(
        method ->
            method == produce
                ? produce.toBuilder().setRequestMarshaller(aliasing).build()
                : method);
    ServiceDescriptor.Builder descriptor =
        ServiceDescriptor.newBuilder(service.getName())
            .setSchemaDescriptor(service.getSchemaDescriptor());
    methods.forEach(descriptor::addMethod);
    ServerServiceDefinition.Builder definition =
        ServerServiceDefinition.builder(descriptor.build());
    methods.forEach(method -> definition.addMethod(method, this::startCall));
    return definition.build();
  }

  private <Q, A> ServerCall.Listener<Q> startCall(ServerCall<Q, A> call, Metadata headers) {
    @SuppressWarnings("unchecked") // A method's name fixes its types.
    var handler =
        (ServerCallHandler<Q, A>) handlers.get(call.getMethodDescriptor().getFullMethodName());
    if (handler != null) {
      return headers.containsKey(Forwarder.FORWARDED_HEADER)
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
    pool.shutdown();
  }
}
