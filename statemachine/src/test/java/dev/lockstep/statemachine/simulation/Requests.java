package dev.lockstep.statemachine.simulation;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Compression;
import dev.lockstep.api.v1.Condition;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.internal.state.Acknowledgement;
import dev.lockstep.internal.state.Append;
import dev.lockstep.internal.state.BatchHeader;
import dev.lockstep.internal.state.Compact;
import dev.lockstep.internal.state.Expire;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Policy;
import dev.lockstep.internal.state.RequestRound;
import dev.lockstep.internal.state.TakeSnapshot;
import dev.lockstep.internal.state.Trim;
import dev.lockstep.wire.Batches;
import java.util.List;

/** Builds the requests that tests send to a partition. */
final class Requests {
  private Requests() {}

  static Record put(String key, String value) {
    return delete(key).toBuilder().setValue(ByteString.copyFromUtf8(value)).build();
  }

  static Record delete(String key) {
    return Record.newBuilder().setKey(ByteString.copyFromUtf8(key)).build();
  }

  static Request append(Record... records) {
    return append(Compression.COMPRESSION_NONE, List.of(records));
  }

  static Request append(Compression compression, List<Record> records) {
    ByteString plain = RecordList.newBuilder().addAllRecords(records).build().toByteString();
    EncodedBatch batch = Batches.encode(plain, records.size(), compression);
    BatchHeader.Builder header =
        BatchHeader.newBuilder()
            .setCompression(batch.getCompression())
            .setRecordCount(records.size())
            .setUncompressedBytes(plain.size())
            .setCrc32C(batch.getCrc32C())
            .setMaxTimestampMs(records.stream().mapToLong(Record::getTimestampMs).max().orElse(0))
            .setTakesAppendTime(!records.stream().allMatch(Record::hasTimestampMs))
            .setHasTombstone(records.stream().anyMatch(r -> r.hasKey() && !r.hasValue()))
            .setHasRecordWithoutKey(!records.stream().allMatch(Record::hasKey));
    Operation.Builder operation =
        Operation.newBuilder()
            .setPayloadBytes(batch.getPayload().size())
            .setAppend(Append.newBuilder().setBatch(header));
    return new Request(operation.build(), batch.getPayload(), records);
  }

  static Request appendIf(Condition.Builder condition, Record record) {
    Request plain = append(record);
    Operation.Builder operation = plain.operation().toBuilder();
    operation.getAppendBuilder().setCondition(condition);
    return new Request(operation.build(), plain.payload(), plain.records());
  }

  static Policy.Builder compacted() {
    return Policy.newBuilder().setCompact(true).setMaxLagMs(Long.MAX_VALUE);
  }

  static Request configure(Policy.Builder policy) {
    return new Request(Operation.newBuilder().setConfigure(policy));
  }

  static Request trim(long before) {
    return new Request(Operation.newBuilder().setTrim(Trim.newBuilder().setBeforeOffset(before)));
  }

  static Request expire() {
    return new Request(Operation.newBuilder().setExpire(Expire.getDefaultInstance()));
  }

  static Request requestRound() {
    return new Request(Operation.newBuilder().setRequestRound(RequestRound.getDefaultInstance()));
  }

  static Request takeSnapshot(boolean forRound) {
    return new Request(
        Operation.newBuilder().setTakeSnapshot(TakeSnapshot.newBuilder().setForRound(forRound)));
  }

  static Request compact(List<Acknowledgement> acknowledgements, long before) {
    Compact.Builder step = Compact.newBuilder().addAllAcknowledgements(acknowledgements);
    return new Request(Operation.newBuilder().setCompact(step.setBeforeOffset(before)));
  }
}
