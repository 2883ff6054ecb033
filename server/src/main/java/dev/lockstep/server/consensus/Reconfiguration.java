package dev.lockstep.server.consensus;

import com.google.common.base.Preconditions;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.internal.state.Progress;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.statemachine.ratis.RaftConfigurations;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.protocol.ClientId;
import org.apache.ratis.protocol.SetConfigurationRequest;
import org.jspecify.annotations.Nullable;

/** A leader's changes to the voters of its group, one at a time, by Ratis's joint consensus. */
public final class Reconfiguration {
  /** A newcomer has the state already, so it needs only the last few entries. */
  private static final Duration PATIENCE = Duration.ofSeconds(20);

  private record Change(
      long term, List<String> added, long beganNanos, CompletableFuture<?> done) {}

  private final Replica replica;
  private final ReplicaContext host;
  private final RatisInternals ratis;
  private volatile @Nullable Change last;

  /** A first entry that is in the log, and that Ratis has yet to be told of. Under Ratis's lock. */
  private @Nullable LogEntryProto amended;

  Reconfiguration(Replica replica, ReplicaContext host, RatisInternals ratis) {
    this.replica = replica;
    this.host = host;
    this.ratis = ratis;
  }

  /** Empty unless it leads in that term, and the voters are committed with no change under way. */
  public Optional<List<String>> settled(long term) {
    if (underWay(term).isPresent() || !replica.leadership().isReady()) {
      return Optional.empty();
    }
    Progress applied = replica.state().progress();
    boolean settled =
        applied.getMembership().getOldVotersCount() == 0
            && applied.getMembershipIndex() == ratis.division().getRaftConf().getLogEntryIndex()
            && replica.leadership().term() == term;
    return settled ? Optional.of(applied.getMembership().getVotersList()) : Optional.empty();
  }

  /**
   * For one thread. The new voters must include this one: Ratis would close a leader that is not.
   */
  public CompletableFuture<?> change(long term, List<String> from, List<String> to) {
    Preconditions.checkArgument(to.contains(host.self()));
    var arguments =
        SetConfigurationRequest.Arguments.newBuilder()
            .setMode(SetConfigurationRequest.Mode.COMPARE_AND_SET)
            .setServersInCurrentConf(from.stream().map(RaftConfigurations::peer).toList())
            .setServersInNewConf(to.stream().map(RaftConfigurations::peer).toList())
            .build();
    var request =
        new SetConfigurationRequest(
            ClientId.emptyClientId(),
            ratis.division().getId(),
            RatisMessages.groupId(replica.group()),
            /* callId= */ 0,
            arguments);
    CompletableFuture<?> done = Futures.attempt(() -> ratis.reconfigure(term, request));
    last =
        new Change(
            term, to.stream().filter(id -> !from.contains(id)).toList(), System.nanoTime(), done);
    return done;
  }

  /**
   * The entry to store in the place of a new leader's first. Ratis would name the new voters alone,
   * and so leave a joint configuration that may never have committed: the old voters could then
   * commit another history.
   */
  LogEntryProto keepJoint(LogEntryProto first) {
    Membership latest = replica.membership();
    if (latest.getOldVotersCount() == 0) {
      return first;
    }
    LogEntryProto joint = RatisMessages.configuration(first.getTerm(), first.getIndex(), latest);
    amended = joint;
    return joint;
  }

  /**
   * Has Ratis go by the entry that {@link #keepJoint} stored. Ratis still holds the lock under
   * which it became leader, so it has neither sent nor committed anything by its own version.
   */
  void termBegins() {
    if (amended != null) {
      ratis.replaceConfiguration(amended);
      amended = null;
    }
  }

  /** Ratis waits minutes for a newcomer that has died. Only the end of the term makes it stop. */
  boolean isStuck(long term, long now) {
    return underWay(term)
        .filter(
            change ->
                now - change.beganNanos() > PATIENCE.toNanos()
                    || !change.added().stream().allMatch(host.transport()::isUp))
        .isPresent();
  }

  private Optional<Change> underWay(long term) {
    return Optional.ofNullable(last)
        .filter(change -> change.term() == term && !change.done().isDone());
  }
}
