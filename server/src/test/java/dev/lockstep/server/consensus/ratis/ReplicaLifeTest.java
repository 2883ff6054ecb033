package dev.lockstep.server.consensus.ratis;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.consensus.ratis.ScriptedGroup.assertStaysPending;
import static dev.lockstep.server.consensus.ratis.ScriptedGroup.done;
import static dev.lockstep.server.consensus.ratis.ScriptedGroup.eventually;
import static dev.lockstep.server.consensus.ratis.ScriptedPeer.entries;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Preconditions;
import com.google.protobuf.ByteString;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.server.runtime.concurrent.Threads;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Opening, failing and closing. */
class ReplicaLifeTest extends OnScriptedGroup {
  @Test
  void anEntryThatFailsToApplyStopsTheReplicaAndIsNotSkipped() throws IOException {
    RatisReplica replica = group.openFollower();
    group.beforeApplying = value -> Preconditions.checkState(!value.equals("bad"), "staged");

    var unused = group.b.append(entries(2, 1, 0, "good", "bad", "later").setCommitIndex(3));

    eventually().until(replica::isClosed);
    assertThat(group.applied).containsExactly("good");
  }

  @Test
  void closingEndsThoughAnEntryFailsToApplyMeanwhile() throws IOException {
    RatisReplica replica = group.openFollower();
    var failure = new CompletableFuture<Void>();
    group.beforeApplying = value -> failure.join();
    done(group.b.append(entries(2, 1, 0, "bad").setCommitIndex(1)));
    eventually().until(() -> failure.getNumberOfDependents() == 1);

    var closing = CompletableFuture.runAsync(replica::close, task -> Threads.start("close", task));
    assertStaysPending(closing);
    failure.completeExceptionally(new IllegalStateException("staged"));

    assertThat(closing).succeedsWithin(PATIENCE);
  }

  @Test
  void aClosingLeaderWithdrawsItsClaimThoughAnEntryHangs() throws IOException {
    RatisReplica replica = group.openLeader();
    var hang = new CompletableFuture<Void>();
    group.beforeApplying = value -> hang.join();
    var unused = replica.proposer().propose(Operation.newBuilder(), ByteString.copyFromUtf8("x"));
    try {
      eventually().until(() -> hang.getNumberOfDependents() == 1);

      Threads.start("close", replica::close);

      eventually().until(() -> group.replicas.leaders().of(0).isEmpty());
    } finally {
      hang.complete(null);
    }
  }

  @Test
  void closingEndsAnElectionAndItIsNotWon() throws IOException {
    var ballots = new CompletableFuture<Boolean>();
    group.b.votes = ballots;
    group.c.votes = ballots;
    RatisReplica replica = group.open(0);
    eventually().until(() -> ballots.getNumberOfDependents() == 2);

    replica.close();
    ballots.complete(true);

    assertStaysPending(replica.changed().await(() -> replica.term() > 0, PATIENCE));
    assertThat(replica.log().vote().term()).isZero();
  }

  @Test
  void aReplicaHasNoThreadAndAllCanFailAtOnce() throws IOException {
    for (int id = 0; id < 100; id++) {
      group.open(id);
    }
    eventually().until(() -> group.replicas.all().stream().allMatch(r -> r.leadership().isReady()));
    assertThat(ratisThreads()).isZero();

    group
        .replicas
        .all()
        .forEach(replica -> ((RatisReplica) replica).fail(new IllegalStateException("staged")));
    eventually()
        .until(
            () ->
                group.replicas.all().stream()
                    .allMatch(r -> group.replicas.leaders().of(r.group()).isEmpty()));
  }

  @Test
  void nothingWatchesForAPauseToCloseTheServer() throws IOException {
    group.openLeader();
    assertThat(threadNames()).noneMatch(name -> name.contains("JvmPauseMonitor"));
  }

  private long ratisThreads() {
    return threadNames().stream().filter(name -> name.startsWith(group.id())).count();
  }

  private static List<String> threadNames() {
    return Thread.getAllStackTraces().keySet().stream().map(Thread::getName).toList();
  }
}
