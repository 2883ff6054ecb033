package dev.lockstep.statemachine.partition;

import static dev.lockstep.api.v1.Reason.REASON_OUT_OF_ORDER_SEQUENCE;
import static dev.lockstep.api.v1.Reason.REASON_PRODUCER_EXPIRED;
import static dev.lockstep.api.v1.Reason.REASON_PRODUCER_FENCED;
import static dev.lockstep.api.v1.Reason.REASON_SEQUENCE_TOO_OLD;

import dev.lockstep.api.v1.Record;
import dev.lockstep.statemachine.partition.StoredPartition.Sent;
import dev.lockstep.wire.Limits;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What a partition promises, in lists. Its answers are "stored", "duplicate" or a reason. */
final class PartitionModel {
  private record Stored(Sent sent, long offset, long timeMs) {}

  final List<Record> records = new ArrayList<>();
  private final Map<Long, List<Stored>> producers = new HashMap<>();
  private long highestForgotten;
  private long nowMs;

  String append(long stampMs, Sent sent) {
    nowMs = Math.max(nowMs, stampMs);
    forgetIdleProducers();
    List<Stored> history = producers.getOrDefault(sent.producer(), List.of());
    if (sent.producer() == 0) {
      return "stored at " + store(sent).offset();
    }
    if (history.isEmpty() && sent.producer() <= highestForgotten) {
      return REASON_PRODUCER_EXPIRED.name();
    }
    if (!history.isEmpty() && sent.epoch() < last(history).sent().epoch()) {
      return REASON_PRODUCER_FENCED.name();
    }
    var epoch = new ArrayList<>(inEpoch(sent.producer(), sent.epoch()));
    List<Stored> window =
        epoch.subList(Math.max(0, epoch.size() - Limits.DEDUPLICATION_WINDOW), epoch.size());
    for (Stored earlier : window) {
      if (earlier.sent().equals(sent)) {
        return "duplicate at " + earlier.offset();
      }
    }
    if (!window.isEmpty() && sent.sequence() < window.get(0).sent().sequence()) {
      return REASON_SEQUENCE_TOO_OLD.name();
    }
    if (sent.sequence() != nextSequence(sent.producer(), sent.epoch())) {
      return REASON_OUT_OF_ORDER_SEQUENCE.name();
    }
    epoch.add(store(sent));
    producers.put(sent.producer(), epoch);
    return "stored at " + last(epoch).offset();
  }

  int epochOf(long producer) {
    return producers.containsKey(producer) ? last(producers.get(producer)).sent().epoch() : 0;
  }

  long nextSequence(long producer, int epoch) {
    return inEpoch(producer, epoch).stream()
        .mapToLong(stored -> stored.sent().records().size())
        .sum();
  }

  long highestForgotten() {
    return highestForgotten;
  }

  long offsetAt(long timeMs) {
    return records.stream().takeWhile(record -> record.getTimestampMs() < timeMs).count();
  }

  private List<Stored> inEpoch(long producer, int epoch) {
    return epochOf(producer) == epoch ? producers.getOrDefault(producer, List.of()) : List.of();
  }

  private void forgetIdleProducers() {
    for (long id : Set.copyOf(producers.keySet())) {
      if (nowMs - last(producers.get(id)).timeMs() > StoredPartition.EXPIRY_MS) {
        producers.remove(id);
        highestForgotten = Math.max(highestForgotten, id);
      }
    }
  }

  private Stored store(Sent sent) {
    var stored = new Stored(sent, records.size(), nowMs);
    for (Record record : sent.records()) {
      long timestampMs = record.hasTimestampMs() ? record.getTimestampMs() : nowMs;
      records.add(record.toBuilder().setOffset(records.size()).setTimestampMs(timestampMs).build());
    }
    return stored;
  }

  private static Stored last(List<Stored> history) {
    return history.get(history.size() - 1);
  }
}
