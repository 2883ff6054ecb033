package dev.lockstep.statemachine.simulation;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Record;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Every record that was ever appended, none of which is forgotten here. */
final class History {
  private final List<Record> records = new ArrayList<>();
  private final List<Long> appendTimesMs = new ArrayList<>();
  private final Map<ByteString, TreeSet<Long>> offsetsByKey = new LinkedHashMap<>();

  void add(Record sent, long timeMs) {
    if (sent.hasKey()) {
      offsetsByKey.computeIfAbsent(sent.getKey(), key -> new TreeSet<>()).add(end());
    }
    Record.Builder read = sent.toBuilder().setOffset(end());
    records.add(
        read.setTimestampMs(sent.hasTimestampMs() ? sent.getTimestampMs() : timeMs).build());
    appendTimesMs.add(timeMs);
  }

  long end() {
    return records.size();
  }

  Set<ByteString> keys() {
    return offsetsByKey.keySet();
  }

  /** As a reader should get it. */
  Record at(long offset) {
    return records.get((int) offset);
  }

  long appendTimeMs(long offset) {
    return appendTimesMs.get((int) offset);
  }

  /** The offset of the next record with the same key. */
  Optional<Long> successorOf(long offset) {
    return Optional.of(at(offset))
        .filter(Record::hasKey)
        .map(record -> offsetsByKey.get(record.getKey()).higher(offset));
  }

  /** What the key holds in a log with these bounds. */
  Optional<Record> valueOf(ByteString key, long start, long end) {
    return Optional.ofNullable(offsetsByKey.get(key))
        .map(offsets -> offsets.lower(end))
        .filter(offset -> offset >= start)
        .map(this::at)
        .filter(Record::hasValue);
  }
}
