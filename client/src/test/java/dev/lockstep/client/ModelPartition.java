package dev.lockstep.client;

import static dev.lockstep.api.v1.Reason.REASON_OFFSET_OUT_OF_RANGE;
import static dev.lockstep.api.v1.Reason.REASON_OUT_OF_ORDER_SEQUENCE;
import static dev.lockstep.api.v1.Reason.REASON_PRODUCER_EXPIRED;
import static dev.lockstep.api.v1.Reason.REASON_PRODUCER_FENCED;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Batches;
import dev.lockstep.wire.Limits;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;

/** A partition as the API describes it, in memory. The cluster's lock guards it. */
final class ModelPartition {
  private record Taken(ProducerSequence sequence, EncodedBatch batch, long baseOffset) {}

  static final long APPEND_TIME_MS = 1_700_000_000_000L;

  /** By the offset after each batch. */
  final NavigableMap<Long, StoredBatch> batches = new TreeMap<>();

  String leader;
  long term = 1;
  long startOffset;
  private final Map<Long, Deque<Taken>> producers = new HashMap<>();
  private long highestExpiredId;

  ModelPartition(String leader) {
    this.leader = leader;
  }

  long endOffset() {
    return batches.isEmpty() ? 0 : batches.lastKey();
  }

  long append(ProducerSequence sent, EncodedBatch batch) {
    Deque<Taken> window = producers.getOrDefault(sent.getProducerId(), new ArrayDeque<>());
    Taken last = window.peekLast();
    if (last == null && sent.getProducerId() <= highestExpiredId) {
      throw new ApiException(REASON_PRODUCER_EXPIRED, "The producer has expired.");
    }
    if (last != null && sent.getEpoch() < last.sequence().getEpoch()) {
      throw new ApiException(REASON_PRODUCER_FENCED, "The epoch is over.");
    }
    for (Taken earlier : window) {
      if (earlier.sequence().equals(sent) && earlier.batch().equals(batch)) {
        return earlier.baseOffset();
      }
    }
    boolean continues = last != null && sent.getEpoch() == last.sequence().getEpoch();
    long expected = continues ? last.sequence().getSequence() + last.batch().getRecordCount() : 0;
    if (sent.getSequence() != expected) {
      throw new ApiException(REASON_OUT_OF_ORDER_SEQUENCE, "The next sequence is " + expected);
    }
    long baseOffset = endOffset();
    window.add(new Taken(sent, batch, baseOffset));
    if (window.size() > Limits.DEDUPLICATION_WINDOW) {
      window.remove();
    }
    producers.put(sent.getProducerId(), window);
    store(batch, baseOffset + batch.getRecordCount());
    return baseOffset;
  }

  void store(EncodedBatch batch, long nextOffset) {
    var stored = StoredBatch.newBuilder().setBaseOffset(endOffset());
    batches.put(nextOffset, stored.setAppendTimeMs(APPEND_TIME_MS).setBatch(batch).build());
  }

  void expireProducersUpTo(long id) {
    highestExpiredId = id;
    producers.clear();
  }

  /** At most one batch. */
  FetchResponse read(long offset) {
    if (offset < startOffset || offset > endOffset()) {
      throw new ApiException(
          ApiException.describe(REASON_OFFSET_OUT_OF_RANGE, "Out of range.")
              .setStartOffset(startOffset)
              .setEndOffset(endOffset())
              .build());
    }
    var answer = FetchResponse.newBuilder().setStartOffset(startOffset).setEndOffset(endOffset());
    Long next = batches.higherKey(offset);
    if (next != null) {
      answer.addBatches(batches.get(next));
    }
    return answer.setNextOffset(Objects.requireNonNullElse(next, offset)).build();
  }

  /** Decoded by protobuf's own parser, and so independently of the client. */
  List<Record> records() {
    var records = new ArrayList<Record>();
    for (StoredBatch stored : batches.values()) {
      try {
        records.addAll(
            RecordList.parseFrom(Batches.decompress(stored.getBatch())).getRecordsList());
      } catch (InvalidProtocolBufferException e) {
        throw new AssertionError(e);
      }
    }
    return records;
  }
}
