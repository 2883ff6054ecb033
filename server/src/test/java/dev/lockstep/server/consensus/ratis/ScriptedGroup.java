package dev.lockstep.server.consensus.ratis;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.lockstep.internal.peer.Claims;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.server.consensus.GroupSpec;
import dev.lockstep.server.consensus.HeldDisk;
import dev.lockstep.server.consensus.ReplicaObserver;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.server.storage.journal.JournalOptions;
import dev.lockstep.server.transport.Links;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.replica.Payload;
import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.StateStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.awaitility.core.ConditionFactory;

/** One real replica, with its journal, store and peer transport, between two scripted peers. */
public final class ScriptedGroup implements AutoCloseable {
  final HeldDisk disk = new HeldDisk();
  final List<String> applied = new CopyOnWriteArrayList<>();
  final ScriptedPeer b;
  final ScriptedPeer c;
  final PeerTransport transport;
  final Replicas replicas;
  volatile Consumer<String> beforeApplying = value -> {};
  final Journal journal;
  final StateStore store;

  /** With timeouts that play no part in a test. */
  ScriptedGroup(Path directory) throws IOException {
    this(directory, Duration.ofMinutes(5));
  }

  ScriptedGroup(Path directory, Duration timeouts) throws IOException {
    List<PeerTransport> links = Links.cluster(timeouts, "a", "b", "c");
    transport = links.get(0);
    b = new ScriptedPeer(links.get(1), id());
    c = new ScriptedPeer(links.get(2), id());
    var options =
        new JournalOptions(
            disk, 16 << 20, JournalOptions.MIN_CACHE_BYTES, 0, /* directIo= */ false);
    journal = Journal.open(Files.createDirectory(directory.resolve("journal")), options, e -> {});
    store =
        StateStore.open(Files.createDirectory(directory.resolve("state")), "1", 32 << 20, e -> {});
    replicas =
        new Replicas(
            journal,
            store,
            new RatisEngine(
                journal,
                store,
                transport,
                Links.tuning(timeouts),
                InstantSource.system(),
                ReplicaObserver.NONE));
    Links.join(links);
  }

  public static ConditionFactory eventually() {
    return await().atMost(PATIENCE).pollInterval(Duration.ofMillis(10));
  }

  public static <T> T done(CompletableFuture<T> future) {
    return future.copy().orTimeout(PATIENCE.toSeconds(), TimeUnit.SECONDS).join();
  }

  /** For where nothing marks the moment by which a wrong answer would have come. */
  static void assertStaysPending(CompletableFuture<?> future) {
    assertThat(future.copy().orTimeout(400, TimeUnit.MILLISECONDS))
        .failsWithin(PATIENCE)
        .withThrowableThat()
        .withCauseInstanceOf(TimeoutException.class);
  }

  String id() {
    return MemberIds.of(transport.self());
  }

  /** Opens a replica, which campaigns unless a peer claims the group. */
  RatisReplica open(long group) throws IOException {
    replicas.open(
        new GroupSpec(
            group,
            "group " + group,
            () -> List.of(id(), b.id(), c.id()),
            /* newcomer= */ false,
            Values::new));
    return (RatisReplica) replicas.get(group).orElseThrow();
  }

  RatisReplica openFollower() throws IOException {
    done(b.call(Frame.newBuilder().setClaims(Claims.newBuilder().putTerms(0, Long.MAX_VALUE))));
    return open(0);
  }

  RatisReplica openLeader() throws IOException {
    RatisReplica replica = open(0);
    eventually().until(() -> replica.leadership().isReady() && replica.replicatedIndex() >= 1);
    return replica;
  }

  @Override
  public void close() throws IOException {
    disk.release();
    transport.close();
    b.transport.close();
    c.transport.close();
    replicas.close();
    store.close();
    journal.close();
  }

  private final class Values extends ReplicaState {
    Values(Keyspace keyspace) {
      super(keyspace);
    }

    @Override
    protected Verdict judge(Operation operation, Payload payload, long timeMs, RowBatch rows) {
      beforeApplying.accept(payload.bytes().toStringUtf8());
      applied.add(payload.bytes().toStringUtf8());
      return Verdict.getDefaultInstance();
    }

    @Override
    protected void publish() {}
  }
}
