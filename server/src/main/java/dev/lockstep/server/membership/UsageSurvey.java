package dev.lockstep.server.membership;

import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.UsageAnswer;
import dev.lockstep.internal.peer.UsageCall;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.storage.disk.DiskReserve;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.replica.CommandLevels;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;

/** Asks every node what it stores and what it is fetching, and answers for this one. */
final class UsageSurvey implements AutoCloseable {
  /** The controller waits for it before it plans a repair. */
  private static final Duration TIMEOUT = Duration.ofSeconds(2);

  /** A smaller partition counts as empty, which keeps the answers short. */
  private static final long MIN_BYTES = 1 << 20;

  private final Replicas replicas;
  private final PeerTransport transport;
  private final DiskReserve reserve;
  private final InstantSource clock;
  private final CopyRates rates = new CopyRates();

  /** Asking the file system may block. */
  private final ExecutorService pool = Threads.pool("usage", 1);

  private volatile boolean serving;

  UsageSurvey(
      Replicas replicas, PeerTransport transport, DiskReserve reserve, InstantSource clock) {
    this.replicas = replicas;
    this.transport = transport;
    this.reserve = reserve;
    this.clock = clock;
    transport.rpc().serve(Frame.BodyCase.USAGE, call -> serve(call.getUsage()));
  }

  void markServing() {
    serving = true;
  }

  /** Release 0.1.0 does not know the call. */
  boolean isPossible() {
    return transport.allKnow(CommandLevels.V3);
  }

  CompletableFuture<Usage> ofAll() {
    return isPossible()
        ? ask(List.of()).thenApply(this::combine)
        : CompletableFuture.completedFuture(Usage.UNKNOWN);
  }

  /** By member, from those that answer. */
  CompletableFuture<Map<String, UsageAnswer>> ask(List<Long> groups) {
    var call = Frame.newBuilder().setUsage(UsageCall.newBuilder().addAllGroups(groups));
    return transport.rpc().askAll(call, TIMEOUT, Frame::getUsageAnswer).successful();
  }

  private Usage combine(Map<String, UsageAnswer> answers) {
    var sizes = new HashMap<Long, Long>();
    var disks = new HashMap<String, Usage.Space>();
    answers.forEach(
        (member, answer) -> {
          answer.getSizesMap().forEach((group, size) -> sizes.merge(group, size, Math::max));
          disks.put(member, new Usage.Space(answer.getRoomBytes(), answer.getCapacityBytes()));
        });
    return new Usage(sizes, disks, clock.millis());
  }

  /** Call several times a second. */
  void sampleCopies() {
    rates.sample(replicas.newcomers(), System.nanoTime());
  }

  /** A node that is still opening its replicas would look emptier than it is. */
  private CompletableFuture<Frame.Builder> serve(UsageCall call) throws IOException {
    if (!serving && call.getGroupsCount() == 0) {
      throw new IOException("The node is starting");
    }
    return CompletableFuture.supplyAsync(() -> answer(call), pool);
  }

  private Frame.Builder answer(UsageCall call) {
    UsageAnswer.Builder answer =
        UsageAnswer.newBuilder()
            .setRoomBytes(reserve.bytesAbove())
            .setCapacityBytes(reserve.directory().toFile().getTotalSpace());
    if (call.getGroupsCount() == 0) {
      replicas.all().forEach(replica -> addSize(replica, MIN_BYTES, answer));
    }
    for (long group : call.getGroupsList()) {
      Long fetched = replicas.newcomers().get(group);
      if (fetched == null) {
        replicas.get(group).ifPresent(replica -> addSize(replica, /* minBytes= */ 0, answer));
      } else {
        answer.putCopies(
            group,
            UsageAnswer.Copy.newBuilder()
                .setFetchedBytes(fetched)
                .setBytesPerSecond(rates.bytesPerSecond(group, System.nanoTime()))
                .setBlocked(replicas.health().pause(group))
                .build());
      }
    }
    return Frame.newBuilder().setUsageAnswer(answer);
  }

  private static void addSize(Replica replica, long minBytes, UsageAnswer.Builder answer) {
    replica
        .partitionLog()
        .map(log -> log.head().getSums().getBytes())
        .filter(bytes -> bytes >= minBytes)
        .ifPresent(bytes -> answer.putSizes(replica.group(), bytes));
  }

  @Override
  public void close() {
    pool.shutdown();
  }
}
