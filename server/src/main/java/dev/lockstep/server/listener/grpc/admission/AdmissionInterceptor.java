package dev.lockstep.server.listener.grpc.admission;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;

import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.listener.grpc.admission.AdmittedCall.Terms;
import dev.lockstep.server.runtime.concurrent.LimitedExecutor;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.runtime.config.CallerLimits;
import dev.lockstep.server.runtime.config.DescriptorBudget;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.security.Authenticator;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.ConnectionOrigin;
import dev.lockstep.server.security.Needs;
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
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Stands before every service of the gRPC port. */
public final class AdmissionInterceptor implements AutoCloseable {
  /** Marks a call that another node passes on, and names its caller. */
  public static final Metadata.Key<String> FORWARDED_FOR =
      Metadata.Key.of("lockstep-forwarded", Metadata.ASCII_STRING_MARSHALLER);

  public static final int MAX_CALLS_PER_CONNECTION = 1024;

  private static final Logger LOG = LoggerFactory.getLogger(AdmissionInterceptor.class);

  private static final Metadata.Key<String> AUTHORIZATION =
      Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);

  private static final int THREADS_PER_CALLER =
      Math.max(4, 2 * Runtime.getRuntime().availableProcessors());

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

  private final Authenticator authenticator;
  private final CallerLimits limits;
  private final Consumer<Reason> onRefusal;
  private final ExecutorService pool = Threads.pool("call", 2 * THREADS_PER_CALLER);
  private final Set<AdmittedCall<?, ?>> open = ConcurrentHashMap.newKeySet();
  private final PeriodicTask expiry =
      new PeriodicTask("call-expiry", Duration.ofSeconds(1), this::expireCalls);
  private volatile CallDeadline deadline =
      CallDeadline.forRequestTimeout(Tuning.defaults().requestTimeout());

  /** One lasts for as long as a connection or a call refers to it. */
  private final LoadingCache<String, Quota> quotas;

  public AdmissionInterceptor(
      Authenticator authenticator,
      CallerLimits limits,
      long memoryBudgetBytes,
      Consumer<Reason> onRefusal) {
    this.authenticator = authenticator;
    this.limits = limits;
    this.onRefusal = onRefusal;
    var memory = Quota.Memory.ofNode(memoryBudgetBytes);
    quotas =
        CacheBuilder.newBuilder()
            .weakValues()
            .build(
                CacheLoader.from(
                    name ->
                        new Quota(
                            name, limits, memory, new LimitedExecutor(pool, THREADS_PER_CALLER))));
    authenticator.changed().listen(() -> pool.execute(() -> open.forEach(AdmittedCall::review)));
    expiry.start();
  }

  /** Holds the calls that come without a deadline to this one. */
  public void enforce(CallDeadline deadline) {
    this.deadline = deadline;
  }

  private void expireCalls() {
    open.forEach(call -> call.expireIfPast(deadline));
  }

  public void obey(MetadataCache metadataCache) {
    authenticator.follow(metadataCache);
  }

  public NettyServerBuilder watch(NettyServerBuilder server) {
    int maxSockets = DescriptorBudget.ofProcess().grpc();
    // The rest is for handshakes, and for other nodes.
    int maxConnections = Math.min(limits.nodeConnections(), maxSockets - maxSockets / 4);
    if (maxConnections < limits.nodeConnections()) {
      LOG.info(
          "The limit on open files leaves room for {} connections, where max-connections is {}",
          maxConnections,
          limits.nodeConnections());
    }
    var sockets = new SocketLimit(maxSockets);
    return EventLoops.serve(server, sockets)
        .executor(pool)
        .callExecutor(this::threadsFor)
        .addTransportFilter(new ConnectionLimit(authenticator, maxConnections, sockets))
        .addStreamTracerFactory(CallReset.OFFER)
        .addStreamTracerFactory(InboundByteTracer.OFFER)
        .flowControlWindow(FlowControlWindow.BYTES)
        .handshakeTimeout(10, TimeUnit.SECONDS)
        .maxInboundMessageSize(RawRequest.MAX_BYTES)
        .maxConcurrentCallsPerConnection(MAX_CALLS_PER_CONNECTION);
  }

  /** The same service, which now gets only what the guard has let through. */
  public ServerServiceDefinition protect(ServerServiceDefinition service) {
    List<ServerMethodDefinition<?, ?>> methods =
        service.getMethods().stream().<ServerMethodDefinition<?, ?>>map(this::protect).toList();
    ServiceDescriptor plain = service.getServiceDescriptor();
    ServiceDescriptor.Builder descriptor =
        ServiceDescriptor.newBuilder(plain.getName())
            .setSchemaDescriptor(plain.getSchemaDescriptor());
    methods.forEach(method -> descriptor.addMethod(method.getMethodDescriptor()));
    ServerServiceDefinition.Builder guarded = ServerServiceDefinition.builder(descriptor.build());
    methods.forEach(guarded::addMethod);
    return guarded.build();
  }

  private <Q, A> ServerMethodDefinition<InputStream, A> protect(
      ServerMethodDefinition<Q, A> service) {
    MethodDescriptor<Q, A> method = service.getMethodDescriptor();
    return ServerMethodDefinition.create(
        method.toBuilder(UNPARSED, method.getResponseMarshaller()).build(),
        (call, headers) -> {
          try {
            return start(service, call, headers);
          } catch (ApiException refusal) {
            onRefusal.accept(refusal.reason());
            AdmittedCall.close(call, refusal.withOutcome(OUTCOME_NOT_WRITTEN));
            return new ServerCall.Listener<>() {};
          }
        });
  }

  private <Q, A> ServerCall.Listener<InputStream> start(
      ServerMethodDefinition<Q, A> service, ServerCall<InputStream, A> raw, Metadata headers) {
    MethodDescriptor<Q, A> method = service.getMethodDescriptor();
    Context context = Context.current();
    Terms<Q> terms;
    if (isProbe(raw)) {
      terms = new Terms<>(allowanceOfProbes(raw), MAX_PROBE_BYTES, request -> {});
    } else {
      Caller caller = callerOf(raw, headers);
      caller.requireStanding();
      context = context.withValue(Caller.OF_CALL, caller);
      terms =
          new Terms<>(
              quotas.getUnchecked(caller.name()),
              RawRequest.MAX_BYTES,
              request -> Needs.check(caller, method, request));
    }
    Quota quota = terms.quota();
    // The node that has forwarded a call has counted these two.
    if (isProbe(raw) || !headers.containsKey(FORWARDED_FOR)) {
      connectionOf(raw).useFor(quota);
      quota.countTowardsRate();
    }
    quota.openCall();

    var call =
        new AdmittedCall<>(raw, method, terms, refusal -> onRefusal.accept(refusal.reason()));
    Objects.requireNonNull(InboundByteTracer.OF_CALL.get()).tell(call::arrived);
    ServerCall.Listener<Q> listener =
        Contexts.interceptCall(
            context.withValue(Quota.OF_CALL, quota), call, headers, service.getServerCallHandler());
    open.add(call);
    return call.listenerFor(
        listener,
        () -> {
          open.remove(call);
          quota.closeCall();
        });
  }

  /** Null stands for the pool as a whole, where the call is refused in no time. */
  private <Q, A> @Nullable Executor threadsFor(ServerCall<Q, A> call, Metadata headers) {
    try {
      return (isProbe(call)
              ? allowanceOfProbes(call)
              : quotas.getUnchecked(callerOf(call, headers).name()))
          .threads();
    } catch (ApiException unknownCaller) {
      return null;
    }
  }

  private Caller callerOf(ServerCall<?, ?> call, Metadata headers) {
    ConnectionOrigin origin = connectionOf(call).origin;
    String forwardedFor = headers.get(FORWARDED_FOR);
    return forwardedFor != null
        ? authenticator.behind(origin, forwardedFor)
        : authenticator.identify(origin, Optional.ofNullable(headers.get(AUTHORIZATION)));
  }

  private Quota allowanceOfProbes(ServerCall<?, ?> call) {
    return quotas.getUnchecked("probes from " + connectionOf(call).origin.address());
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
    pool.shutdown();
  }
}
