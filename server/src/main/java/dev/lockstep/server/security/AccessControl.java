package dev.lockstep.server.security;

import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Traffic;
import dev.lockstep.server.runtime.concurrent.LimitedExecutor;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.runtime.config.CallerLimits;
import dev.lockstep.server.runtime.tls.NodeTls;
import dev.lockstep.server.security.audit.AuditLog;
import dev.lockstep.server.security.audit.Source;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.function.Consumer;

/**
 * A node's authentication, authorization, quotas and audit log, which all its listeners share. It
 * exists before the broker does, since the ports are bound before the node has a cluster.
 */
public final class AccessControl implements AutoCloseable {
  private static final int THREADS_PER_CALLER =
      Math.max(4, 2 * Runtime.getRuntime().availableProcessors());

  private static final long PROBE_BUDGET_BYTES = 4 << 20;

  private final Authenticator authenticator;
  private final Authorizer authorizer;
  private final CallerLimits limits;
  private final RateQuotas produceQuotas;
  private final RateQuotas fetchQuotas;
  private final AuditLog audit;
  private final Consumer<Reason> onRefusal;
  private final ExecutorService pool = Threads.pool("call", 2 * THREADS_PER_CALLER);

  /** One lasts for as long as a connection or a call refers to it. */
  private final LoadingCache<String, Quota> quotas;

  private final LoadingCache<String, Quota> probeQuotas;

  public AccessControl(
      Optional<NodeTls> tls,
      CallerLimits limits,
      long memoryBudgetBytes,
      Consumer<Reason> onRefusal,
      AuditLog audit) {
    this.audit = audit;
    this.limits = limits;
    this.onRefusal = onRefusal;
    authenticator = new Authenticator(tls);
    authorizer = new Authorizer(onRefusal, pool);
    produceQuotas =
        new RateQuotas(Traffic.TRAFFIC_PRODUCE, limits.produceBytesPerSecond(), authenticator);
    fetchQuotas =
        new RateQuotas(Traffic.TRAFFIC_FETCH, limits.fetchBytesPerSecond(), authenticator);
    authenticator.changed().listen(() -> pool.execute(authorizer::recheckAll));
    quotas = sharesOf(Quota.Memory.ofNode(memoryBudgetBytes));
    probeQuotas = sharesOf(Quota.Memory.ofNode(PROBE_BUDGET_BYTES));
  }

  private LoadingCache<String, Quota> sharesOf(Quota.Memory memory) {
    return CacheBuilder.newBuilder()
        .weakValues()
        .build(
            CacheLoader.from(
                name ->
                    new Quota(
                        name,
                        limits,
                        memory,
                        new LimitedExecutor(pool, THREADS_PER_CALLER),
                        produceQuotas.of(name),
                        fetchQuotas.of(name))));
  }

  public Authenticator authenticator() {
    return authenticator;
  }

  public AuditLog audit() {
    return audit;
  }

  public Authorizer authorizer() {
    return authorizer;
  }

  public RateQuotas produceQuotas() {
    return produceQuotas;
  }

  public RateQuotas fetchQuotas() {
    return fetchQuotas;
  }

  public CallerLimits limits() {
    return limits;
  }

  /** The threads of which each quota has a share. */
  public Executor pool() {
    return pool;
  }

  /** Anyone may probe, so probes take nothing of the memory for callers. */
  public Quota quotaOfProbes(ConnectionOrigin origin) {
    return probeQuotas.getUnchecked("probes from " + origin.address());
  }

  public Session sessionOf(Caller caller, Source source) {
    return new Session(caller, quotas.getUnchecked(caller.name()), source, audit);
  }

  /**
   * Counts and audits a call that a listener has refused before the broker saw it.
   *
   * @param caller its name, or empty if it has not authenticated
   */
  public void refused(String caller, Source source, ApiException refusal) {
    onRefusal.accept(refusal.reason());
    if (ProviderKeys.isForMissingKey(refusal)) {
      // Its caller is told to retry, but a forger who varies the key's id gets no other answer.
      audit.refused(caller, source, Authenticator.unauthenticated(refusal.detail().getMessage()));
    } else if (refusal.reason() != Reason.REASON_NODE_UNAVAILABLE) {
      audit.refused(caller, source, refusal);
    }
  }

  /** For a connection whose certificate is not trusted, or that does not speak TLS. */
  public void handshakeFailed(Source.Protocol protocol, String address, String cause) {
    String why = "Its TLS failed: " + UserText.quote(cause);
    refused(
        "",
        new Source(protocol, address, "Connection"),
        new ApiException(Reason.REASON_UNAUTHENTICATED, why));
  }

  @Override
  public void close() throws IOException {
    pool.shutdown();
    audit.close();
  }
}
