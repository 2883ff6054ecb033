package dev.lockstep.lab.limits;

import dev.lockstep.api.v1.Position;
import java.time.Duration;
import java.util.Collections;
import java.util.UUID;
import java.util.function.Function;

/**
 * Something that is kept for days. All of a cluster's run out at one moment: each begins that long
 * before it, must outlast the death and the restart shortly before it, and be gone shortly after.
 */
final class ExpiryLimit implements Limit {

  /** That moment, as a skew of the clocks. It leaves room for another expiry before the longest. */
  static final Duration END = Duration.ofDays(15);

  /** More than the real time that the run takes. */
  private static final Duration MARGIN = Duration.ofMinutes(20);

  /** What expires. Looking at it must not renew it. */
  interface Subject {
    boolean isKept();
  }

  private final LimitCluster cluster;
  private final Duration length;
  private final Function<Position, Subject> begin;
  private Position partition = Position.getDefaultInstance();
  private Subject subject = () -> false;

  /** The subject begins with a partition of its own, which has one record. */
  ExpiryLimit(LimitCluster cluster, Duration length, Function<Position, Subject> begin) {
    this.cluster = cluster;
    this.length = length;
    this.begin = begin;
  }

  @Override
  public void reach() {
    cluster.advanceClocksTo(END.minus(length));
    partition = Topics.partition(cluster.topics.create("expiry-" + UUID.randomUUID()), 0);
    append();
    subject = begin.apply(partition);
  }

  private void append() {
    cluster.topics.produce(Topics.writeTo(partition).addRecords(Sizes.recordWith(1)));
  }

  @Override
  public void write(int round) {
    append();
    exceed();
  }

  /** It is exceeded only at the end, since time does not go back. */
  @Override
  public void exceed() {
    cluster.advanceClocksTo(END.minus(MARGIN));
    Checks.expect(subject.isKept(), "it to be kept until shortly before its time");
  }

  @Override
  public void verify() {
    cluster.advanceClocksTo(END.plusMinutes(1));
    cluster.await("it to expire", () -> !subject.isKept());
    cluster.topics.expectStored(partition, 1, Collections.nCopies(ROUNDS, Sizes.recordWith(1)));
  }
}
