package dev.lockstep.server.consensus.ratis;

import com.google.common.base.Preconditions;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.internal.state.Progress;
import dev.lockstep.server.consensus.Reconfiguration;
import dev.lockstep.server.runtime.concurrent.Futures;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.protocol.ClientId;
import org.apache.ratis.protocol.SetConfigurationRequest;
import org.apache.ratis.server.impl.RatisInternals;
import org.jspecify.annotations.Nullable;

/** Changes the voters by Ratis's joint consensus. */
final class RatisReconfiguration implements Reconfiguration {
  /** A newcomer has the state already, so it needs only the last few entries. */
  private static final Duration CHANGE_TIMEOUT = Duration.ofSeconds(20);

  private record Change(
      long term, List<String> added, long beganNanos, CompletableFuture<?> done) {}

  private final RatisReplica replica;
  private final ReplicaContext context;
  private final RatisInternals ratis;
  private volatile @Nullable Change last;

  /** A first entry that is in the log, and that Ratis has yet to be told of. Under Ratis's lock. */
  private @Nullable LogEntryProto jointEntry;

  RatisReconfiguration(RatisReplica replica, ReplicaContext context, RatisInternals ratis) {
    this.replica = replica;
    this.context = context;
    this.ratis = ratis;
  }

  @Override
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

  @Override
  public CompletableFuture<?> change(long term, List<String> from, List<String> to) {
    // Ratis would close a leader that is not among them.
    Preconditions.checkArgument(to.contains(context.self()));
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
    replica.reviewSoon();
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
    jointEntry = joint;
    return joint;
  }

  /**
   * Has Ratis go by the entry that {@link #keepJoint} stored. Ratis still holds the lock under
   * which it became leader, so it has neither sent nor committed anything by its own version.
   */
  void termBegins() {
    if (jointEntry != null) {
      ratis.replaceConfiguration(jointEntry);
      jointEntry = null;
    }
  }

  /** Ratis waits minutes for a newcomer that has died. Only the end of the term makes it stop. */
  boolean isStuck(long term, long now) {
    return underWay(term)
        .filter(
            change ->
                now - change.beganNanos() > CHANGE_TIMEOUT.toNanos()
                    || !change.added().stream().allMatch(context.transport()::isUp))
        .isPresent();
  }

  boolean isUnderWay(long term) {
    return underWay(term).isPresent();
  }

  private Optional<Change> underWay(long term) {
    return Optional.ofNullable(last)
        .filter(change -> change.term() == term && !change.done().isDone());
  }
}
