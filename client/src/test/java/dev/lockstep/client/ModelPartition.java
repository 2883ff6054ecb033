package dev.lockstep.client;

import static dev.lockstep.api.v1.Reason.REASON_CONDITION_FAILED;
import static dev.lockstep.api.v1.Reason.REASON_KEY_REQUIRED;
import static dev.lockstep.api.v1.Reason.REASON_OFFSET_OUT_OF_RANGE;
import static dev.lockstep.api.v1.Reason.REASON_OUT_OF_ORDER_SEQUENCE;
import static dev.lockstep.api.v1.Reason.REASON_PRODUCER_EXPIRED;
import static dev.lockstep.api.v1.Reason.REASON_PRODUCER_FENCED;
import static dev.lockstep.api.v1.Reason.REASON_RESYNC_REQUIRED;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.lockstep.api.v1.Compression;
import dev.lockstep.api.v1.Condition;
import dev.lockstep.api.v1.Cursor;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.ProduceRequest;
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
import java.util.Optional;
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
  boolean compacted;

  /** What describing it says. */
  final PartitionStatus.Builder status = PartitionStatus.newBuilder();

  long lastTicket;
  private long endOffset;
  private long cleanedOffset;
  private long highestPurgedTombstone = -1;
  private final Map<Long, Deque<Taken>> producers = new HashMap<>();
  private long highestExpiredId;

  ModelPartition(String leader) {
    this.leader = leader;
  }

  long endOffset() {
    return endOffset;
  }

  long append(ProduceRequest request) {
    ProducerSequence sent = request.getProducer();
    EncodedBatch batch = request.getEncoded();
    if (compacted && !decode(batch).stream().allMatch(Record::hasKey)) {
      throw new ApiException(REASON_KEY_REQUIRED, "A record has no key.");
    }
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
    if (request.hasCondition()) {
      check(request.getCondition(), decode(batch).get(0).getKey());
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

  private void check(Condition condition, ByteString key) {
    Optional<Long> keyOffset = latest(key).map(Record::getOffset);
    boolean holds =
        switch (condition.getKindCase()) {
          case END_OFFSET -> condition.getEndOffset() == endOffset;
          case KEY_OFFSET -> keyOffset.equals(Optional.of(condition.getKeyOffset()));
          default -> keyOffset.isEmpty();
        };
    if (!holds) {
      var refusal = ApiException.describe(REASON_CONDITION_FAILED, "It does not hold.");
      keyOffset.ifPresent(refusal::setKeyOffset);
      throw new ApiException(refusal.setEndOffset(endOffset).build());
    }
  }

  Optional<Record> latest(ByteString key) {
    return records().stream()
        .filter(record -> record.hasKey() && record.getKey().equals(key))
        .reduce((earlier, later) -> later)
        .filter(Record::hasValue);
  }

  /** Leaves each key's latest record and no tombstone, a batch each. */
  void compact() {
    List<Record> all = records();
    List<Record> kept =
        all.stream().filter(r -> latest(r.getKey()).equals(Optional.of(r))).toList();
    all.stream().filter(r -> !r.hasValue()).forEach(r -> highestPurgedTombstone = r.getOffset());
    batches.clear();
    for (Record record : kept) {
      var stored = StoredBatch.newBuilder().setBaseOffset(record.getOffset());
      batches.put(record.getOffset() + 1, stored.setBatch(encode(List.of(record))).build());
    }
    cleanedOffset = endOffset;
  }

  void store(EncodedBatch batch, long nextOffset) {
    var stored = StoredBatch.newBuilder().setBaseOffset(endOffset());
    batches.put(nextOffset, stored.setAppendTimeMs(APPEND_TIME_MS).setBatch(batch).build());
    endOffset = nextOffset;
  }

  void expireProducersUpTo(long id) {
    highestExpiredId = id;
    producers.clear();
  }

  /** At most one batch. */
  FetchResponse read(Position from) {
    long offset = from.hasOffset() ? from.getOffset() : startOffset;
    if (offset < startOffset || offset > endOffset()) {
      throw new ApiException(
          ApiException.describe(REASON_OFFSET_OUT_OF_RANGE, "Out of range.")
              .setStartOffset(startOffset)
              .setEndOffset(endOffset())
              .build());
    }
    var answer = FetchResponse.newBuilder().setStartOffset(startOffset).setEndOffset(endOffset());
    if (from.hasCursor()) {
      if (highestPurgedTombstone >= Math.max(offset, from.getCursor().getCleanedOffset())) {
        throw new ApiException(REASON_RESYNC_REQUIRED, "A delete was missed.");
      }
      answer.setCursor(from.getCursor());
    } else if (from.getOffset() == 0) {
      answer.setCursor(Cursor.newBuilder().setCleanedOffset(cleanedOffset));
    }
    Long next = batches.higherKey(offset);
    if (next != null) {
      answer.addBatches(batches.get(next));
    }
    return answer.setNextOffset(Objects.requireNonNullElse(next, endOffset)).build();
  }

  /** Decoded by protobuf's own parser, and so independently of the client. */
  List<Record> records() {
    var records = new ArrayList<Record>();
    for (StoredBatch stored : batches.values()) {
      long next = stored.getBaseOffset();
      for (Record record : decode(stored.getBatch())) {
        long offset = record.hasOffset() ? record.getOffset() : next;
        records.add(record.toBuilder().setOffset(offset).build());
        next = offset + 1;
      }
    }
    return records;
  }

  static EncodedBatch encode(List<Record> records) {
    ByteString list = RecordList.newBuilder().addAllRecords(records).build().toByteString();
    return Batches.encode(list, records.size(), Compression.COMPRESSION_NONE);
  }

  private static List<Record> decode(EncodedBatch batch) {
    try {
      return RecordList.parseFrom(Batches.decompress(batch)).getRecordsList();
    } catch (InvalidProtocolBufferException e) {
      throw new AssertionError(e);
    }
  }
}
