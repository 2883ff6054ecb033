package dev.lockstep.server.listener.grpc.admission;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;

import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.runtime.config.CallerLimits;
import dev.lockstep.server.runtime.config.DescriptorBudget;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.server.security.Authorizer;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.ConnectionOrigin;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Quota;
import dev.lockstep.server.security.Session;
import dev.lockstep.server.security.audit.Source;
import dev.lockstep.wire.ApiException;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.ServerMethodDefinition;
import io.grpc.ServerServiceDefinition;
import io.grpc.ServiceDescriptor;
import io.grpc.health.v1.HealthGrpc;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Authenticates each call of the gRPC port, and counts it against its caller's limits. */
public final class AdmissionInterceptor implements AutoCloseable {
  /** Marks a call that another node passes on, and names its caller. */
  public static final Metadata.Key<String> FORWARDED_FOR =
      Metadata.Key.of("lockstep-forwarded", Metadata.ASCII_STRING_MARSHALLER);

  public static final int MAX_CALLS_PER_CONNECTION = 1024;

  private static final Logger LOG = LoggerFactory.getLogger(AdmissionInterceptor.class);

  private static final Metadata.Key<String> AUTHORIZATION =
      Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);

  private static final int MAX_ON_PROBATION = 256;

  /** Anyone may send a health probe, which holds only the name of a service. */
  private static final int MAX_PROBE_BYTES = 1024;

  private static final MethodDescriptor.Marshaller<InputStream> UNPARSED =
      new MethodDescriptor.Marshaller<>() {
        @Override
        public InputStream stream(InputStream message) {
          return message;
        }

        @Override
        public InputStream parse(InputStream stream) {
          return stream;
        }
      };

  private final AccessControl access;
  private final Map<String, ServerMethodDefinition<?, ?>> services = new ConcurrentHashMap<>();
  private final Set<AdmittedCall<?, ?>> open = ConcurrentHashMap.newKeySet();
  private final PeriodicTask expiry =
      new PeriodicTask("call-expiry", Duration.ofSeconds(1), () -> expireCalls(System.nanoTime()));
  private volatile CallDeadline deadline =
      CallDeadline.forRequestTimeout(Tuning.defaults().requestTimeout());

  public AdmissionInterceptor(AccessControl access) {
    this.access = access;
    expiry.start();
  }

  /** Sets the deadline of the calls that come without one. */
  public void enforce(CallDeadline deadline) {
    this.deadline = deadline;
  }

  void expireCalls(long nowNanos) {
    for (AdmittedCall<?, ?> call : open) {
      call.expireIfPast(deadline, nowNanos);
      call.chargeIfStalled();
    }
  }

  public NettyServerBuilder configure(NettyServerBuilder server, int maxSockets) {
    CallerLimits limits = access.limits();

    int maxConnections =
        Math.min(limits.nodeConnections(), DescriptorBudget.grpcConnectionsIn(maxSockets));
    if (maxConnections < limits.nodeConnections()) {
      LOG.info(
          "The limit on open files leaves room for {} gRPC connections, where max-connections is {}",
          maxConnections,
          limits.nodeConnections());
    }
    var sockets = new SocketLimit(maxSockets);
    var probation = new Probation(Math.min(MAX_ON_PROBATION, maxSockets / 8));
    return EventLoops.serve(server, sockets, new HandshakeAudit(access))
        .executor(access.pool())
        .callExecutor(this::admit)
        .addTransportFilter(
            new ConnectionLimit(access.authenticator(), maxConnections, sockets, probation))
        .addStreamTracerFactory(CallTracer.FACTORY)
        .flowControlWindow(FlowControlWindow.BYTES)
        .handshakeTimeout(10, TimeUnit.SECONDS)
        .maxInboundMessageSize(RawRequest.MAX_BYTES)
        .maxConcurrentCallsPerConnection(MAX_CALLS_PER_CONNECTION);
  }

  /** The same service, which now gets only admitted calls. */
  public ServerServiceDefinition protect(ServerServiceDefinition service) {
    List<ServerMethodDefinition<?, ?>> methods =
        service.getMethods().stream().<ServerMethodDefinition<?, ?>>map(this::protect).toList();
    ServiceDescriptor plain = service.getServiceDescriptor();
    ServiceDescriptor.Builder descriptor =
        ServiceDescriptor.newBuilder(plain.getName())
            .setSchemaDescriptor(plain.getSchemaDescriptor());
    methods.forEach(method -> descriptor.addMethod(method.getMethodDescriptor()));
    ServerServiceDefinition.Builder admitting = ServerServiceDefinition.builder(descriptor.build());
    methods.forEach(admitting::addMethod);
    return admitting.build();
  }

  private <Q, A> ServerMethodDefinition<InputStream, A> protect(
      ServerMethodDefinition<Q, A> service) {
    MethodDescriptor<Q, A> method = service.getMethodDescriptor();
    services.put(method.getFullMethodName(), service);
    return ServerMethodDefinition.create(
        method.toBuilder(UNPARSED, method.getResponseMarshaller()).build(),
        (call, headers) -> CallTracer.current().start());
  }

  /** Ends a call that no service has seen. */
  public static void refuse(ServerCall<?, ?> call, ApiException refusal) {
    AdmittedCall.close(call, refusal.withOutcome(OUTCOME_NOT_WRITTEN));
  }

  /**
   * Runs on the shared pool, so that a call is counted while it waits for its caller's threads.
   * Returns those, or null for the pool as a whole, where a refusal takes no time.
   */
  @SuppressWarnings("unchecked") // Every method is protected, and its name fixes its types.
  private <Q, A> @Nullable Executor admit(ServerCall<Q, A> call, Metadata headers) {
    var service =
        Objects.requireNonNull(services.get(call.getMethodDescriptor().getFullMethodName()));
    Source source = sourceOf(call, headers);
    Optional<Session> session = Optional.empty();
    try {
      connectionOf(call).admitCall(headers.containsKey(FORWARDED_FOR));
      session = isProbe(call) ? Optional.empty() : Optional.of(sessionOf(call, headers, source));
      return admit(
          (ServerMethodDefinition<?, A>) service,
          (ServerCall<InputStream, A>) call,
          headers,
          session,
          source);
    } catch (ApiException refusal) {
      access.refused(nameOf(session), source, refusal);
      CallTracer.current()
          .onStart(
              () -> {
                refuse(call, refusal);
                return new ServerCall.Listener<>() {};
              });
      return null;
    }
  }

  private <Q, A> Executor admit(
      ServerMethodDefinition<Q, A> service,
      ServerCall<InputStream, A> raw,
      Metadata headers,
      Optional<Session> session,
      Source source) {
    session.ifPresent(known -> known.caller().requireAnyRule());
    Quota quota =
        session.map(Session::quota).orElseGet(() -> access.quotaOfProbes(connectionOf(raw).origin));
    // The node that has forwarded a call has counted these two.
    if (session.filter(Session::forwarded).isEmpty()) {
      connectionOf(raw).useFor(quota);
      quota.countTowardsRate();
    }
    quota.openCall();
    int maxRequestBytes = session.isPresent() ? RawRequest.MAX_BYTES : MAX_PROBE_BYTES;
    var call =
        new AdmittedCall<>(
            raw,
            service.getMethodDescriptor(),
            quota,
            maxRequestBytes,
            refusal -> access.refused(nameOf(session), source, refusal));
    CallTracer.current().onStart(() -> start(service, call, headers, session, quota));
    call.beginReading();
    open.add(call);
    return call.runOn(quota.threads());
  }

  private <Q, A> ServerCall.Listener<InputStream> start(
      ServerMethodDefinition<Q, A> service,
      AdmittedCall<Q, A> call,
      Metadata headers,
      Optional<Session> session,
      Quota quota) {
    Context context =
        session
            .map(known -> Context.current().withValue(CallContext.KEY, call.contextFor(known)))
            .orElseGet(Context::current);
    ServerCall.Listener<Q> listener =
        Contexts.interceptCall(context, call, headers, service.getServerCallHandler());
    // Reflection's streams are the only ones that need a right and do not reach the broker.
    Optional<Authorizer.Watch> watch =
        session
            .filter(
                known ->
                    call.getMethodDescriptor().getFullMethodName().startsWith("grpc.reflection."))
            .map(known -> access.authorizer().watch(known, Permission.ANY_RULE, call::abort));
    return call.listenerFor(
        listener,
        () -> {
          watch.ifPresent(Authorizer.Watch::close);
          open.remove(call);
          quota.closeCall();
        });
  }

  private static Source sourceOf(ServerCall<?, ?> call, Metadata headers) {
    return new Source(
        headers.containsKey(FORWARDED_FOR) ? Source.Protocol.FORWARDED : Source.Protocol.GRPC,
        connectionOf(call).origin.address(),
        Objects.requireNonNull(call.getMethodDescriptor().getBareMethodName()));
  }

  private static String nameOf(Optional<Session> session) {
    return session.map(known -> known.caller().name()).orElse("");
  }

  private Session sessionOf(ServerCall<?, ?> call, Metadata headers, Source source) {
    ConnectionOrigin origin = connectionOf(call).origin;
    String forwardedFor = headers.get(FORWARDED_FOR);
    Caller caller =
        forwardedFor != null
            ? access.authenticator().identifyForwarded(origin, forwardedFor)
            : access
                .authenticator()
                .identify(origin, Optional.ofNullable(headers.get(AUTHORIZATION)));
    return access.sessionOf(caller, source);
  }

  private static boolean isProbe(ServerCall<?, ?> call) {
    return HealthGrpc.SERVICE_NAME.equals(call.getMethodDescriptor().getServiceName());
  }

  private static ConnectionLimit.Connection connectionOf(ServerCall<?, ?> call) {
    return Objects.requireNonNull(call.getAttributes().get(ConnectionLimit.OF_CALL));
  }

  @Override
  public void close() {
    expiry.close();
  }
}
