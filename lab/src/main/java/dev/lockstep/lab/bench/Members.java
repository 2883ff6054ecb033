package dev.lockstep.lab.bench;

import dev.lockstep.lab.bench.Experiment.Run;
import dev.lockstep.lab.driver.ProducerProfile;
import dev.lockstep.lab.driver.Topic;
import dev.lockstep.lab.support.Background;
import dev.lockstep.lab.support.Waiting;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.stream.LongStream;
import org.HdrHistogram.Histogram;

/** Writes slowly to a topic whose every partition has a member of one group waiting on it. */
final class Members implements AutoCloseable {
  static final Experiment EXPERIMENT =
      new Experiment(Experiment.Type.MANY_CLIENTS, Members::measure, Workload.MEMBERS_200);

  private static final int MEMBERS = 200;
  private static final int PER_SECOND = 100;
  private static final Duration POLL = Duration.ofSeconds(1);

  /** The numbers of the members that have exactly one partition. */
  private final Set<Integer> settled = ConcurrentHashMap.newKeySet();

  /** A set, since a rebalance may deliver a record again. */
  private final Set<Long> received = ConcurrentHashMap.newKeySet();

  private final List<CompletableFuture<Void>> running = new ArrayList<>();
  private volatile boolean closed;

  private Members() {}

  private static void measure(Run run) {
    try (Topic topic = run.readyTopic(MEMBERS);
        var sender = new Sender(topic, ProducerProfile.ONE_IN_FLIGHT, Payloads.KIBIBYTE);
        var members = new Members()) {
      members.join(topic);
      members.await("each member to get one partition", () -> members.settled.size() == MEMBERS);
      sender.toEachPartition();
      members.awaitRecords(sender.sent());
      sender.paceFor(run.duration().dividedBy(6), PER_SECOND);
      Histogram times = sender.paceFor(run.duration().dividedBy(3), PER_SECOND);
      members.awaitRecords(sender.sent());
      sender.readBack();
      run.reportMillis(Workload.MEMBERS_200, times.getValueAtPercentile(50));
    }
  }

  /** They connect one by one and then poll together, so that few rebalances settle the group. */
  private void join(Topic topic) {
    var connected = new CompletableFuture<Void>();
    try {
      for (int i = 0; i < MEMBERS; i++) {
        int number = i;
        Topic.Member member = topic.onNewConnections().member();
        running.add(
            connected.thenCompose(all -> Background.run("member", () -> poll(number, member))));
      }
    } finally {
      connected.complete(null);
    }
  }

  private void poll(int number, Topic.Member member) {
    try (Topic.Reader reader = member.reader()) {
      while (!closed) {
        reader
            .poll()
            .accept(POLL, (partition, value) -> received.add(Payloads.KIBIBYTE.sequenceOf(value)));
        if (member.assignedPartitions().getAsInt() == 1) {
          settled.add(number);
        } else {
          settled.remove(number);
        }
      }
    }
  }

  private void awaitRecords(long sent) {
    await(
        "the members to receive every record",
        () -> LongStream.range(0, sent).allMatch(received::contains));
  }

  /** Fails at once if a member has. */
  private void await(String what, BooleanSupplier condition) {
    Waiting.until(
        what,
        () -> condition.getAsBoolean() || running.stream().anyMatch(CompletableFuture::isDone));
    running.stream().filter(CompletableFuture::isDone).forEach(CompletableFuture::join);
  }

  @Override
  public void close() {
    closed = true;
    Waiting.until(
        "the members to leave", () -> running.stream().allMatch(CompletableFuture::isDone));
  }
}
