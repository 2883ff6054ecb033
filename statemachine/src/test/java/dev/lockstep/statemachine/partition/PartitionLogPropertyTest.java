package dev.lockstep.statemachine.partition;

import static dev.lockstep.api.v1.Reason.REASON_OUT_OF_ORDER_SEQUENCE;
import static dev.lockstep.api.v1.Reason.REASON_PRODUCER_EXPIRED;
import static dev.lockstep.api.v1.Reason.REASON_PRODUCER_FENCED;
import static dev.lockstep.api.v1.Reason.REASON_SEQUENCE_TOO_OLD;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Record;
import dev.lockstep.internal.state.Appended;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.batches.StoredRecords;
import dev.lockstep.statemachine.partition.StoredPartition.Sent;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.statistics.Statistics;

/** jqwik prints the seed of each run. To repeat one, give it as the property's {@code seed}. */
class PartitionLogPropertyTest {
  private static final int STEPS = 120;

  @Property(tries = 25, shrinking = ShrinkingMode.OFF)
  void agreesWithTheModelThroughRetriesCrashesAndSnapshots(@ForAll Random random)
      throws IOException {
    try (var partition = new StoredPartition()) {
      var history = new History(random, partition);
      for (int step = 0; step < STEPS; step++) {
        history.step();
      }
      partition.crash();
      history.checkReads();
    }
    Statistics.coverage(
        seen ->
            Stream.of(
                    "stored",
                    "duplicate",
                    REASON_PRODUCER_EXPIRED.name(),
                    REASON_PRODUCER_FENCED.name(),
                    REASON_SEQUENCE_TOO_OLD.name(),
                    REASON_OUT_OF_ORDER_SEQUENCE.name())
                .forEach(answer -> seen.check(answer).count(count -> count > 0)));
  }

  private static final class History {
    private final Random random;
    private final StoredPartition partition;
    private final PartitionModel model = new PartitionModel();
    private final List<Sent> sent = new ArrayList<>();
    private long clockMs = 10_000;

    History(Random random, StoredPartition partition) {
      this.random = random;
      this.partition = partition;
    }

    void step() {
      switch (random.nextInt(60)) {
        case 0 -> partition.flush();
        case 1 -> partition.crash();
        case 2 -> partition.moveBySnapshot();
        case 3, 4 -> checkReads();
        case 5, 6, 7, 8 -> clockMs += 250L * (random.nextInt(7) - 2);
        default -> appendEntry();
      }
    }

    private void appendEntry() {
      var batches = new ArrayList<Sent>();
      var expected = new ArrayList<String>();
      for (int left = random.nextInt(1, 5); left > 0; left--) {
        Sent batch = !sent.isEmpty() && random.nextInt(3) == 0 ? retry() : fresh();
        sent.add(batch);
        batches.add(batch);
        expected.add(model.append(clockMs, batch));
      }
      assertThat(partition.append(clockMs, batches)).map(History::answerOf).isEqualTo(expected);
      expected.forEach(answer -> Statistics.collect(answer.replaceAll(" .*", "")));
    }

    private Sent retry() {
      return sent.get(sent.size() - 1 - random.nextInt(Math.min(sent.size(), 80)));
    }

    private Sent fresh() {
      long producer = random.nextInt(8) == 0 ? 0 : model.highestForgotten() + random.nextInt(1, 4);
      int epoch = model.epochOf(producer) + (random.nextInt(25) == 0 ? 1 : 0);
      long slip = random.nextInt(10) == 0 ? random.nextInt(-2, 3) : 0;
      long sequence = Math.max(0, model.nextSequence(producer, epoch) + slip);
      return new Sent(
          producer,
          epoch,
          sequence,
          Stream.generate(this::anyRecord).limit(random.nextInt(1, 4)).toList());
    }

    private Record anyRecord() {
      var value = new byte[random.nextInt(10) == 0 ? PartitionLog.MIN_REFERENCED_BYTES : 8];
      random.nextBytes(value);
      Record.Builder record = Record.newBuilder().setValue(ByteString.copyFrom(value));
      if (random.nextBoolean()) {
        record.setTimestampMs(Math.max(0, clockMs + random.nextInt(-500, 500)));
      }
      return record.build();
    }

    void checkReads() {
      try (LogReader reader = partition.reader()) {
        checkReads(reader);
      }
    }

    private void checkReads(LogReader reader) {
      var read = new ArrayList<Record>();
      while (read.size() < reader.endOffset()) {
        reader
            .read(read.size(), random.nextInt(40_000))
            .batches()
            .forEach(batch -> StoredRecords.decode(batch).forEach(read::add));
      }
      assertThat(read).isEqualTo(model.records);
      for (int i = 0; i < 10 && !read.isEmpty(); i++) {
        long timeMs = read.get(random.nextInt(read.size())).getTimestampMs() + random.nextInt(2);
        assertThat(reader.offsetAt(timeMs)).isEqualTo(model.offsetAt(timeMs));
      }
    }

    private static String answerOf(Verdict verdict) {
      if (verdict.hasRefusal()) {
        return verdict.getRefusal().getReason().name();
      }
      Appended appended = verdict.getAppended();
      return (appended.getDuplicate() ? "duplicate at " : "stored at ") + appended.getBaseOffset();
    }
  }
}
