package dev.lockstep.server.broker;

import dev.lockstep.api.v1.DeleteCheck;
import dev.lockstep.api.v1.RestoreOffsetsRequest;
import dev.lockstep.internal.state.KafkaOffset;
import dev.lockstep.internal.state.OffsetRow;
import java.util.List;
import java.util.stream.IntStream;

/** What is kept beside the offsets of Kafka's clients, on its way into a backup and back. */
final class BackedUpOffsets {
  private BackedUpOffsets() {}

  static DeleteCheck deleteCheckOf(OffsetRow row) {
    KafkaOffset kafka = row.getKafka();
    DeleteCheck.Builder check = DeleteCheck.newBuilder();
    // A group that is restored at offset 0 begins afresh.
    if (kafka.hasPurgedEnd() && row.getPosition().getOffset() > 0) {
      check.setPurgedEnd(kafka.getPurgedEnd()).setMissedDelete(kafka.getMissedDelete());
      if (kafka.hasUncheckedFrom()) {
        check.setUncheckedFrom(kafka.getUncheckedFrom());
      }
    }
    return check.build();
  }

  /** One for each position. It is empty where nothing of a Kafka client's is to be restored. */
  static List<KafkaOffset> toRestore(RestoreOffsetsRequest request) {
    GroupRequests.checkMetadata(request);
    if (request.getDeleteChecksCount() != 0
        && request.getDeleteChecksCount() != request.getPositionsCount()) {
      throw ApiErrors.invalid("Give a delete check for each position, or for none.");
    }
    return IntStream.range(0, request.getPositionsCount())
        .mapToObj(
            index ->
                restored(
                    request.getMetadataCount() == 0 ? "" : request.getMetadata(index),
                    request.getDeleteChecksCount() == 0
                        ? DeleteCheck.getDefaultInstance()
                        : request.getDeleteChecks(index)))
        .toList();
  }

  private static KafkaOffset restored(String metadata, DeleteCheck check) {
    if (metadata.isEmpty() && !check.hasPurgedEnd()) {
      return KafkaOffset.getDefaultInstance();
    }
    // The epochs of the restored partition are not those of the original.
    KafkaOffset.Builder kafka = KafkaOffset.newBuilder().setLeaderEpoch(-1).setMetadata(metadata);
    if (check.hasPurgedEnd()) {
      kafka.setPurgedEnd(check.getPurgedEnd()).setMissedDelete(check.getMissedDelete());
    }
    return kafka.build();
  }
}
