package dev.lockstep.statemachine.simulation;

import static dev.lockstep.statemachine.simulation.Requests.append;
import static dev.lockstep.statemachine.simulation.Requests.appendIf;
import static dev.lockstep.statemachine.simulation.Requests.compacted;
import static dev.lockstep.statemachine.simulation.Requests.delete;
import static dev.lockstep.statemachine.simulation.Requests.put;

import dev.lockstep.api.v1.Compression;
import dev.lockstep.api.v1.Condition;
import dev.lockstep.api.v1.Record;
import dev.lockstep.internal.state.Policy;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Generates what clients send. Most batches are small; a few are large in one way or another. */
final class Workload {
  private static final int HOT_KEYS = 16;
  private static final long[] WILD_TIMESTAMPS_MS = {0, 1, 1L << 50, Long.MAX_VALUE};

  private final Random random;
  private final SimulatedRaftGroup group;

  /** Large batches slow every later check, so each run has only a few, and some have none. */
  private int largeLeft;

  Workload(Random random, SimulatedRaftGroup group) {
    this.random = random;
    this.group = group;
    largeLeft = random.nextInt(3) == 0 ? 0 : 8;
  }

  List<Request> nextEntry() {
    if (largeLeft > 0 && random.nextInt(6) == 0) {
      largeLeft--;
      return large();
    }
    return Stream.generate(this::small).limit(1 + random.nextInt(4)).toList();
  }

  private Request small() {
    return switch (random.nextInt(16)) {
      case 0, 1, 2 -> conditional();
      case 3 -> append(hot(), hot().toBuilder().clearKey().build());
      // Enough to stay in the journal, and be held by reference.
      case 4, 5 -> append(hot(), put(hotKey(), "r".repeat(17_000)), hot());
      default -> batchOf(1 + random.nextInt(8), this::hot);
    };
  }

  private List<Request> large() {
    return switch (random.nextInt(5)) {
      // Crosses the windows of the key index.
      case 0, 1 -> List.of(batchOf(3000, () -> record("wide-" + random.nextInt(500))));
      // Closes a range by its count of batches.
      case 2 -> Stream.generate(() -> append(hot())).limit(1100).toList();
      // Closes a range by its bytes, and leaves more survivors than one batch takes.
      default -> List.of(batchOf(18, () -> random.nextInt(3) == 0 ? hot() : largeValue()));
    };
  }

  private Request batchOf(int count, Supplier<Record> records) {
    return append(
        Compression.forNumber(random.nextInt(3)), Stream.generate(records).limit(count).toList());
  }

  private Request conditional() {
    Record record = hot();
    long end = group.head().getEndOffset();
    long latest =
        group.checker.history.valueOf(record.getKey(), 0, end).map(Record::getOffset).orElse(0L);
    Condition.Builder condition = Condition.newBuilder();
    return appendIf(
        switch (random.nextInt(4)) {
          case 0 -> condition.setEndOffset(end);
          case 1 -> condition.setKeyAbsent(true);
          default -> condition.setKeyOffset(latest);
        },
        record);
  }

  private Record largeValue() {
    return put("bulky-" + random.nextInt(16), "b".repeat(250_000));
  }

  private Record hot() {
    return record(hotKey());
  }

  /** The index stores long keys by their hash. Rare keys leave records that outlive many rounds. */
  private String hotKey() {
    int number = random.nextInt(random.nextInt(4) == 0 ? 8 * HOT_KEYS : HOT_KEYS);
    return number == 0 ? "" : "k".repeat(number % 4 == 0 ? 30 : 1) + number;
  }

  private Record record(String key) {
    Record.Builder record =
        (random.nextInt(4) == 0 ? delete(key) : put(key, "v".repeat(random.nextInt(20))))
            .toBuilder();
    if (random.nextBoolean()) {
      record.setTimestampMs(WILD_TIMESTAMPS_MS[random.nextInt(WILD_TIMESTAMPS_MS.length)]);
    }
    return record.build();
  }

  Policy.Builder nextPolicy() {
    Policy.Builder policy =
        compacted()
            .setCompact(random.nextInt(5) != 0)
            .setDeleteRetentionMs(random.nextInt(3) * 500L)
            .setMinLagMs(random.nextInt(3) == 0 ? random.nextInt(2000) : 0);
    if (random.nextInt(3) == 0) {
      policy.setRetentionMs(random.nextInt(10_000));
    }
    if (random.nextInt(3) == 0) {
      policy.setRetentionBytes(1L << random.nextInt(12, 23));
    }
    return policy;
  }
}
