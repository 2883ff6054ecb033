package dev.lockstep.server.listener.grpc;

import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProduceResponse;
import dev.lockstep.internal.state.EnlistMode;
import dev.lockstep.server.broker.Fetch;
import dev.lockstep.server.broker.Page;
import dev.lockstep.server.broker.ReadOptions;
import dev.lockstep.server.broker.Relay;
import dev.lockstep.server.broker.Write;
import dev.lockstep.server.broker.WriteResult;
import java.util.Optional;
import java.util.OptionalInt;

/** Between the messages of the {@code Log} service and the broker's types. It copies no payload. */
final class LogCodec {
  private LogCodec() {}

  static Write decode(ProduceRequest request) {
    return new Write(
        request.getTopic(),
        request.getTopicId(),
        request.hasPartition() ? OptionalInt.of(request.getPartition()) : OptionalInt.empty(),
        request.getRecordsList(),
        request.hasEncoded() ? Optional.of(request.getEncoded()) : Optional.empty(),
        request.hasProducer() ? Optional.of(request.getProducer()) : Optional.empty(),
        request.hasCondition() ? Optional.of(request.getCondition()) : Optional.empty(),
        request.getTransactionalId(),
        request.getAcks(),
        EnlistMode.NATIVE,
        request.getSerializedSize());
  }

  static WriteResult decode(ProduceResponse response) {
    return new WriteResult(
        response.getPartition(),
        response.getBaseOffset(),
        response.getAppendTimeMs(),
        response.getDuplicate());
  }

  static Fetch decode(FetchRequest request) {
    return new Fetch(
        request.getPosition(),
        new ReadOptions(request.getMaxBytes(), request.getEncoded(), request.getIsolation()),
        request.getMaxWaitMs(),
        request.getReplica(),
        request.getCutId());
  }

  /** So that the leader does not choose another partition. */
  static ProduceRequest placed(ProduceRequest request, Relay.Target target) {
    return request.toBuilder()
        .setTopicId(target.topicId())
        .setPartition(target.partition())
        .build();
  }

  static ProduceResponse encode(WriteResult result) {
    return ProduceResponse.newBuilder()
        .setPartition(result.partition())
        .setBaseOffset(result.baseOffset())
        .setAppendTimeMs(result.appendTimeMs())
        .setDuplicate(result.duplicate())
        .build();
  }

  static FetchResponse encode(Page page) {
    FetchResponse.Builder response =
        FetchResponse.newBuilder()
            .addAllBatches(page.batches())
            .addAllRecords(page.records())
            .setStartOffset(page.startOffset())
            .setNextOffset(page.nextOffset())
            .setEndOffset(page.endOffset());
    page.cursor().ifPresent(response::setCursor);
    page.blockingTransaction().ifPresent(response::setBlockingTransaction);
    return response.build();
  }
}
