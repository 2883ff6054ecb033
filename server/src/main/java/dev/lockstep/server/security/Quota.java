package dev.lockstep.server.security;

import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;

import dev.lockstep.server.runtime.concurrent.ByteBudget;
import dev.lockstep.server.runtime.concurrent.TokenBucket;
import dev.lockstep.server.runtime.config.CallerLimits;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.time.Duration;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;

/** One caller's share of a node, so that a greedy one leaves room for the others. */
public final class Quota {
  /**
   * The memory that the node may use for its callers.
   *
   * @param requests those that are arriving, or whose call has not ended
   * @param paused what may have been sent on streams that the node is not reading
   * @param produced batches that are accepted and not yet answered
   * @param unsent messages that consumers have not read
   * @param fetched the same for unary calls
   * @param coordinated calls that wait for a coordinator, even if their caller has gone
   * @param restored the same for batches to restore
   */
  public record Memory(
      ByteBudget requests,
      ByteBudget paused,
      ByteBudget produced,
      ByteBudget unsent,
      ByteBudget fetched,
      ByteBudget coordinated,
      ByteBudget restored) {
    static Memory ofNode(long budgetBytes) {
      return new Memory(
          new ByteBudget(budgetBytes),
          new ByteBudget(budgetBytes),
          new ByteBudget(budgetBytes / 2),
          new ByteBudget(budgetBytes),
          new ByteBudget(budgetBytes / 2),
          new ByteBudget(budgetBytes / 8),
          new ByteBudget(budgetBytes / 8));
    }

    private Memory half() {
      return new Memory(
          requests.share(2),
          paused.share(2),
          produced.share(2),
          unsent.share(2),
          fetched.share(2),
          coordinated.share(2),
          restored.share(2));
    }
  }

  private final String caller;
  private final CallerLimits limits;
  private final Memory memory;
  private final ByteBudget bulkWrites;
  private final Executor threads;
  private final TokenBucket rate;
  private final ByteRate produceRate;
  private final ByteRate fetchRate;
  private final Semaphore connections;
  private final Semaphore calls;

  Quota(
      String caller,
      CallerLimits limits,
      Memory ofNode,
      Executor threads,
      ByteRate produceRate,
      ByteRate fetchRate) {
    this.produceRate = produceRate;
    this.fetchRate = fetchRate;
    this.caller = caller;
    this.limits = limits;
    this.threads = threads;
    memory = ofNode.half();
    bulkWrites = new ByteBudget(ofNode.produced().limitBytes() / 16);
    rate = new TokenBucket(limits.callsPerSecond(), Duration.ofSeconds(1));
    connections = new Semaphore(limits.connections());
    calls = new Semaphore(limits.calls());
  }

  public Memory memory() {
    return memory;
  }

  /**
   * The part of {@link Memory#produced} that a caller with a backlog is kept to. More would add no
   * throughput, and every collection on every replica would copy it.
   */
  public ByteBudget bulkWrites() {
    return bulkWrites;
  }

  public Executor threads() {
    return threads;
  }

  public ByteRate produceRate() {
    return produceRate;
  }

  public ByteRate fetchRate() {
    return fetchRate;
  }

  public void openConnection() {
    if (!connections.tryAcquire()) {
      throw exceeded(limits.connections() + " connections to this node", "caller-connections");
    }
  }

  public void closeConnection() {
    connections.release();
  }

  public void countTowardsRate() {
    if (!rate.tryTake()) {
      throw exceeded(limits.callsPerSecond() + " calls a second", "caller-rate");
    }
  }

  public void openCall() {
    if (!calls.tryAcquire()) {
      throw exceeded(limits.calls() + " open calls", "caller-calls");
    }
  }

  public void closeCall() {
    calls.release();
  }

  private ApiException exceeded(String limit, String setting) {
    return new ApiException(
        REASON_OVERLOADED,
        "Caller %s is at its limit of %s. Retry, or raise the node's %s."
            .formatted(UserText.quote(caller), limit, setting));
  }
}
