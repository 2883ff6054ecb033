package dev.lockstep.lab.limits;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Range;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.wire.Limits;
import java.time.Duration;
import java.util.Collections;

/** A {@code Fetch} that asks to wait for longer than it may. */
final class ReadWaitLimit implements Limit {
  private static final Duration LONGEST = Duration.ofMillis(Limits.MAX_FETCH_WAIT_MILLIS);
  private static final Duration SLACK = Duration.ofSeconds(5);

  private final LimitCluster cluster;
  private Position partition = Position.getDefaultInstance();

  ReadWaitLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    partition = Topics.partition(cluster.topics.create("wait"), 0);
  }

  @Override
  public void write(int round) {
    cluster.topics.produce(Topics.writeTo(partition).addRecords(Sizes.recordWith(1)));
  }

  @Override
  public void exceed() {
    var request =
        FetchRequest.newBuilder()
            .setPosition(partition.toBuilder().setOffset(cluster.topics.endOf(partition)))
            .setReplica(LimitCluster.VICTIM)
            .setMaxWaitMs(Integer.MAX_VALUE);
    Stopwatch time = Stopwatch.createStarted();
    cluster.grpc.call(LogGrpc.getFetchMethod(), request.build());
    Checks.expect(
        Range.closed(LONGEST, LONGEST.plus(SLACK)).contains(time.elapsed()),
        "an answer after %s s, but it took %s".formatted(LONGEST.toSeconds(), time));
  }

  @Override
  public void verify() {
    cluster.topics.expectStored(partition, 0, Collections.nCopies(ROUNDS, Sizes.recordWith(1)));
  }
}
