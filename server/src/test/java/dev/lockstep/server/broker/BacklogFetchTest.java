package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Isolation.ISOLATION_COMMITTED;
import static dev.lockstep.server.LocalCluster.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Ticker;
import com.google.common.collect.Lists;
import dev.lockstep.api.v1.ConsumeRequest;
import dev.lockstep.api.v1.ConsumeResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Record;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.PlainCalls;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.concurrent.BacklogPacer;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.ConnectionOrigin;
import dev.lockstep.server.security.OpenAccess;
import io.grpc.Context;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;

/** Reads of a real node whose two partitions of "old" were filled a minute ago. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(120)
class BacklogFetchTest {
  private static final int BATCHES = 5;
  private static final int BATCH_BYTES = 600 << 10;

  private volatile Duration skipped = Duration.ZERO;
  private final InstantSource clock = () -> Instant.now().plus(skipped);

  @AutoClose
  private final LocalCluster cluster =
      new LocalCluster(
          1,
          LocalCluster.tuning(256 << 20, 1 << 30),
          name -> new Platform(Platform.REAL.disk(), Platform.REAL.network(), clock));

  @BeforeAll
  void fill() {
    cluster.startAll();
    cluster.createTopic("old", 2, 1);
    cluster.createTopic("live", 1, 1);
    for (int batch = 0; batch < 2 * BATCHES; batch++) {
      var unused =
          cluster
              .log("n1")
              .produce(
                  PlainCalls.batch("old", "x".repeat(BATCH_BYTES)).setPartition(batch % 2).build());
    }
    skipped = Duration.ofMinutes(1);
  }

  @Test
  void aStreamGetsEveryBacklogAndTheTailBesideAWriter() throws Exception {
    long first = write();
    var request =
        ConsumeRequest.newBuilder()
            .addPositions(position("old", 0, 0))
            .addPositions(position("old", 1, 0))
            .addPositions(position("live", 0, first));
    List<List<Long>> offsets = List.of(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
    long last = first;

    try (Context.CancellableContext call = Context.current().withCancellation()) {
      Iterator<ConsumeResponse> messages =
          call.call(() -> cluster.log("n1").consume(request.build()));
      while (offsets.get(0).size() + offsets.get(1).size() < 2 * BATCHES) {
        int before = offsets.get(0).size() + offsets.get(1).size();
        addOffsets(messages.next(), offsets);
        if (offsets.get(0).size() + offsets.get(1).size() > before) {
          last = write();
        }
      }
      while (!offsets.get(2).contains(last)) {
        addOffsets(messages.next(), offsets);
      }
    }

    assertThat(offsets)
        .containsExactly(range(0, BATCHES), range(0, BATCHES), range(first, last + 1));
  }

  @Test
  void aPausedFetchIsAnsweredWithTheTailAndLeavesTheBacklogOut() {
    BacklogReader reader = pausedAfterOneBatch();
    long tail = write();

    assertThat(fetch(reader, PATIENCE, position("old", 0, 1), position("live", 0, tail)))
        .containsExactly(1L, tail + 1);
  }

  @Test
  void aPausedFetchWithNothingElseToReadGetsItsBacklog() {
    BacklogReader reader = pausedAfterOneBatch();
    long end = write() + 1;

    assertThat(fetch(reader, PATIENCE, position("old", 0, 1), position("live", 0, end)))
        .containsExactly(2L, end);
    assertThat(fetch(reader, Duration.ZERO, position("old", 0, 2))).containsExactly(3L);
  }

  /** Its time stands still, so its pause never ends. */
  private BacklogReader pausedAfterOneBatch() {
    var pacer =
        new BacklogPacer(
            8 << 20,
            new Ticker() {
              @Override
              public long read() {
                return 0;
              }
            });
    pacer.wrote(1);
    var reader = new BacklogReader(new Backlogs(pacer, () -> 0, clock, seconds -> {}));
    assertThat(fetch(reader, PATIENCE, position("old", 0, 0))).containsExactly(1L);
    assertThat(reader.pause()).isPositive();
    return reader;
  }

  /** Returns the next offset of each. */
  private List<Long> fetch(BacklogReader reader, Duration maxWait, Position... positions) {
    Broker broker = cluster.node("n1").broker();
    AccessControl access = broker.accessControl();
    Caller caller =
        access
            .authenticator()
            .identify(new ConnectionOrigin("127.0.0.1", Optional.empty()), Optional.empty());
    List<MultiFetch.Part> parts =
        Lists.transform(List.of(positions), position -> new MultiFetch.Part(position, BATCH_BYTES));
    var fetch =
        new MultiFetch(parts, ISOLATION_COMMITTED, 1, 8 << 20, (int) maxWait.toMillis(), "");
    Charged<List<MultiFetch.Result>> answer =
        broker.fetch().readMany(access.sessionOf(caller, OpenAccess.TEST), fetch, reader).join();
    answer.release().run();
    return Lists.transform(
        answer.value(), result -> ((MultiFetch.Read) result).page().nextOffset());
  }

  private long write() {
    return cluster.log("n1").produce(PlainCalls.batch("live", "new").build()).getBaseOffset();
  }

  private static void addOffsets(ConsumeResponse message, List<List<Long>> offsets) {
    for (ConsumeResponse.Part part : message.getPartsList()) {
      assertThat(part.hasError()).as("%s", part.getError()).isFalse();
      offsets
          .get(part.getPositionIndex())
          .addAll(Lists.transform(part.getRecords().getRecordsList(), Record::getOffset));
    }
  }

  private static List<Long> range(long from, long to) {
    return LongStream.range(from, to).boxed().toList();
  }

  private static Position position(String topic, int partition, long offset) {
    return Position.newBuilder().setTopic(topic).setPartition(partition).setOffset(offset).build();
  }
}
